import json
import os
import pty
import subprocess
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_visual_input
from showsay.edge.devices import Shot, Sound
from showsay.edge.session.capture import Take, compress_frame
from showsay.edge.session.lesson_writer import open_lesson_writer
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import read_lesson
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.rgbd.frames import iter_frames
from showsay.scene import Camera
from testing.commands import SHOWSAY_EXECUTABLE
from tests.client.scripted_vision import ScriptedVision, build_scene, build_track, serve_with_vision
from tests.conftest import run_cli

CAMERA = Camera.from_kinect_width(160)
DEPTH_MM = np.random.default_rng(0).integers(500, 4000, (120, 160), "u2")


def build_shot(time_s, position=0):
    rgb = np.full((120, 160, 3), 200, np.uint8)
    rgb[40:60, position : position + 20] = 30
    return Shot(time_s, rgb, DEPTH_MM + position, CAMERA)


class SyntheticDevices:
    """A tone from 1 s to 1.5 s, and a block that moves from 2 s to 3 s."""

    def shots(self):
        start_s = time.monotonic()
        while True:
            time.sleep(0.05)
            yield build_shot(time.monotonic(), round(100 * np.clip(time.monotonic() - start_s - 2, 0, 1)))

    def sounds(self):
        start_s = time.monotonic()
        for index in count():
            time.sleep(max(start_s + (index + 1) / 50 - time.monotonic(), 0))
            yield Sound(start_s + index / 50, 0.3 * np.sin(np.arange(320) / 3) * (50 <= index < 75), RATE_HZ)


def start_recorder(lesson, *options, **streams):
    devices = [
        f"--{kind}=python:tests.edge.session.test_recorder:SyntheticDevices"
        for kind in ("video", "microphone")
    ]
    command = [SHOWSAY_EXECUTABLE, "record", lesson, "--json", *devices, *options]
    search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[3]), os.getenv("PYTHONPATH")]))
    return subprocess.Popen(
        command, stdout=-1, text=True, env=os.environ | {"PYTHONPATH": search_path}, **streams
    )


def read_frames(row):
    attachments = FileAttachments()
    return [
        frame for frame, _ in iter_frames(build_row_visual_input(row, attachments).recording, attachments)
    ]


def test_hands_free_episode_contains_speech_and_later_movement_with_lossless_depth(tmp_path):
    with start_recorder(
        tmp_path, "--hands-free", "--episodes", "1", "--no-check", stdin=subprocess.DEVNULL
    ) as process:
        assert [json.loads(line)["event"] for line in process.stdout] == ["ready", "saved", "ended"]
    (row,) = read_lesson(tmp_path)
    assert (np.abs(read_audio(row.path("audio"))) > 0.1).sum() > 0.3 * RATE_HZ
    positions = [int(np.argmax(frame.rgb[50, :, 0] < 100)) for frame in read_frames(row)]
    assert (positions[0], positions[-1]) == (0, 100)
    for position, frame in zip(positions, read_frames(row), strict=True):
        assert (np.rint(frame.depth_m * 1000) == DEPTH_MM + position).all()

    result = run_cli(
        "record", tmp_path / "again", "--video", f"replay:{tmp_path}", "--episodes", 1, "--no-check", input=""
    )
    assert "Recorded 1" in result.stdout
    replayed = read_frames(read_lesson(tmp_path / "again")[0])
    assert (np.rint(replayed[-1].depth_m * 1000) == DEPTH_MM + 100).all()


def test_a_take_in_which_nothing_moved_is_saved_with_a_warning(tmp_path):
    vision = ScriptedVision()
    vision.scene = build_scene(build_track(1, (0, 0, 0), moved=False))
    with serve_with_vision(tmp_path / "home", vision) as address:
        options = "--hands-free", "--episodes", "1", "--server", address
        with start_recorder(tmp_path / "lesson", *options, stdin=subprocess.DEVNULL) as process:
            events = [json.loads(line) for line in process.stdout]
    assert [event["event"] for event in events] == ["ready", "saved", "checked", "ended"]
    assert (events[2]["episode"], events[2]["warning"]) == ("episodes/0001", "No object moved.")
    assert len(read_lesson(tmp_path / "lesson")) == 1


def test_keys_record_retake_and_delete_and_a_crash_loses_only_the_current_take(tmp_path):
    def press_keys(keys, event):
        for key in keys:
            os.write(keyboard, key.encode())
            if len(keys) > 1:
                time.sleep(1)
        record = json.loads(process.stdout.readline())
        assert record["event"] == event
        return record.get("episode")

    keyboard, terminal = pty.openpty()
    with start_recorder(
        tmp_path, "--speaker", "みさき", "--no-check", stdin=terminal, stderr=terminal
    ) as process:
        try:
            press_keys("", "ready")
            first = press_keys("  ", "saved")
            table = tmp_path / "lesson.csv"
            header, line = table.read_text().replace(",", ";").splitlines()
            table.write_text(f"\N{BYTE ORDER MARK}{header};Motion\r\n{line};up\r\n")
            assert press_keys("r", "retake") == first
            second = press_keys("  ", "saved")
            third = press_keys("  ", "saved")
            assert press_keys("d", "deleted") == third
            os.write(keyboard, b" ")
            time.sleep(0.5)
        finally:
            process.kill()
    assert b"] recording" in os.read(keyboard, 1 << 16)
    (row,) = read_lesson(tmp_path)
    assert (row.cells["audio"], row.cells["speaker"], row.labels) == (
        f"{second}/audio.wav",
        "みさき",
        {"motion": "up"},
    )
    assert len(read_frames(row)) > 5
    assert [directory.name for directory in (tmp_path / "episodes").iterdir()] == ["0002"]


def test_a_failure_while_saving_leaves_the_lesson_as_it_was(tmp_path, monkeypatch):
    take = Take(0, np.zeros(RATE_HZ), RATE_HZ, [compress_frame(build_shot(index / 10)) for index in range(5)])
    with open_lesson_writer(tmp_path) as lesson_writer:
        first = lesson_writer.add_episode(take)
        with pytest.raises(BadInputError, match="Another command"), open_lesson_writer(tmp_path):
            pass
        for target in (
            "showsay.edge.session.lesson_writer.write_table",
            "showsay.edge.session.lesson_writer.write_atomically",
        ):
            with monkeypatch.context() as patch:
                patch.setattr(target, lambda *_, **__: (tmp_path / "missing").stat())
                with pytest.raises(FileNotFoundError):
                    lesson_writer.add_episode(take, replaces=first)
            assert [len(read_frames(row)) for row in read_lesson(tmp_path)] == [5]
        lesson_writer.add_episode(take)
    assert [len(read_frames(row)) for row in read_lesson(tmp_path)] == [5, 5]


def test_non_lesson_directory_is_rejected_and_unchanged(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(BadInputError, match="is not empty"), open_lesson_writer(tmp_path):
        pass
    assert len(list(tmp_path.iterdir())) == 1
