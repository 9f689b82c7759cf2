"""LiveService with real workers, on the first frame of the golden recording."""

import threading
from io import BytesIO
from itertools import count

import numpy as np
import pytest
from PIL import Image

from showsay import BadInputError, connect
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.inputs import VisualOptions, build_visual_message
from showsay.formats.media.images import encode_png
from showsay.formats.rgbd.frames import iter_frames
from showsay.rpc.converters import camera_to_proto
from showsay.rpc.error_mapping import translate_rpc_errors
from showsay.v1 import live_pb2 as pb
from showsay.v1.live_pb2_grpc import LiveServiceStub
from tests.golden.commands import extract_bundle

OBJECT_NAMES = {"ペンギン", "box"}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return extract_bundle(tmp_path_factory.mktemp("live"))


@pytest.fixture(scope="module")
def live_frame(directory):
    attachments = FileAttachments()
    options = VisualOptions(depth=directory / "lesson/depth.mkv", camera=directory / "lesson/camera.json")
    recording = build_visual_message(directory / "lesson/table.mp4", options, attachments).recording
    frame, camera = next(iter_frames(recording, attachments))
    jpeg = BytesIO()
    Image.fromarray(frame.rgb).save(jpeg, "JPEG", quality=95)
    depth_png = encode_png(np.rint(frame.depth_m / camera.depth_unit_m).astype(np.uint16))
    return pb.LiveFrame(colour_jpeg=jpeg.getvalue(), depth_png=depth_png, camera=camera_to_proto(camera))


@pytest.fixture(scope="module")
def stub(directory, live_frame):
    """A learner to which a camera streams `live_frame` ten times a second."""
    stop_event, has_frames = threading.Event(), threading.Event()

    def generate_requests():
        for index in count():
            request = pb.ShowRequest(frame=live_frame, source="first")
            request.frame.time_s = index / 10
            yield request
            if stop_event.wait(0.1):
                return

    def stream_camera():
        for index, _ in enumerate(stub.Show(generate_requests())):
            if index == 3:
                has_frames.set()

    with connect(home=directory / "store") as learner:
        _, channel, _ = learner.connection
        stub = LiveServiceStub(channel)
        camera_thread = threading.Thread(target=stream_camera)
        camera_thread.start()
        try:
            assert has_frames.wait(120)
            yield stub
        finally:
            stop_event.set()
            camera_thread.join()


def test_look_names_the_objects_on_the_table(stub):
    assert {track.name for track in stub.Look(pb.LookRequest()).scene.tracks} >= OBJECT_NAMES


def test_watch_gives_each_object_a_polygon_within_the_image(stub):
    stub.Look(pb.LookRequest())
    call = stub.Watch(pb.WatchRequest())
    view = next(call)
    call.cancel()
    assert {outline.object.name for outline in view.outlines} >= OBJECT_NAMES
    for outline in view.outlines:
        vertices_px = np.reshape(outline.border_px, (-1, 2))
        assert len(vertices_px) >= 3
        assert (vertices_px < [view.width, view.height]).all()


def test_a_command_is_resolved_against_the_live_scene(stub, directory):
    cup_command = {"file": {"content": (directory / "lesson/01.ogg").read_bytes()}}
    plan = stub.PlanLive(pb.PlanLiveRequest(audio=cup_command)).plan
    assert "cup" in plan.answer.reason


def test_a_second_camera_is_rejected(stub, live_frame):
    with pytest.raises(BadInputError, match="Another camera"), translate_rpc_errors("ptmove"):
        next(stub.Show(iter([pb.ShowRequest(frame=live_frame, source="second")])))
