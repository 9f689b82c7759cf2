"""Runs commands on the golden store and collects their JSON keys. It uses only the command line."""

import json
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

GOLDEN_DIRECTORY = Path(__file__).parent
BUNDLE = GOLDEN_DIRECTORY / "format_1.tar.xz"
BABBLE_ARGUMENTS = (
    "babble words.ogg --commands up,down,left,right,forward,backward --episodes 1 --step-limit 50"
)
_SHOWSAY = Path(sys.executable).with_name("showsay")
# The keys of these objects are data, such as roles and names.
_DATA_KEYS = {"meaning", "roles", "mapping", "confusion", "by_verb"}
# In order, because import and rename use the results of earlier commands.
_COMMANDS = {
    "teach": "teach lesson",
    "teach --check": "teach lesson/invalid.csv --check",
    "inspect": "inspect --episodes --out known",
    "understand": "understand lesson/01.ogg",
    "do": "do lesson/01.ogg --scene lesson/01.csv --robot sim",
    "describe": "describe lesson/01.csv",
    "see": "see lesson/table.mp4 --depth lesson/depth.mkv --camera lesson/camera.json",
    "evaluate": "evaluate lesson/test.csv",
    "transcribe": "transcribe lesson/01.ogg",
    "translate": "translate lesson/text.txt --engine phrase --to meaning",
    "segment": "segment words.ogg --encoder mfcc",
    "babble": BABBLE_ARGUMENTS,
    "record": "record recorded --video replay:lesson/video.csv --episodes 1",
    "export": "export exported.tar",
    "import": "import exported.tar --learner imported",
    "forget": "forget cup --dry-run",
    "rename": "rename away apart --learner imported",
    "status --server": "status",
    "doctor": "doctor",
}
_LOCAL_COMMANDS = {
    "simulate": "simulate simulated --episodes 1 --width 160 --fps 5",
    "score": "score lesson/text.txt lesson/text.txt",
    "pair": "pair arm --address 127.0.0.1 --home store",
    "pair --list": "pair --list --home store",
    "pair --revoke": "pair --revoke arm --home store",
}
COMMAND_NAMES = [*_COMMANDS, *_LOCAL_COMMANDS]


def extract_bundle(directory):
    """Write store/, archive.tar, lesson/ and words.ogg into `directory`."""
    with tarfile.open(BUNDLE) as bundle:
        bundle.extractall(directory)
    return directory


def run_command(directory, arguments):
    """Run a command in `directory`, decline any confirmation, and return its JSON lines."""
    command = [_SHOWSAY, *arguments.split(), "--json"]
    result = subprocess.run(command, cwd=directory, input="", capture_output=True, text=True, timeout=300)
    assert result.stdout, f"{arguments} printed no JSON:\n{result.stderr}"
    return [json.loads(line) for line in result.stdout.splitlines()]


@contextmanager
def start_server(directory, options=""):
    """Serve store/ of `directory` on a free loopback port, and yield the JSON line of `up`."""
    command = [_SHOWSAY, *f"up --port 0 --home store --json {options}".split()]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def list_key_paths(value, prefix=""):
    """Return the dotted paths of every key in a JSON value. A list stands for its elements."""
    if isinstance(value, list):
        return {path for element in value for path in list_key_paths(element, prefix)}
    if not isinstance(value, dict):
        return set()
    paths = {f"{prefix}{key}" for key in value}
    for key in value.keys() - _DATA_KEYS:
        paths |= list_key_paths(value[key], f"{prefix}{key}.")
    return paths


def collect_outputs(directory, server):
    """Return the JSON lines of each command, by its name in json_keys.json."""
    commands = {name: f"{arguments} --server {server}" for name, arguments in _COMMANDS.items()}
    return {name: run_command(directory, line) for name, line in (commands | _LOCAL_COMMANDS).items()}


def assert_released_keys(command_name, output):
    """Assert that one JSON line, or a list of them, has every key that release 0.1.0 printed."""
    released_keys = json.loads((GOLDEN_DIRECTORY / "json_keys.json").read_text())[command_name]
    missing_keys = set(released_keys) - list_key_paths(output)
    assert not missing_keys, f"{command_name} no longer prints {sorted(missing_keys)}"
