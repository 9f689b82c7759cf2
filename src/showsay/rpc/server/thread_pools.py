"""A thread pool with a bounded queue for each kind of call, so that no kind can starve another."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from prometheus_client import Gauge

from showsay.rpc.methods import STREAMING_METHODS, TRAINING_METHODS

_QUEUE_DEPTH = Gauge("showsay_queue_depth", "Calls waiting for a thread.", ["lane"])
_RUNNING_CALLS = Gauge("showsay_calls_running", "Calls that have a thread.", ["lane"])


class BoundedThreadPool(ThreadPoolExecutor):
    """A pool that exports its load under the metric label `lane`. Callers reject work while `is_full`."""

    def __init__(self, name: str, thread_count: int, queue_size: int) -> None:
        super().__init__(thread_count, thread_name_prefix=name)
        self.name, self.capacity = name, thread_count + queue_size
        self._thread_count, self._call_count, self._count_lock = thread_count, 0, threading.Lock()
        self._update_count(0)

    @property
    def is_full(self) -> bool:
        return self._call_count >= self.capacity

    def submit[**Parameters, Result](
        self, fn: Callable[Parameters, Result], /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Future[Result]:
        self._update_count(1)
        future = super().submit(fn, *args, **kwargs)
        future.add_done_callback(lambda _: self._update_count(-1))
        return future

    def _update_count(self, delta: int) -> None:
        with self._count_lock:
            self._call_count += delta
            _RUNNING_CALLS.labels(self.name).set(min(self._call_count, self._thread_count))
            _QUEUE_DEPTH.labels(self.name).set(max(self._call_count - self._thread_count, 0))


class ServicePools:
    """The pools of one service."""

    def __init__(self, service: str) -> None:
        # A worker computes, so more threads than cores only slow every call. ptmove mostly waits for workers.
        cores, is_io_bound = os.process_cpu_count() or 1, service == "ptmove"
        self.answering = BoundedThreadPool("answering", 64 if is_io_bound else max(cores, 4), 64 + cores)
        self.streaming = BoundedThreadPool("streaming", 64 + cores, 0)
        self.training = BoundedThreadPool("training", 8 if is_io_bound else max(cores // 2, 2), 16)
        # Apart from `training`, because a training stream may wait for these calls to the same replica.
        self.perceiving = BoundedThreadPool("perceiving", max(cores, 2), 512)

    def select_pool(self, service: str, method: str, *, for_training: bool) -> BoundedThreadPool:
        """Return the pool for `method` of the gRPC `service`.

        `for_training` marks a call within a training job.
        """
        if (service, method) in TRAINING_METHODS:
            return self.training
        if (service, method) in STREAMING_METHODS:
            return self.streaming
        return self.perceiving if for_training else self.answering

    def close(self) -> None:
        for pool in self.answering, self.streaming, self.training, self.perceiving:
            pool.shutdown(wait=False)
