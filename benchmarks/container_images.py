"""Checks that each service starts from an isolated install, with its command from compose.yaml.

python -m benchmarks.container_images venv|buildah [SERVICE...]

`venv` runs the Dockerfile's install steps in clean environments. `buildah` builds the Dockerfile itself,
without a daemon, and needs root.

SHOWSAY_BASE_IMAGE and SHOWSAY_TORCH_BUILD mean what they do for Compose.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

from showsay.rpc import SERVICES

ROOT = Path(__file__).resolve().parents[1]
TORCH_BUILD = os.environ.get("SHOWSAY_TORCH_BUILD", "cpu")
_LOOPBACK_OPTIONS = ["--host=127.0.0.1", "--port=0", "--metrics-host=127.0.0.1", "--metrics-port=0", "--tls"]


def _run_command(*command, **options):
    return subprocess.run(command, check=True, **{"cwd": ROOT, "text": True} | options)


@contextmanager
def install_in_venv(service, directory):
    _run_command("sh", "deploy/install.sh", "libraries", directory / "venv", service, TORCH_BUILD)
    _run_command("sh", "deploy/install.sh", "project", directory / "venv")
    environment = [f"SHOWSAY_HOME={directory}/store", f"SHOWSAY_CACHE={directory}/cache"]
    yield ["env", "-u", "PYTHONPATH", "-C", directory, *environment, directory / "venv/bin/showsay"]


@contextmanager
def build_with_buildah(service, directory):
    arguments = {
        "SERVICE": service,
        "TORCH_BUILD": TORCH_BUILD,
        "BASE_IMAGE": os.environ.get("SHOWSAY_BASE_IMAGE"),
    }
    options = [f"--build-arg={name}={value}" for name, value in arguments.items() if value is not None]
    options += ["--isolation=chroot", "--layers", "--quiet", f"--iidfile={directory}/image"]
    _run_command("buildah", "build", *options, "--file=deploy/Dockerfile", ".", stdout=subprocess.DEVNULL)
    image = (directory / "image").read_text().removeprefix("sha256:")
    container = _run_command("buildah", "from", image, stdout=subprocess.PIPE).stdout.strip()
    try:
        yield [
            "buildah",
            "run",
            "--isolation=chroot",
            "--env=SHOWSAY_HOME=/store",
            container,
            "--",
            "showsay",
        ]
    finally:
        _run_command("buildah", "rm", container, stdout=subprocess.DEVNULL)
        _run_command("buildah", "rmi", image, stdout=subprocess.DEVNULL)


def main(method, *services):
    compose = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    for service in services or SERVICES:
        with (
            tempfile.TemporaryDirectory() as directory,
            {"venv": install_in_venv, "buildah": build_with_buildah}[method](
                service, Path(directory)
            ) as showsay,
        ):
            if fetch_service := compose.get(f"fetch-{service}"):
                _run_command(*showsay, *shlex.split(fetch_service["command"]))
            command = [
                *showsay,
                *shlex.split(compose[service]["command"]),
                *_LOOPBACK_OPTIONS,
                "--until-input-ends",
            ]
            status = json.loads(_run_command(*command, input="", stdout=subprocess.PIPE).stdout)
            print(
                f"{service}: installed by {method}, listened on port {status['port']}, and stopped.",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
