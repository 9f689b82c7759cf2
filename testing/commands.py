"""Subprocess runners for the showsay command and for the peer libraries that it is compared with."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

SHOWSAY_EXECUTABLE = Path(sys.executable).with_name("showsay")
TOOLS_DIRECTORY = Path(__file__).resolve().parents[1] / ".tools"
# In a small process of its own, because Linux counts a parent's memory in its child's peak.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_json_command(*arguments):
    """Run a command, and return its JSON lines."""
    command = [SHOWSAY_EXECUTABLE, *map(str, arguments), "--json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def time_call(function, *arguments, **options):
    """Return a call's duration in seconds, and its result."""
    started_s = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started_s, result


def measure_command(*arguments):
    """Return a whole command's duration in seconds, and its peak memory in GB."""
    command = [sys.executable, "-c", _MEASURE_SCRIPT, SHOWSAY_EXECUTABLE, *map(str, arguments), "--json"]
    seconds, peak_kib = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(seconds), int(peak_kib) * 1024 / 1e9


@contextmanager
def start_server(home, *options):
    """Run `showsay up`, and yield its line of JSON, with its process under "process"."""
    command = [SHOWSAY_EXECUTABLE, "up", "--port", "0", "--home", home, "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline()) | {"process": process}
        finally:
            process.terminate()


def install_peer(name, requirements, python=sys.executable):
    """Install a peer into an environment of its own, once, and return that environment's Python."""
    directory, uv = TOOLS_DIRECTORY / name, os.environ.get("UV", "uv")
    if not (directory / "installed").exists():
        subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", python, directory], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", directory, *requirements], check=True)
        (directory / "installed").touch()
    return directory / "bin/python"


def run_benchmarks(benchmarks, names=()):
    """Run the `benchmarks` in `names`, or all of them, each in a temporary directory."""
    for name in names or benchmarks:
        with tempfile.TemporaryDirectory() as directory:
            benchmarks[name](Path(directory))
