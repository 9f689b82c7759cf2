"""The lab's live camera, with outlines and tracks."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from nicegui import ui

from showsay.console.app_state import AppState
from showsay.console.components import add_container, add_empty_state, watch_value
from showsay.console.widgets import AnnotatedFrame
from showsay.edge.live import Live
from showsay.errors import ShowsayError
from showsay.v1.live_pb2 import WatchResponse

_RETRY_INTERVAL_S = 2


class LabCamera(ui.element):
    """Shows the live camera. It streams from the server only while `is_visible()` is true."""

    def __init__(self, state: AppState, is_visible: Callable[[], bool]) -> None:
        super().__init__()
        self._live, self._view, self._stop = Live(state.learner), WatchResponse(), threading.Event()
        with self:
            self._frame = AnnotatedFrame()
            with add_container() as self._placeholder:
                add_empty_state(
                    "No lab camera is streaming.",
                    "Start showsay run on the robot's PC, with this server and learner.",
                    None,
                )
        # Timers in a hidden tab would not run.
        with self.client.layout:
            watch_value(is_visible, lambda: self._set_streaming(enabled=is_visible()))
            watch_value(lambda: self._view, self._render_view)
        self.client.on_delete(lambda: self._stop.set())

    def _set_streaming(self, *, enabled: bool) -> None:
        self._stop.set()
        if enabled:
            self._stop = threading.Event()
            threading.Thread(target=self._receive_views, args=[self._stop], daemon=True).start()

    def _receive_views(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with suppress(ShowsayError), closing(self._live.watch()) as views:
                for view in views:
                    self._view = view
                    if stop.is_set():
                        return
            self._view = WatchResponse()
            stop.wait(_RETRY_INTERVAL_S)

    def _render_view(self) -> None:
        view = self._view
        self._placeholder.set_visibility(not view.jpeg)
        self._frame.set_visibility(bool(view.jpeg))
        if view.jpeg:
            self._frame.show(view)
