"""Checks in the background that each recorded take shows exactly one moved object."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from showsay.client.connection import connect
from showsay.edge.session.events import EventReporter
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import Row

_WORKER_NICENESS = 10


@dataclass(frozen=True)
class ConnectionOptions:
    """Where the services are, as for `showsay.connect`."""

    server: str | None = None
    home: Path | None = None


class TakeChecker:
    """Tracks takes in order, and emits a `checked` event for each.

    The work runs in a low-priority process, because embedded services would hold the interpreter lock for
    long enough to drop the next take's frames. If vision is unavailable, one `note` event says so.
    """

    def __init__(self, connection: ConnectionOptions, reporter: EventReporter) -> None:
        self._connection, self._reporter = connection, reporter
        self._executor = _create_executor()
        self._pending: dict[str, Future[str | None]] = {}  # by episode
        self._failure_reported = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """Wait for pending checks, unless an error or an interrupt ended the recording."""
        try:
            if error_type is None:
                wait(list(self._pending.values()))
                self._executor.shutdown()
        finally:
            self._pending.clear()
            self._executor.terminate_workers()

    def submit(self, episode: str, row: Row) -> None:
        """Queue the check of `row` and return immediately. Events name the take as `episode`."""
        try:
            future = self._executor.submit(_check_take, self._connection, row)
        except BrokenProcessPool:
            self._executor = _create_executor()
            future = self._executor.submit(_check_take, self._connection, row)
        self._pending[episode] = future
        future.add_done_callback(partial(self._report_result, episode))

    def cancel(self, episode: str) -> None:
        """Discard the pending check of a take that is about to be deleted or replaced."""
        if future := self._pending.pop(episode, None):
            future.cancel()

    def _report_result(self, episode: str, future: Future[str | None]) -> None:
        if self._pending.get(episode) is not future:
            return
        if error := future.exception():
            if not self._failure_reported:
                self._reporter.emit_event(
                    "note", f"Takes are saved, but not checked for a moved object. {error}"
                )
            self._failure_reported = True
            return
        self._failure_reported = False
        warning = future.result()
        message = f"Warning for {episode}: {warning}" if warning else f"Checked {episode}: one object moved."
        self._reporter.emit_event("checked", message, {"episode": episode, "warning": warning})


def _create_executor() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _initialize_worker)


def _initialize_worker() -> None:
    os.nice(_WORKER_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's worker otherwise waits forever after its parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _check_take(connection: ConnectionOptions, row: Row) -> str | None:
    """Return the take's warning, or None if exactly one object moved."""
    with connect(connection.server, home=connection.home) as learner:
        try:
            return learner.track(row, with_names=False).warning
        except BadInputError as error:  # vision rejects the take, as when it shows no table
            return str(error)
