"""Runs full retraining in the background, one learner at a time."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.training.config import CONFIG

_logger = logging.getLogger(__name__)


class RetrainingScheduler:
    """Calls `retrain(learner_name, report_progress)`, whose callback raises once the scheduler is closed."""

    def __init__(self, retrain: Callable[[str, ProgressCallback], None]) -> None:
        self._retrain = retrain
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="retraining")
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._pending_names: set[str] = set()

    def schedule(self, learner_name: str) -> None:
        """Queue a learner's retraining, unless it is queued already."""
        with self._lock:
            if learner_name not in self._pending_names and not self._closed.is_set():
                self._pending_names.add(learner_name)
                self._pool.submit(self._run_retraining, learner_name)

    def close(self) -> None:
        """Cancel all retraining, and wait until it has stopped."""
        with self._lock:
            self._closed.set()
        self._pool.shutdown()

    def _run_retraining(self, learner_name: str) -> None:
        self._closed.wait(CONFIG.background_delay_s)
        with self._lock:
            self._pending_names.discard(learner_name)
        try:
            self._raise_if_closed()
            self._retrain(learner_name, lambda stage, fraction: self._raise_if_closed())
        except Exception:
            if not self._closed.is_set():
                _logger.exception('Background retraining of "%s" failed. It is unchanged.', learner_name)

    def _raise_if_closed(self) -> None:
        if self._closed.is_set():
            raise CancelledError
