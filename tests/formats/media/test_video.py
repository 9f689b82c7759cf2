import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from showsay import BadInputError
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_visual_input
from showsay.domain.time_span import Span
from showsay.formats.lesson.reader import Row
from showsay.formats.media.audio import read_audio
from showsay.formats.media.container import read_duration_s
from showsay.formats.media.video import index_video, read_video
from showsay.formats.rgbd.frames import iter_frames
from testing.recording_formats import RecordedEpisode, write_phone_video


@pytest.fixture(
    scope="module", params=[("a.mp4", "libx264"), ("a.avi", "mpeg4"), ("a.avi", "mjpeg"), ("a.mkv", "ffv1")]
)
def video(request, tmp_path_factory):
    """Forty frames, with a line that moves across."""
    name, codec = request.param
    path, is_depth = tmp_path_factory.mktemp("video") / name, codec == "ffv1"
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, 30, {"g": "7"}, width=64, height=48)
        stream.cctx.pix_fmt = {"ffv1": "gray16le", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        for frame_index in range(40):
            pixels = np.zeros((48, 64), np.uint16 if is_depth else np.uint8)
            pixels[:, frame_index] = 255
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray16le" if is_depth else "gray")))
        file.mux(stream.encode())
    return path, is_depth


@given(st.lists(st.integers(0, 39), min_size=1, max_size=6).map(sorted))
def test_random_access_returns_the_same_frames_as_sequential_decoding(video, frame_indices):
    path, is_depth = video
    index = index_video(path)
    assert np.allclose(index.times_s, np.arange(40) / 30, atol=1e-3)
    with av.open(path) as file:
        all_frames = [
            frame.to_ndarray(format="gray16le" if is_depth else "rgb24") for frame in file.decode(video=0)
        ]
    assert np.array_equal(
        list(read_video(path, index, frame_indices, depth=is_depth)), np.array(all_frames)[frame_indices]
    )


def draw_moving_line(times_s):
    rgb = np.zeros((len(times_s), 48, 64, 3), np.uint8)
    rgb[:, :16] = 200, 0, 0
    for frame_index, frame in enumerate(rgb):
        frame[24:, 4 * (frame_index % 16) :][:, :4] = 255
    return RecordedEpisode(
        np.array(times_s), rgb, None, np.sin(np.arange(round(times_s[-1] * 16_000), dtype=np.float32))
    )


def read_frames(path, **cells):
    attachments = FileAttachments()
    return list(
        iter_frames(
            build_row_visual_input(Row({"video": str(path), **cells}), attachments).recording, attachments
        )
    )


@pytest.mark.parametrize(
    ("name", "quarter_turns"), [("a.mp4", 0), ("a.mp4", 1), ("a.mov", 2), ("a.mp4", -1), ("a.webm", 0)]
)
def test_phone_and_browser_video_is_upright_and_keeps_its_own_times(tmp_path, name, quarter_turns):
    recording = draw_moving_line([0, 0.033, 0.066, 0.11, 0.45, 0.47, 0.62, 1.0, 1.033, 1.9])
    path = write_phone_video(tmp_path / name, recording, quarter_turns)["video"]
    for cells, indices in ({}, [0, 3, 4, 6, 7, 9]), ({"start": "0.6", "end": "0:01.5"}, [6, 7, 8]):
        frames = [frame for frame, _ in read_frames(path, **cells)]
        assert np.allclose(
            [frame.time_s for frame in frames], recording.times_s[indices] - recording.times_s[indices[0]]
        )
        assert np.abs(np.array([frame.rgb for frame in frames], int) - recording.rgb[indices]).mean() < 4


def test_duration_is_measured_when_the_header_has_none(tmp_path):
    path = write_phone_video(tmp_path / "a.webm", draw_moving_line(np.arange(0, 9.1, 0.5)))["video"]
    with av.open(path) as file:
        assert not file.duration
    assert read_duration_s(path, "audio") == pytest.approx(9, abs=0.1)
    assert len(read_audio(path, Span(5, 7))) == 32_000


def test_large_color_frames_are_downscaled(tmp_path):
    Image.new("RGB", (3840, 2160)).save(tmp_path / "0.jpg")
    ((frame, camera),) = read_frames(tmp_path)
    assert (frame.rgb.shape, camera.width) == ((720, 1280, 3), 3840)


def test_a_recording_over_the_size_or_duration_limit_is_rejected(tmp_path):
    Image.new("RGB", (3840, 2160)).save(tmp_path / "0.jpg")
    Image.new("1", (8200, 6200)).save(tmp_path / "1.png")
    with pytest.raises(BadInputError, match="is 8200 x 6200, over the limit"):
        read_frames(tmp_path, fps="1")
    with pytest.raises(BadInputError, match="longer than the 300 s limit"):
        read_frames(tmp_path, fps="0.001")
