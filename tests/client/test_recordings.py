"""One RGB-D episode in each input format of a lesson or of the client."""

import shutil

import av
import numpy as np
import pytest
from PIL import Image

from showsay import BadInputError
from showsay.formats.media.audio import read_audio
from showsay.formats.media.video import index_video, read_video
from showsay.formats.media.writers import write_recording
from showsay.scene import Camera, Frame
from showsay.simulation.lessons import read_ground_truth
from testing.corpora import write_lesson
from testing.recording_formats import RecordedEpisode, write_bag, write_frame_directories, write_phone_video
from tests.conftest import CAMERA

ROW_INDEX = 8  # an "onto"


@pytest.fixture(scope="module")
def episode(demo_learner, demo):
    row = demo_learner.rows(demo.directory / "commands")[ROW_INDEX]
    indices = {column: index_video(row.path(column)) for column in ("video", "depth")}
    rgb, depth = (
        np.array(
            list(
                read_video(
                    row.path(column), video_index, range(len(video_index.timestamps)), depth=column == "depth"
                )
            )
        )
        for column, video_index in indices.items()
    )
    return row, rgb, depth, read_ground_truth(demo.directory / "commands")[ROW_INDEX]


def save_frames(directory, frames):
    directory.mkdir(parents=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(directory / f"frame{index}.png", compress_level=0)


def describe_recording(demo_learner, directory, **cells):
    return demo_learner.describe(demo_learner.rows(write_lesson(directory, [cells]))[0])


def test_frame_directories_give_the_same_objects_as_video_files(demo_learner, episode, tmp_path):
    row, rgb, depth, meaning = episode
    from_files = demo_learner.describe(row.path("video"), depth=row.path("depth"), camera=row.path("camera"))
    assert (from_files.meaning, from_files.frame) == (meaning, "camera")
    save_frames(tmp_path / "rgb", rgb)
    save_frames(tmp_path / "d", depth)
    assert (
        describe_recording(demo_learner, tmp_path, video="rgb", depth="d", fps=10).objects
        == from_files.objects
    )


def test_a_dropped_depth_frame_is_accepted_only_with_timestamps(demo_learner, episode, tmp_path):
    _, rgb, depth, meaning = episode
    save_frames(tmp_path / "rgb", rgb)
    save_frames(tmp_path / "d", depth)
    (tmp_path / "d/frame5.png").unlink()
    with pytest.raises(BadInputError, match=f"row 1 .*d has {len(rgb) - 1} frames but rgb has {len(rgb)}"):
        describe_recording(demo_learner, tmp_path, video="rgb", depth="d", fps=10)
    times = [
        f"{index},{100 + index / 10},{'' if index == 5 else 100.01 + index / 10}" for index in range(len(rgb))
    ]
    (tmp_path / "times.csv").write_text("\n".join(["frame,video_s,depth_s", *times]))
    assert (
        describe_recording(demo_learner, tmp_path, video="rgb", depth="d", times="times.csv").meaning
        == meaning
    )


@pytest.fixture(scope="module")
def recording(episode):
    row, rgb, depth, _ = episode
    return RecordedEpisode(np.arange(len(rgb)) / 10, rgb, depth, read_audio(row.path("audio")))


def test_a_bag_gives_the_same_meaning_and_path_as_video_files(demo_learner, episode, recording, tmp_path):
    row, *_, meaning = episode
    bag = write_bag(tmp_path / "a.bag", recording, floats=True)["video"]
    assert demo_learner.describe(bag).meaning == demo_learner.understand(bag).meaning == meaning
    assert np.allclose(demo_learner.do(bag, bag).path[-1, 1:], demo_learner.do(row).path[-1, 1:], atol=0.02)


def test_unregistered_depth_gives_the_same_meaning_and_position(demo_learner, episode, recording, tmp_path):
    row, *_, meaning = episode
    description = describe_recording(
        demo_learner, tmp_path, **write_frame_directories(tmp_path, recording.unregister_depth(), floats=True)
    )
    assert description.meaning == meaning
    start_m = demo_learner.do(row).objects["trajector"].position
    assert np.allclose(description.objects["trajector"].position, start_m, atol=0.01)


def test_a_model_trained_with_depth_works_on_color_only_video(demo_learner, episode, recording, tmp_path):
    row, *_, meaning = episode
    video = write_phone_video(tmp_path / "a.mp4", recording, quarter_turns=-1)["video"]
    assert demo_learner.describe(video).meaning == meaning
    image_plan, camera_plan = demo_learner.do(video, video), demo_learner.do(row)
    assert (image_plan.frame, image_plan.meaning, image_plan.path[:, 3].any()) == ("image", meaning, False)
    pixels = camera_plan.path[[0, -1], 1:] @ CAMERA.matrix.T
    assert np.allclose(image_plan.path[[0, -1], 1:3], pixels[:, :2] / pixels[:, 2:], atol=12.5)


def test_start_and_end_select_video_and_audio_from_a_long_recording(demo_learner, episode, tmp_path):
    row, rgb, depth, meaning = episode
    order = [*range(len(rgb) - 1, len(rgb) - 21, -1), *range(len(rgb)), *[0] * 10]
    frames = (Frame(0, rgb[index], depth[index] / 1000) for index in order)
    write_recording(frames, CAMERA, 10, tmp_path / "silent.mp4", tmp_path / "depth.mkv")
    audio_frame = av.AudioFrame.from_ndarray(
        np.pad(read_audio(row.path("audio")), (32_000, 48_000))[None], "fltp", "mono"
    )
    audio_frame.rate, audio_frame.pts = 16_000, 0
    with av.open(tmp_path / "silent.mp4") as silent_video, av.open(tmp_path / "long.mp4", "w") as output:
        video_stream, audio_stream = (
            output.add_stream_from_template(silent_video.streams.video[0]),
            output.add_stream("aac", 16_000),
        )
        for packet in filter(lambda packet: packet.size, silent_video.demux()):
            packet.stream = video_stream
            output.mux(packet)
        output.mux(audio_stream.encode(audio_frame) + audio_stream.encode())
    cells = {"video": "long.mp4", "depth": "depth.mkv", "start": 2, "end": 2 + len(rgb) / 10}
    assert describe_recording(demo_learner, tmp_path, **cells).meaning == meaning
    assert demo_learner.do(demo_learner.rows(tmp_path)[0]).meaning == meaning


def test_arrays_give_the_same_plan_as_files(demo_learner, episode):
    row, rgb, depth, meaning = episode
    samples = (np.tile(read_audio(row.path("audio")), (2, 1)).T * 3000).astype(np.int16)
    plan = demo_learner.do(samples, rgb[0], rate_hz=16_000, depth=depth[0] / 1000, camera=CAMERA)
    assert plan.meaning == meaning
    assert np.allclose(plan.path[[0, -1], 1:], demo_learner.do(row).path[[0, -1], 1:], atol=0.02)


def test_see_names_the_objects_in_arrays(demo_learner, episode):
    _, rgb, depth, meaning = episode
    view = demo_learner.see(rgb[0], depth=depth[0])
    assert {meaning["trajector"], meaning["landmark"]} <= {detected.name for detected in view.objects}
    assert set(np.unique(view.mask)) == {0, *(detected.id for detected in view.objects)}


@pytest.mark.parametrize(
    ("up", "axes"), [("z", np.eye(3)), ("y", np.eye(3)[[1, 2, 0]]), ("-y", -np.eye(3)[[0, 2, 1]])]
)
def test_a_path_is_given_on_the_axes_of_the_tracks(demo_learner, episode, up, axes):
    row, _, _, meaning = episode
    positions_m = {
        meaning["trajector"].upper(): [0.3, 0, 0.03],
        meaning["landmark"]: [0, 0.1, 0.08],
        "hand": [0, 0, 0.3],
    }
    plan = demo_learner.do(
        row.path("audio"),
        {name: np.array([[0, *axes @ position_m]]) for name, position_m in positions_m.items()},
        up=up,
    )
    assert (plan.status, plan.frame) == ("understood", "tracks")
    assert np.allclose(plan.objects["landmark"].position, axes @ [0, 0.1, 0.08])
    assert np.allclose(plan.path[[0, -1], 1:] @ axes, [[0.3, 0, 0.03], [0, 0.1, 0.19]], atol=0.005)


def test_a_command_about_an_absent_object_gives_no_path(demo_learner, episode):
    row, _, _, meaning = episode
    plan = demo_learner.do(row.path("audio"), {meaning["trajector"]: np.zeros((1, 4))})
    assert (plan.status, plan.meaning, plan.path) == ("not_understood", None, None)
    assert plan.reason == f"There is no {meaning['landmark']} in view."


def test_mismatched_color_and_depth_videos_are_rejected(demo_learner, episode, tmp_path):
    row, rgb, depth, _ = episode
    write_recording(
        [Frame(0, rgb[0], depth[0] / 1000)] * 3, CAMERA, 10, tmp_path / "3.mp4", tmp_path / "3.mkv"
    )
    (tmp_path / "cut.mkv").write_bytes(row.path("depth").read_bytes()[:150_000])
    shutil.copy(row.path("video"), tmp_path / "v.mp4")
    for depth_name, message in {
        "3.mkv": "3.mkv has 3 frames but v.mp4 has",
        "cut.mkv": "cut.mkv has . frames but v.mp4 has",
        "v.mp4": "v.mp4 is not 16-bit depth",
    }.items():
        with pytest.raises(BadInputError, match=f"row 1 .*{message}"):
            describe_recording(demo_learner, tmp_path, video="v.mp4", depth=depth_name)


def test_depth_or_a_camera_of_another_resolution_is_rejected(demo_learner, episode):
    _, rgb, depth, _ = episode
    with pytest.raises(BadInputError, match="depth is 160 x 120 but image is 320 x 240"):
        demo_learner.see(rgb[0], depth=depth[0, ::2, ::2])
    with pytest.raises(BadInputError, match="its camera is 160 x 120"):
        demo_learner.see(rgb[0], depth=depth[0], camera=Camera.from_kinect_width(160))
