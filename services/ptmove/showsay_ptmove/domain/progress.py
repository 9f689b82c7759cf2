"""Progress reporting for long work."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

type ProgressCallback = Callable[[str, float], None]
"""Takes a stage's name and its completed fraction. It raises to cancel the work."""


def ignore_progress(stage: str, fraction: float) -> None:
    """The `ProgressCallback` of a caller that cannot show progress."""


def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], on_progress: Callable[[float], None]
) -> list[Result]:
    """Apply `function` to `items` on one thread for each core, and return the results in order.

    Args:
        function: Typically a call to a worker.
        items: Its arguments.
        on_progress: Takes the completed fraction. If it raises, the pending items are canceled.
    """
    results = []
    on_progress(0)
    pool = ThreadPoolExecutor(os.process_cpu_count())
    try:
        for result in pool.map(function, items):
            results.append(result)
            on_progress(len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
