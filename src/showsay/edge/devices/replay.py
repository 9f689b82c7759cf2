"""Real-time playback of a lesson as a camera, a microphone and a button."""

import threading
import time
from collections.abc import Generator, Iterator, Sequence
from itertools import count
from queue import SimpleQueue

import numpy as np

from showsay.arrays import Floats
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_audio, build_row_visual_input
from showsay.edge.devices import Shot, Sound
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.reader import Row
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.rgbd.frames import iter_frames, read_still
from showsay.rpc.episode_messages import span_from_proto
from showsay.scene import Camera, Frame

_BLOCK_SIZE = 320  # samples
_STILL_PERIOD_S = 0.1  # between repetitions of a still frame


class Replay:
    """Plays each row, repeating its first frame for `rest_s` before it and its last for `rest_s` after."""

    def __init__(self, rows: Sequence[Row], rest_s: float = 2.5) -> None:
        self._rows, self._rest_s = rows, rest_s
        self._scheduled_audio: SimpleQueue[tuple[float, Floats]] = SimpleQueue()
        self._ended = threading.Event()
        self._button_interval_s = 0.0, 0.0

    def is_down(self) -> bool:
        """Return whether a row is playing."""
        return self._button_interval_s[0] <= time.monotonic() < self._button_interval_s[1]

    def shots(self) -> Generator[Shot]:
        """Yield the rows' frames, then the last one forever. A row with no video raises `BadInputError`."""
        for row in self._rows:
            with error_context(row.origin):
                frames, samples = _open_row(row)
                frame, camera = next(frames)
                start_s = time.monotonic() + self._rest_s
                self._scheduled_audio.put((start_s, samples))
                self._button_interval_s = start_s, start_s + len(samples) / RATE_HZ
                yield from _repeat_frame(frame, camera, start_s)
                for frame, camera in frames:
                    self._button_interval_s = (
                        start_s,
                        max(self._button_interval_s[1], start_s + frame.time_s + 2 * _STILL_PERIOD_S),
                    )
                    yield _wait_for_shot(start_s + frame.time_s, frame, camera)
                yield from _repeat_frame(frame, camera, self._button_interval_s[1] + self._rest_s)
        self._ended.set()
        yield from _repeat_frame(frame, camera, np.inf)

    def sounds(self) -> Generator[Sound]:
        """Yield audio in sync with `shots`, padded with silence, until the last row ends."""
        origin_s, pending = time.monotonic(), np.zeros(0, np.float32)
        for block_index in count():
            time_s = origin_s + block_index * _BLOCK_SIZE / RATE_HZ
            if self._ended.wait(max(time_s + _BLOCK_SIZE / RATE_HZ - time.monotonic(), 0)):
                return
            if not self._scheduled_audio.empty():
                start_s, samples = self._scheduled_audio.get()
                pending = np.pad(samples, (max(round((start_s - time_s) * RATE_HZ), 0), 0))
            block, pending = pending[:_BLOCK_SIZE], pending[_BLOCK_SIZE:]
            yield Sound(time_s, np.pad(block, (0, _BLOCK_SIZE - len(block))), RATE_HZ)


def _open_row(row: Row) -> tuple[Iterator[tuple[Frame, Camera]], Floats]:
    files = FileAttachments()
    visual_input, audio = build_row_visual_input(row, files), build_row_audio(row, files)
    if not visual_input or visual_input.HasField("tracks"):
        raise BadInputError("there is no video or image to replay")
    samples = (
        read_audio(files.get_source(audio.file), span_from_proto(audio.span))
        if audio
        else np.zeros(0, np.float32)
    )
    if visual_input.HasField("still"):
        return iter([read_still(visual_input.still, files)[:2]]), samples
    return iter_frames(visual_input.recording, files), samples


def _repeat_frame(frame: Frame, camera: Camera, until_s: float) -> Iterator[Shot]:
    time_s = time.monotonic()
    while (time_s := time_s + _STILL_PERIOD_S) < until_s:
        yield _wait_for_shot(time_s, frame, camera)


def _wait_for_shot(time_s: float, frame: Frame, camera: Camera) -> Shot:
    time.sleep(max(time_s - time.monotonic(), 0))
    return Shot(time_s, frame.rgb, frame.depth_m, None if frame.depth_m is None else camera)
