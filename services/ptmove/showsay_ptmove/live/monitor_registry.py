"""Each learner's one live camera."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from showsay.errors import BadInputError, UnreachableError
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.live.frame_buffer import FrameBuffer
from showsay_ptmove.live.scene_monitor import SceneMonitor


class MonitorRegistry:
    """The running scene monitors, by learner name."""

    def __init__(self, open_learner: Callable[[str], LearnerContext]) -> None:
        self._open_learner = open_learner
        self._monitors: dict[str, SceneMonitor] = {}
        self._lock = threading.Lock()

    @contextmanager
    def attach_camera(self, learner_name: str, buffer: FrameBuffer) -> Iterator[None]:
        """Monitor `buffer` until the block exits. It replaces a silent camera, or one with its source id.

        Raises:
            BadInputError: Another camera is streaming to the learner.
        """
        self._open_learner(learner_name)  # so that a learner that cannot be opened fails the call
        with self._lock:
            if previous := self._monitors.get(learner_name):
                is_reconnection = bool(buffer.source_id) and buffer.source_id == previous.buffer.source_id
                if previous.buffer.is_streaming and not is_reconnection:
                    raise BadInputError(
                        f'Another camera is streaming to the learner "{learner_name}". Stop it first.'
                    )
                previous.buffer.close()
            monitor = SceneMonitor(buffer, partial(self._open_learner, learner_name))
            self._monitors[learner_name] = monitor
        try:
            yield
        finally:
            buffer.close()
            with self._lock:
                if self._monitors.get(learner_name) is monitor:
                    del self._monitors[learner_name]

    def find_monitor(self, learner_name: str) -> SceneMonitor | None:
        """Return a learner's monitor, or None if no camera is streaming to it."""
        monitor = self._monitors.get(learner_name)
        return monitor if monitor and monitor.buffer.is_streaming else None

    def require_monitor(self, learner_name: str, source_id: str) -> SceneMonitor:
        """Return a learner's monitor. Unless `source_id` is empty, its camera must be that one.

        Raises:
            UnreachableError: The camera `source_id` is not streaming.
            BadInputError: No camera is streaming, and `source_id` is empty.
        """
        monitor = self.find_monitor(learner_name)
        if monitor and source_id in {"", monitor.buffer.source_id}:
            return monitor
        if source_id:
            raise UnreachableError("This camera's frames are not arriving.")
        raise BadInputError("No camera is streaming to this learner. Start `showsay run` on the robot's PC.")
