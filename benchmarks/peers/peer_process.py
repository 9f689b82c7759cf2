"""Runs a peer library as a subprocess that reads one JSON job a line, and replies with its own timing."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from testing.commands import install_peer

ADAPTERS_DIRECTORY = Path(__file__).with_name("adapters")
OLDER_PYTHON = "3.11"  # which most of the peers were released for
_NO_WARNINGS = {"PYTHONWARNINGS": "ignore"}


@contextmanager
def start_peer(name, requirements, *arguments, python=OLDER_PYTHON):
    """Install and start the peer `name`, and yield a function from a job to (seconds, result)."""
    python = install_peer(name, requirements, python)
    command = [python, ADAPTERS_DIRECTORY / f"{name.replace('-', '_')}_adapter.py", *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | _NO_WARNINGS
    ) as process:

        def call(**job):
            print(json.dumps(job, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call
