import base64
import os
import pickle
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing
from io import BytesIO
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from showsay.edge.devices import Sound
from showsay.edge.devices.factory import create_devices
from showsay.edge.devices.frame_sync import FrameSynchronizer
from showsay.edge.devices.keyboard import Keyboard
from showsay.edge.devices.ros import RosCamera
from showsay.edge.devices.webcam import Webcam
from showsay.edge.session.capture import compress_frame
from showsay.edge.session.endpoint_detection import CONFIG, EndpointDetector
from showsay.errors import BadInputError, ShowsayError
from showsay.formats.media.audio import RATE_HZ, read_audio
from testing import corpora
from testing.fake_rosbridge import serve_fake_baxter
from testing.polling import wait_until
from tests.conftest import skip_missing

RNG = np.random.default_rng(0)
RGB, DEPTH_MM = RNG.integers(0, 256, (480, 640, 3), "u1"), RNG.integers(0, 10_000, (480, 640), "u2")


def run_script(script, **environment):
    """Run `script` in a subprocess, and return the value of its variable `result`."""
    script += "\nimport os, pickle; os.write(2, b'RESULT' + pickle.dumps(result))"
    process = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, timeout=60
    )
    assert process.returncode == 0, process.stderr
    return pickle.loads(process.stderr.partition(b"RESULT")[2])


def test_the_kinect_source_runs_against_libfreenect(tmp_path):
    """Debian's fakenect plays any depth but lists only raw disparity, so the real library lists modes."""
    fake = next(Path("/usr/lib").glob("*/fakenect/libfreenect.so.0*"), None) or skip_missing(
        "libfreenect's fakenect"
    )
    names = []
    for index in range(12):
        for kind, header, pixels in ("d", b"P5 640 480 65535\n", DEPTH_MM), ("r", b"P6 640 480 255\n", RGB):
            names.append(f"{kind}-{1000 + index / 10:.6f}-{index}.pnm")
            (tmp_path / names[-1]).write_bytes(header + (pixels + index).tobytes())
    del names[6]  # a lost depth frame
    (tmp_path / "INDEX.txt").write_text("\n".join(names) + "\n")
    script = f"""
from ctypes import CDLL
from ctypes.util import find_library
from showsay.edge.devices.kinect import Kinect
real, fake, result = CDLL(find_library("freenect")), CDLL("{fake}"), []
for listing in False, True:
    for name in ("freenect_get_depth_mode", "freenect_get_depth_mode_count") * listing:
        setattr(fake, name, getattr(real, name))
    try:
        result += ([shot.rgb[0, 0], shot.depth[-1]] for shot in Kinect(0, fake).shots())
    except Exception as error:
        result.append(str(error))
"""
    mode_error, *shots, final_error = run_script(script, FAKENECT_PATH=str(tmp_path))
    assert "registered" in mode_error
    assert "stopped sending" in final_error
    indices = [int(depth[0] - DEPTH_MM[-1, 0]) for _, depth in shots]
    assert len(indices) > 5
    assert 3 not in indices
    for index, (rgb, depth) in zip(indices, shots, strict=True):
        assert (rgb == RGB[0, 0] + index).all()
        assert (depth == DEPTH_MM[-1] + index).all()


def test_sound_card_records_and_plays_through_portaudio(tmp_path):
    """ALSA's file plugin replaces the sound card."""
    if not any(Path("/usr/lib").glob("*/libportaudio.so*")):
        skip_missing("PortAudio")
    (tmp_path / "in").write_bytes(np.linspace(-0.5, 0.5, 400_000, dtype="<f4").tobytes())
    (tmp_path / "alsa").write_text(
        f'pcm.default {{ type file slave.pcm {{ type null }} file /dev/null infile "{tmp_path}/in" }}\n'
        f'pcm.output {{ type file slave.pcm {{ type null }} file "{tmp_path}/out" }}\n'
    )
    script = """
from itertools import islice
import numpy as np
from showsay.edge.devices.audio import SoundCard
result = list(islice(SoundCard().sounds(), 5))
SoundCard("output").play(0.5 * np.sin(np.arange(8000) * 2 * np.pi * 440 / 16_000), 16_000)
"""
    sounds = run_script(script, ALSA_CONFIG_PATH=str(tmp_path / "alsa"))
    samples, rate_hz = np.concatenate([sound.samples for sound in sounds]), sounds[0].rate_hz
    assert len(samples) == rate_hz // 10
    assert np.diff(samples) == pytest.approx(1 / 400_000, abs=1e-6)
    played = np.fromfile(tmp_path / "out", "<f4")
    assert np.abs(np.fft.rfft(played, rate_hz)).argmax() == 440


