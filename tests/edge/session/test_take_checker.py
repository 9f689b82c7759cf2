import threading

import grpc
import numpy as np
import pytest

from showsay.edge.session.take_checker import ConnectionOptions, TakeChecker
from showsay.formats.lesson.reader import Row
from showsay.formats.media.writers import encode_mp4
from showsay.scene import Frame
from tests.client.scripted_vision import ScriptedVision, build_scene, build_track, serve_with_vision


class EventRecorder:
    def __init__(self):
        self.events = []

    def emit_event(self, event, message, metadata=None):
        self.events.append((event, metadata))


@pytest.fixture
def row(tmp_path):
    frames = (Frame(index / 10, np.zeros((120, 160, 3), np.uint8), None) for index in range(5))
    (tmp_path / "take.mp4").write_bytes(encode_mp4(frames))
    return Row({"video": "take.mp4"}, tmp_path)


def test_submit_returns_while_vision_is_busy_and_a_cancelled_take_is_not_reported(row, tmp_path):
    started, released = threading.Event(), threading.Event()

    class BlockedVision(ScriptedVision):
        def TrackObjects(self, request_iterator, context):
            started.set()
            released.wait(60)
            return super().TrackObjects(request_iterator, context)

    vision, recorder = BlockedVision(), EventRecorder()
    vision.scene = build_scene(build_track(1, (0, 0, 0), moved=True))
    with (
        serve_with_vision(tmp_path / "home", vision) as address,
        TakeChecker(ConnectionOptions(address), recorder) as checker,
    ):
        checker.submit("deleted", row)
        assert started.wait(60)
        checker.submit("kept", row)
        checker.cancel("deleted")
        assert recorder.events == []
        released.set()
    assert recorder.events == [("checked", {"episode": "kept", "warning": None})]


def test_a_take_that_vision_rejects_gives_its_reason_as_the_warning(row, tmp_path):
    class RejectingVision(ScriptedVision):
        def TrackObjects(self, request_iterator, context):
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "no table is in view")

    recorder = EventRecorder()
    with (
        serve_with_vision(tmp_path / "home", RejectingVision()) as address,
        TakeChecker(ConnectionOptions(address), recorder) as checker,
    ):
        checker.submit("first", row)
    assert recorder.events == [("checked", {"episode": "first", "warning": "take.mp4: no table is in view"})]


def test_an_unreachable_server_gives_one_note(row, tmp_path):
    recorder = EventRecorder()
    with TakeChecker(ConnectionOptions(f"unix:{tmp_path}/absent"), recorder) as checker:
        checker.submit("first", row)
        checker.submit("second", row)
    assert recorder.events == [("note", None)]
