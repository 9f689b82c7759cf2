"""Teaches demonstrations in the background of the live loop."""

import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from showsay.client.learner import Learner
from showsay.edge.session.capture import Take
from showsay.edge.session.events import EventReporter
from showsay.edge.session.lesson_writer import open_lesson_writer
from showsay.errors import ShowsayError
from showsay.rpc.retry import retry_while_unreachable

_RETRY_INTERVAL_S = 1


class OnlineTeacher:
    """Stores each demonstration as a temporary lesson until the learner has accepted it."""

    def __init__(self, learner: Learner, reporter: EventReporter) -> None:
        self._learner, self._reporter = learner, reporter
        self._executor, self._closing = ThreadPoolExecutor(1, "online-teaching"), threading.Event()

    def submit(self, take: Take) -> None:
        """Queue `take` for teaching. The result is reported as a `learned` or `note` event."""
        self._executor.submit(self._teach_take, take)

    def close(self) -> None:
        """Stop retrying, and wait for the queued takes."""
        self._closing.set()
        self._executor.shutdown()

    def _teach_take(self, take: Take) -> None:
        try:
            with open_lesson_writer(
                directory := Path(tempfile.mkdtemp(prefix="showsay-shown-"))
            ) as lesson_writer:
                lesson_writer.add_episode(take)
        except OSError as error:
            self._reporter.emit_event("note", f"A demonstration could not be saved ({error.strerror}).")
            return
        try:
            taught = retry_while_unreachable(
                lambda: self._learner.teach(directory), lambda *_: not self._closing.wait(_RETRY_INTERVAL_S)
            )
        except ShowsayError as error:
            message = f"Teaching failed: {error} The demonstration is in {directory}."
            self._reporter.emit_event("note", message, {"lesson": directory})
            return
        shutil.rmtree(directory)
        warnings = [warning.rpartition(": ")[2] for warning in taught.warnings]
        message = f"It learned from that{''.join(f', but {warning}' for warning in warnings)}."
        short_ids = " ".join(episode_id[:12] for episode_id in taught.ids)
        fields = {"ids": taught.ids, "episodes": taught.episodes, "warnings": warnings}
        self._reporter.emit_event("learned", f"{message} To undo it: showsay forget {short_ids}", fields)
