"""State shared by all open pages: the learner, the queue of jobs that modify it, and notices."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

from showsay.client.answers import Knowledge
from showsay.client.learner import Learner
from showsay.console.review_client import ProgressCallback, ReviewClient
from showsay.console.uploads import UploadBatch, UploadStore
from showsay.errors import ShowsayError, UnreachableError
from showsay.v1.review_pb2 import AmendRequest

_POLL_INTERVAL_S = 2
_NOTICE_LIFETIME_S = 20
_MAX_NOTICES = 3
_MAX_WARNINGS = 5
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Notice:
    """A message for the user. `undo` is the token that reverts the change that it reports."""

    text: str
    failed: bool = False
    undo: str = ""
    details: tuple[str, ...] = ()
    created_s: float = field(default_factory=time.monotonic)

    @property
    def is_stale(self) -> bool:
        """Whether the notice has expired. One with a failure, an undo token or details never does."""
        return (
            not (self.failed or self.undo or self.details)
            and time.monotonic() > self.created_s + _NOTICE_LIFETIME_S
        )


@dataclass(eq=False)
class Job:
    """A queued task and its progress."""

    title: str
    task: Callable[[ProgressCallback], Notice]
    stage: str = ""
    fraction_done: float = 0
    cancelled: threading.Event = field(default_factory=threading.Event)

    def report_progress(self, stage: str, fraction_done: float) -> None:
        """Record `stage` and `fraction_done`, or raise `CancelledError` if the job was canceled."""
        if self.cancelled.is_set():
            raise CancelledError
        self.stage, self.fraction_done = stage, fraction_done


class AppState:
    """Runs jobs one at a time, independently of any page, and retries while the server is unreachable."""

    def __init__(self, learner: Learner, uploads: UploadStore, robot: str | None) -> None:
        self.learner, self.review, self.uploads, self.robot = learner, ReviewClient(learner), uploads, robot
        self.knowledge: Knowledge | None = None
        self.server_error = ""  # why the last poll failed; empty if it succeeded
        self.version = 0  # incremented whenever pages must reload their data
        self.jobs: deque[Job] = deque()
        self.notices: list[Notice] = []
        self._queued_jobs, self._closed = threading.Semaphore(0), threading.Event()
        for loop in self._poll_server, self._process_jobs:
            threading.Thread(target=loop, daemon=True).start()

    def close(self) -> None:
        """Stop polling, and cancel all jobs."""
        self._closed.set()
        self.cancel_jobs()

    def submit_job(self, title: str, task: Callable[[ProgressCallback], Notice]) -> None:
        """Queue `task`, which takes a progress callback and returns its notice, under `title`."""
        self.jobs.append(Job(title, task))
        self._queued_jobs.release()

    def cancel_jobs(self) -> None:
        """Cancel the running job and all queued ones."""
        for job in list(self.jobs):
            job.cancelled.set()

    def teach(self, batch: UploadBatch) -> None:
        """Queue a job that teaches the episodes in `batch`."""

        def teach_lesson(progress: ProgressCallback) -> Notice:
            with batch.shorten_error_paths():
                taught = self.learner.teach(batch.read_rows(), progress=progress)
            update_note = f", and changed {taught.updated}" if taught.updated else ""
            added = format_count(taught.added, "new episode")
            text = f"Learned {added}{update_note}. It now has {taught.episodes}."
            omitted_count = len(taught.warnings) - _MAX_WARNINGS
            warnings = taught.warnings[:_MAX_WARNINGS]
            if omitted_count > 0:
                warnings.append(f"Episodes shows {omitted_count} more.")
            return Notice(text, details=tuple(warnings))

        self.submit_job("Teaching", teach_lesson)

    def amend(self, title: str, success_message: str, request: AmendRequest) -> None:
        """Queue `request` as a job called `title`, which shows an undoable `success_message`."""
        self.submit_job(
            title, lambda progress: Notice(success_message, undo=self.review.amend(request, progress))
        )

    def undo(self, notice: Notice) -> None:
        """Dismiss `notice`, and queue a job that reverts its change."""
        self.dismiss_notice(notice)
        self.amend("Undoing", "That was undone.", AmendRequest(undo=notice.undo))

    def add_notice(self, notice: Notice) -> None:
        """Show `notice` in place of earlier ones, except recent ones with a failure or an undo token."""
        self.notices = [*(existing for existing in self.notices if existing.failed or existing.undo), notice][
            -_MAX_NOTICES:
        ]

    def dismiss_notice(self, notice: Notice) -> None:
        """Remove `notice` from all pages."""
        self.notices = [existing for existing in self.notices if existing is not notice]

    def refresh(self, *, changed: bool = False) -> None:
        """Fetch the learner's summary, which other clients may change. `changed` forces a page reload."""
        knowledge, server_error = self.knowledge, ""
        try:
            knowledge = self.learner.inspect()
        except ShowsayError as error:
            server_error = str(error)
        changed |= knowledge != self.knowledge or bool(self.server_error and not server_error)
        self.knowledge, self.server_error = knowledge, server_error
        if changed:
            self.version += 1

    def _poll_server(self) -> None:
        self.refresh()
        while not self._closed.wait(_POLL_INTERVAL_S):
            self.refresh()
            for notice in self.notices:
                if notice.is_stale:
                    self.dismiss_notice(notice)

    def _process_jobs(self) -> None:
        while self._queued_jobs.acquire():
            notice = self._run_job(self.jobs[0])
            if not self._closed.is_set():
                self.refresh(changed=True)
            self.add_notice(notice)
            self.jobs.popleft()

    def _run_job(self, job: Job) -> Notice:
        while True:
            try:
                job.report_progress("", 0)
                return job.task(job.report_progress)
            except CancelledError:
                return Notice(f"{job.title} was cancelled.")
            except UnreachableError:
                job.stage = "Waiting for the server"
                job.cancelled.wait(_POLL_INTERVAL_S)
            except ShowsayError as error:
                return Notice(f"{job.title} failed, and nothing changed.", failed=True, details=(str(error),))
            except Exception:
                _log.exception("%s failed", job.title)
                return Notice(f"{job.title} failed. The console's log says why.", failed=True)


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun` in the right number, such as "1 word" or "1,200 words"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