def test_webcam_yields_color_frames_without_depth():
    (shot,) = islice(Webcam("color=red:size=64x48", "lavfi").shots(), 1)
    assert shot.rgb[0, 0] == pytest.approx([255, 0, 0], abs=4)
    assert not compress_frame(shot).depth_png


def test_webcam_error_names_the_missing_device(tmp_path):
    with pytest.raises(ShowsayError, match="video9"):
        next(Webcam(str(tmp_path / "video9")).shots())


@pytest.mark.parametrize("kind", ["ros1", "ros2", "unregistered"])
def test_ros_topics_are_paired_by_their_stamps(kind):
    def build_image_message(index, frame, encoding, pixels):
        seconds, nanoseconds = 1_700_000_000 + index // 20, index % 20 * 50_000_000
        keys = ("sec", "nanosec") if kind == "ros2" else ("secs", "nsecs")
        header = {"stamp": dict(zip(keys, (seconds, nanoseconds), strict=True)), "frame_id": frame}
        layout = {"height": 6, "width": 8, "encoding": encoding, "is_bigendian": 0, "step": pixels[0].nbytes}
        return {"header": header, **layout, "data": base64.b64encode(pixels).decode()}

    def publish_frames():
        for index in count(2):
            if stop_event.wait(0.05):
                return
            info = {"height": 6, "width": 8, "k" if kind == "ros2" else "K": [9, 0, 4, 0, 8, 3, 0, 0, 1]}
            robot.publish("/camera/rgb/camera_info", "sensor_msgs/CameraInfo", info)
            color = build_image_message(index, "/rgb", "bgr8", np.full((6, 8, 3), (0, 0, index % 256), "u1"))
            robot.publish("/colour", "sensor_msgs/Image", color)
            if index % 3:  # depth is delayed, and drops frames
                depth_m = np.full((6, 8), 1 + (index - 2) % 256 / 1000, "<f4")
                depth_m[0, 0] = np.nan
                depth = build_image_message(
                    index - 2, "ir" if kind == "unregistered" else "rgb", "32FC1", depth_m
                )
                robot.publish("/camera/depth_registered/image_raw", "sensor_msgs/Image", depth)

    stop_event = threading.Event()
    with serve_fake_baxter() as robot, closing(RosCamera(f"{robot.url}?colour=/colour").shots()) as shots:
        threading.Thread(target=publish_frames, daemon=True).start()
        try:
            if kind == "unregistered":
                with pytest.raises(BadInputError, match="registered depth"):
                    next(shots)
                return
            for shot in islice(shots, 4):
                depth_mm = np.asarray(Image.open(BytesIO(compress_frame(shot).depth_png)))
                assert [depth_mm[0, 0], depth_mm[1, 1] - 1000] == [0, shot.rgb[0, 0, 0]]
                assert (shot.camera.fx, shot.camera.cy) == (9, 3)
                assert abs(shot.time_s - time.monotonic()) < 10
        finally:
            stop_event.set()


