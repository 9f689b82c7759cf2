"""ROS bags, read through the client's request builders, without a server."""

from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import av
import numpy as np
import pytest

from showsay import BadInputError
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_audio, build_row_visual_input
from showsay.formats.lesson.reader import Row
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.rgbd.frames import iter_frames
from showsay.scene import Camera
from testing.recording_formats import COLOR_TOPIC, DEPTH_TOPIC, BagBuilder, RecordedEpisode, write_bag

RNG = np.random.default_rng(0)
TONE = np.sin(np.arange(RATE_HZ) * 0.2, dtype=np.float32) / 2
RECORDING = RecordedEpisode(
    np.arange(10) / 10,
    RNG.integers(256, size=(10, 48, 64, 3), dtype=np.uint8),
    (RNG.integers(500, 2000, (10, 48, 64)) * (RNG.random((10, 48, 64)) > 0.1)).astype(np.uint16),
    TONE,
)


def read_frames(video, **cells):
    attachments = FileAttachments()
    visual_input = build_row_visual_input(
        Row({"video": str(video)} | {key: str(cell) for key, cell in cells.items()}), attachments
    )
    return list(iter_frames(visual_input.recording, attachments))


def read_bag_audio(bag, **cells):
    return read_audio(
        BytesIO(build_row_audio(Row({"video": str(bag), **cells}), FileAttachments()).file.content)
    )


@pytest.mark.parametrize("floats", [False, True])
@pytest.mark.parametrize(("name", "storage"), [("a.bag", None), ("mcap", "MCAP"), ("take #2", "SQLITE3")])
def test_frames_are_paired_by_their_stamps_in_every_kind_of_bag(tmp_path, name, storage, floats):
    frames = read_frames(
        write_bag(tmp_path / name.replace("#", ""), RECORDING, storage, floats)["video"].rename(
            tmp_path / name
        )
    )
    paired_indices = np.delete(np.arange(10), 2)
    assert np.allclose([frame.time_s for frame, _ in frames], paired_indices / 10)
    assert np.array_equal([frame.rgb for frame, _ in frames], RECORDING.rgb[paired_indices])
    assert np.allclose([frame.depth_m for frame, _ in frames], RECORDING.depth_mm[paired_indices] / 1000)
    assert frames[0][1] == RECORDING.camera
    assert np.allclose(read_bag_audio(tmp_path / name), TONE, atol=1e-3)


@pytest.mark.parametrize("floats", [False, True])
def test_compressed_topics_are_decoded(tmp_path, floats):
    recording = replace(RECORDING, rgb=np.full_like(RECORDING.rgb, [200, 90, 20]))
    frame, _ = read_frames(write_bag(tmp_path / "a.bag", recording, floats=floats, compressed=True)["video"])[
        3
    ]
    assert np.allclose(frame.rgb, recording.rgb[3], atol=3)
    assert np.allclose(frame.depth_m, recording.depth_mm[3] / 1000, atol=1e-3)


def build_color_bag(ros1, indices=range(10), topic=COLOR_TOPIC, bag=None):
    bag = bag or BagBuilder(ros1)
    for index in indices:
        bag.add_image(topic, index / 10, RECORDING.rgb[index], "rgb8", frame=topic)
    return bag


@pytest.mark.parametrize(
    ("ros1", "compression"),
    [(True, "BZ2"), (True, "LZ4"), (False, "FILE"), (False, "MESSAGE"), (False, "STORAGE")],
)
def test_compressed_bags_are_cut_by_start_and_end(tmp_path, ros1, compression):
    path = build_color_bag(ros1).write(tmp_path / ("a.bag" if ros1 else "a"), compression=compression)
    assert np.array_equal(
        [frame.rgb for frame, _ in read_frames(path, start=0.3, end=0.6)], RECORDING.rgb[3:6]
    )


def test_a_directory_of_split_bags_is_one_recording(tmp_path):
    for part in 9, 10:
        build_color_bag(True, range(5 * (part - 9), 5 * (part - 8))).write(tmp_path / f"take_{part}.bag")
    assert np.array_equal([frame.rgb for frame, _ in read_frames(tmp_path)], RECORDING.rgb)


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("bgra8", [[[20, 90, 200, 255]]]),
        ("bayer_grbg8", [[90, 200], [20, 90]]),
        ("bayer_rggb8", [[200, 90], [90, 20]]),
        ("yuv422", [[[81, 115], [181, 115]]]),
        ("yuv422_yuy2", [[[115, 81], [115, 181]]]),
    ],
)
def test_each_encoding_gives_the_same_color(tmp_path, encoding, tile):
    tile, bag = np.array(tile, np.uint8), BagBuilder(True)
    bag.add_image(COLOR_TOPIC, 0, np.tile(tile, (6, 10, 1)[: tile.ndim]), encoding)
    ((frame, _),) = read_frames(bag.write(tmp_path / "a.bag"))
    assert np.allclose(frame.rgb, [200, 90, 20], atol=4)


