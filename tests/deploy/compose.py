"""Loads the configuration through Compose, so that tests see the merged and interpolated result."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def find_compose_command():
    """`docker-compose`, or Docker's plug-in. None if there is neither."""
    for arguments in ["docker-compose"], ["docker", "compose"]:
        if (
            shutil.which(arguments[0])
            and not subprocess.run([*arguments, "version"], capture_output=True).returncode
        ):
            return arguments
    return None


def load_config(*options, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SHOWSAY_")}
    arguments = [*find_compose_command(), "--env-file", os.devnull, *options, "config", "--format", "json"]
    return json.loads(subprocess.check_output(arguments, cwd=ROOT, env=environment | variables))