@given(st.sets(st.integers(0, 25)), st.sets(st.integers(0, 25)), st.floats(-0.012, 0.012))
def test_synchronizer_pairs_all_frames_with_matching_timestamps(color_indices, depth_indices, lead_s):
    synchronizer = FrameSynchronizer()
    synchronizer.color_frames.extend((index / 30, index) for index in sorted(color_indices))
    synchronizer.depth_frames.extend((index / 30 + lead_s, index) for index in sorted(depth_indices))
    assert [pair[1:] for pair in synchronizer.pop_pairs()] == [
        (index, index) for index in sorted(color_indices & depth_indices)
    ]


def test_the_space_bar_may_be_held_or_pressed_twice(monkeypatch):
    def is_down_at(time_s, presses_s):
        keyboard = Keyboard()
        for event_s in [item for item in presses_s if item <= time_s]:
            monkeypatch.setattr("showsay.edge.devices.keyboard.time", FixedClock(event_s))
            keyboard.press(" ")
        monkeypatch.setattr("showsay.edge.devices.keyboard.time", FixedClock(time_s))
        return keyboard.is_down()

    class FixedClock(float):
        monotonic = float.__float__

    for presses_s in [1, 3], [1, *np.arange(1.5, 3, 0.04)]:
        assert [is_down_at(event_s, presses_s) for event_s in (0.9, 1.4, 2.9, 3.2)] == [
            False,
            True,
            True,
            False,
        ]


@pytest.mark.parametrize(("gain", "noise"), [(1, 0.01), (0.05, 0.0002)])
def test_endpoint_detector_finds_whole_commands_and_ignores_impulses(data, gain, noise):
    rows = corpora.read_labels("speech/grid")[::40]
    clips = [read_audio(data / "speech/grid" / row["file"]) for row in rows]
    impulse = np.append(RNG.normal(0, 0.3, 400), np.zeros(RATE_HZ))
    parts = [
        part for clip in clips for part in (np.zeros(RATE_HZ), impulse, gain * clip / np.abs(clip).max())
    ]
    starts_s = np.cumsum([len(part) for part in parts])[1::3] / RATE_HZ
    samples = np.concatenate([*parts, np.zeros(RATE_HZ)])
    samples += RNG.normal(0, noise, len(samples))
    detector = EndpointDetector(hands_free=True)
    utterances = (
        detector.process_block(Sound(offset / RATE_HZ, samples[offset : offset + 320], RATE_HZ), False)
        for offset in range(0, len(samples), 320)
    )
    for utterance, start_s, row in zip(filter(None, utterances), starts_s, rows, strict=True):
        # The first word's start and the last one's end are imprecise in GRID.
        words_s = start_s + np.array([word.split("-") for word in row["boundaries"].split()], float)
        assert start_s - 0.3 < utterance.start_s < words_s[0].mean()
        assert words_s[-1, 1] + 0.2 < utterance.end_s < words_s[-1, 1] + CONFIG.pause_s + 0.6


def test_the_example_camera_and_pedal_plugins_read_their_pipes(tmp_path, monkeypatch):
    (tmp_path / "frames").write_bytes(RGB.tobytes() + DEPTH_MM.tobytes())
    os.mkfifo(tmp_path / "pedal")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.setenv("CAMERA_PIPE", str(tmp_path / "frames"))
    monkeypatch.setenv("PEDAL", str(tmp_path / "pedal"))
    with (tmp_path / "pedal").open("r+b", buffering=0) as pedal:
        devices = create_devices("python:own_devices:PipedCamera", None, None, "python:own_devices:Pedal")
        assert not devices.button.is_down()
        pedal.write(struct.pack("llHHi", 0, 0, 1, 48, 1))
        wait_until(devices.button.is_down)
    (shot,) = devices.video.shots()
    assert (np.asarray(Image.open(BytesIO(compress_frame(shot).depth_png))) == DEPTH_MM).all()


@pytest.mark.parametrize(
    "name", ["kinect:x", "realsense", "python:no_such_module:Camera", "python:os:getcwd"]
)
def test_a_device_that_does_not_exist_is_bad_input(name):
    with pytest.raises(BadInputError, match=name):
        create_devices(name, None, None, None)