def test_two_cameras_need_a_choice_and_infrared_is_not_depth(tmp_path):
    bag = build_color_bag(True, range(5, 10), "/right/image", build_color_bag(True, range(5), "/left/image"))
    bag.add_image("/left/ir/image", 0, RECORDING.depth_mm[0], "mono16")
    path = bag.write(tmp_path / "a.bag")
    with pytest.raises(BadInputError, match="has colour in /left/image, /right/image"):
        read_frames(path)
    with pytest.raises(BadInputError, match="has no topic /top of Image"):
        read_frames(f"{path}#/top")
    frame, _ = read_frames(f"{path}#/right/image")[0]
    assert np.array_equal(frame.rgb, RECORDING.rgb[5])
    assert frame.depth_m is None


def test_the_depth_topic_can_be_selected_or_disabled(tmp_path):
    path = write_bag(tmp_path / "a.bag", RECORDING)["video"]
    assert read_frames(path, depth="-")[0][0].depth_m is None
    assert read_frames(path, depth=f"{path}#{DEPTH_TOPIC}")[0][0].depth_m.any()
    with pytest.raises(BadInputError, match="image_color is not depth"):
        read_frames(path, depth=f"{path}#{COLOR_TOPIC}")


def test_depth_is_registered_through_tf(tmp_path):
    depth_mm = np.full((10, 120, 160), 1000, np.uint16)
    depth_mm[:, 40:80, 60:100] = 600
    recording = replace(
        RECORDING, rgb=np.zeros((10, 120, 160, 3), np.uint8), depth_mm=depth_mm
    ).unregister_depth()
    frame, _ = read_frames(write_bag(tmp_path / "a", recording)["video"])[0]
    assert np.mean(np.abs(frame.depth_m - depth_mm[0] / 1000) < 0.005) > 0.93
    assert np.allclose(np.argwhere(np.abs(frame.depth_m - 0.6) < 0.01).mean(axis=0), [59.5, 79.5], atol=0.7)


def test_unregistered_depth_without_tf_is_rejected(tmp_path):
    bag = build_color_bag(True)
    bag.add_image(DEPTH_TOPIC, 0, RECORDING.depth_mm[0], "16UC1", frame="ir")
    bag.add_camera_info("/camera/rgb/camera_info", Camera.from_kinect_width(64), COLOR_TOPIC)
    with pytest.raises(BadInputError, match="not registered"):
        read_frames(bag.write(tmp_path / "b.bag"))


def test_mp3_audio_keeps_its_time_offset_in_the_bag(tmp_path):
    with av.open(buffer := BytesIO(), "w", "mp3") as file:
        stream = file.add_stream("libmp3lame", RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None], "fltp", "mono")
        frame.sample_rate = RATE_HZ
        file.mux(stream.encode(frame) + stream.encode())
    bag = build_color_bag(True)
    bag.add_audio(buffer.getvalue(), 1, start_s=2)
    samples = read_bag_audio(bag.write(tmp_path / "a.bag"), start="1.5", end="2.5")
    assert np.abs(samples[: RATE_HZ * 4 // 10]).max() < 0.01
    assert samples[RATE_HZ * 6 // 10 :].std() == pytest.approx(TONE.std(), rel=0.1)


def test_raw_audio_at_another_rate_requires_audio_info(tmp_path):
    bag = build_color_bag(False)
    bag.add_audio((np.repeat(TONE, 6) * 32767).astype("<i2").tobytes(), 1)
    with pytest.raises(BadInputError, match="audio_info"):
        read_bag_audio(bag.write(tmp_path / "a"))
    bag.add_message(
        "/audio/audio_info",
        0,
        bag.build_message("audio_common_msgs/AudioInfo", 2, 48_000, "S16LE", 0, "wave"),
    )
    assert np.allclose(read_bag_audio(bag.write(tmp_path / "b"))[50:-50], TONE[50:-50], atol=0.05)


@pytest.mark.parametrize(("name", "storage"), [("a.bag", None), ("a", "MCAP"), ("a", "SQLITE3")])
def test_a_damaged_bag_is_bad_input_and_never_a_crash(tmp_path, name, storage):
    write_bag(tmp_path / name, RECORDING, storage)
    (path,) = (match for match in tmp_path.rglob("a*.*"))
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for size in 3, 100, len(content) // 2:
        path.write_bytes(content[:size])
        with pytest.raises(BadInputError, match="bag"):
            read_frames(path)
    for offset in [*rng.integers(5000, size=10), *len(content) - rng.integers(1, 5000, 10)]:
        path.write_bytes(content[:offset] + rng.bytes(4) + content[offset + 4 :])
        with suppress(BadInputError):
            assert len(read_frames(path)) <= 10
