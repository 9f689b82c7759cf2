"""The request loop of every adapter."""

import json
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO


def serve_jobs(run_job, prepare=dict):
    """Time `run_job` on each JSON line of stdin. `prepare` converts a job to its arguments, untimed."""
    for line in sys.stdin:
        job = prepare(**json.loads(line))
        started_s = time.perf_counter()
        with redirect_stdout(discarded_output := StringIO()), redirect_stderr(discarded_output):
            result = run_job(**job)
        print(json.dumps([time.perf_counter() - started_s, result]), flush=True)
