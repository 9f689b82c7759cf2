"""Streams camera frames to ptmove, with flow control and reconnection."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Self

import grpc

from showsay.client.learner import Learner
from showsay.edge.live import Live
from showsay.edge.session.capture import Capture, Interval
from showsay.errors import ShowsayError, UnreachableError
from showsay.rpc.error_mapping import translate_rpc_errors
from showsay.v1.live_pb2 import ShowRequest, ShowResponse


@dataclass(frozen=True)
class UplinkConfig:
    """Flow control and reconnection."""

    fast_round_trip_s: float = 0.25  # below this, two frames may be in flight
    stall_timeout_s: float = 10
    reconnect_interval_s: float = 0.3


CONFIG = UplinkConfig()


class FrameUplink:
    """A context manager that streams `capture` to `learner`'s live camera.

    At most two frames are unacknowledged, so speech never queues behind a backlog. `on_change` is called with
    False when the connection is lost, and with True when it is restored.
    """

    def __init__(
        self, learner: Learner, capture: Capture, on_change: Callable[[bool], None] = lambda _: None
    ) -> None:
        self.live, self._capture, self._on_change = Live(learner, secrets.token_hex(8)), capture, on_change
        self.is_connected = False
        self.frame_count = 0  # acknowledged by ptmove
        self.last_frame_time_s = -inf  # of the last acknowledged frame
        self.last_handling = Interval()  # when objects were last touched or moved
        self._failure: ShowsayError | None = None
        self._closed = threading.Event()
        self._call: grpc._CallIterator[ShowResponse] | None = None
        self._thread = threading.Thread(target=self._stream_with_reconnection, name="link", daemon=True)

    def __enter__(self) -> Self:
        """Wait for the first acknowledgment, so that a wrong address fails instead of being retried."""
        self._thread.start()
        try:
            while not self.frame_count:
                self.raise_if_failed()
                time.sleep(0.02)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if self._call:
            self._call.cancel()
        self._thread.join(1)

    def raise_if_failed(self) -> None:
        """Raise any capture error, or the error that ended the stream permanently."""
        self._capture.raise_if_failed()
        if self._failure:
            raise self._failure

    def _stream_with_reconnection(self) -> None:
        while not self._closed.is_set():
            try:
                with translate_rpc_errors(self.live.peer):
                    self._stream_frames()
            except ShowsayError as error:
                if not (self.frame_count and isinstance(error, UnreachableError)):
                    self._failure = error
                    self._closed.set()
            if self.is_connected:
                self.is_connected = False
                if not self._closed.is_set():
                    self._on_change(False)
            self._closed.wait(CONFIG.reconnect_interval_s)

    def _stream_frames(self) -> None:
        in_flight: deque[tuple[float, float]] = deque()  # each frame's time, and when it was sent
        acknowledged, ended, window_size = threading.Event(), threading.Event(), 1

        def iter_requests() -> Iterator[ShowRequest]:
            last_s = -inf
            while not (ended.is_set() or self._closed.is_set()):
                if len(pending := in_flight.copy()) >= window_size:
                    if time.monotonic() > pending[0][1] + CONFIG.stall_timeout_s:
                        call.cancel()
                    acknowledged.wait(0.1)
                    acknowledged.clear()
                elif frame := self._capture.wait_for_frame(last_s, 0.1):
                    last_s = frame.time_s
                    in_flight.append((frame.time_s, time.monotonic()))
                    yield ShowRequest(frame=frame, learner=self.live.name, source=self.live.source)

        call = self._call = self.live.stub.Show(iter_requests())
        try:
            for response in call:
                frame_time_s, sent_s = in_flight.popleft()
                window_size = 2 if time.monotonic() - sent_s < CONFIG.fast_round_trip_s else 1
                acknowledged.set()
                if response.HasField("handled"):
                    self.last_handling = Interval(response.handled.start_s, response.handled.end_s)
                if not self.is_connected and self.frame_count:
                    self._on_change(True)
                self.is_connected = True
                self.last_frame_time_s = frame_time_s
                self.frame_count += 1
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.CANCELLED:
                raise UnreachableError(f"{self.live.peer} did not answer in time.") from error
            raise
        finally:
            ended.set()
