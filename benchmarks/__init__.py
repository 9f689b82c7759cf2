"""Benchmarks that run through the public interfaces. The results are in docs/performance.md."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the CLI sets it, for in-process timings
