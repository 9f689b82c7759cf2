"""Background capture of video and audio into ring buffers."""

import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from io import BytesIO
from math import inf
from queue import Empty, Full, Queue, SimpleQueue
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from showsay.algorithms.change_detection import (
    compute_block_means,
    compute_change_mask,
    has_significant_change,
)
from showsay.arrays import Floats
from showsay.edge.devices import Button, Shot, Sound
from showsay.edge.devices.factory import Devices
from showsay.errors import BadInputError, ShowsayError
from showsay.rpc import converters
from showsay.scene import Camera
from showsay.v1.live_pb2 import LiveFrame

MAX_TAKE_DURATION_S = 30
_BUFFER_DURATION_S = MAX_TAKE_DURATION_S + 5


@dataclass(frozen=True)
class CaptureConfig:
    """Frame compression and change detection."""

    camera_timeout_s: float = 10  # a camera may be slow to start
    jpeg_quality: int = 90
    change_period_s: float = 0.19  # the minimum time between compared frames
    max_change_gap_s: float = 1.0  # closer changes are merged into one interval


CONFIG = CaptureConfig()


class Interval(NamedTuple):
    """A span of `time.monotonic()`. The default precedes all times, and means "never"."""

    start_s: float = -inf
    end_s: float = -inf


@dataclass(frozen=True, eq=False)
class Take:
    """The audio and the frames of one time interval."""

    start_s: float
    samples: Floats
    rate_hz: int
    frames: list[LiveFrame]


class Capture:
    """A context manager that reads `devices` in threads, and samples `button` with each audio block.

    Frames are dropped if compression falls behind. Audio is never dropped.
    """

    def __init__(self, devices: Devices, button: Button | None = None) -> None:
        self._devices, self._button = devices, button
        self._shots: Queue[Shot] = Queue(10)
        self._pending_sounds: SimpleQueue[tuple[Sound, bool] | None] = SimpleQueue()
        self._sounds: deque[Sound] = deque()
        self._frames: deque[LiveFrame] = deque()
        self._frame_available, self._closed = threading.Condition(), threading.Event()
        self._failure: Exception | None = None
        self._last_shot_s = time.monotonic()
        self.last_change = Interval()  # when the image last changed
        tasks = self._read_video, self._compress_frames, self._read_audio
        self._threads = [threading.Thread(target=self._run_task, args=[task], daemon=True) for task in tasks]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join(1)

    def iter_sounds(self) -> Iterator[tuple[Sound, bool]]:
        """Buffer and yield each audio block, with whether the button was down. Raises device errors."""
        while True:
            self.raise_if_failed()
            with suppress(Empty):
                if not (block := self._pending_sounds.get(timeout=0.1)):
                    self.raise_if_failed()
                    return
                sound, _ = block
                self._sounds.append(sound)
                while self._sounds[0].time_s < sound.time_s - _BUFFER_DURATION_S:
                    self._sounds.popleft()
                yield block

    def raise_if_failed(self) -> None:
        """Raise a capture thread's error, or `ShowsayError` if the camera has timed out."""
        if self._failure:
            raise self._failure
        if time.monotonic() > self._last_shot_s + CONFIG.camera_timeout_s:
            raise ShowsayError(f"The camera has sent nothing for {CONFIG.camera_timeout_s} s.")

    def wait_for_frame(self, time_s: float, timeout_s: float) -> LiveFrame | None:
        """Return the newest frame once it is later than `time_s`, or None after `timeout_s`."""
        with self._frame_available:
            is_available = self._frame_available.wait_for(
                lambda: self._frames and self._frames[-1].time_s > time_s, timeout_s
            )
            return self._frames[-1] if is_available else None

    def extract_take(self, start_s: float, end_s: float) -> Take:
        """Return the buffered data from `start_s` to `end_s`, with audio that `iter_sounds` has yielded."""
        sounds = [sound for sound in self._sounds if sound.end_s > start_s and sound.time_s < end_s]
        start_s = sounds[0].time_s
        with self._frame_available:
            frames = [frame for frame in self._frames if start_s <= frame.time_s <= end_s]
        return Take(start_s, np.concatenate([sound.samples for sound in sounds]), sounds[0].rate_hz, frames)

    def _run_task(self, task: Callable[[], None]) -> None:
        try:
            task()
        except Exception as error:
            self._failure = error

    def _read_audio(self) -> None:
        if not self._devices.microphone:
            return
        with closing(self._devices.microphone.sounds()) as sounds:
            for sound in sounds:
                if sound.samples.ndim != 1 or sound.samples.dtype.kind != "f" or not len(sound.samples):
                    raise BadInputError(
                        f"A microphone must yield non-empty (T,) float blocks, not {sound.samples.dtype} of"
                        f" shape {sound.samples.shape}."
                    )
                self._pending_sounds.put((sound, bool(self._button and self._button.is_down())))
                if self._closed.is_set():
                    break
        self._pending_sounds.put(None)

    def _read_video(self) -> None:
        with closing(self._devices.video.shots()) as shots:
            for shot in shots:
                self._last_shot_s = time.monotonic()
                with suppress(Full):
                    self._shots.put_nowait(shot)
                if self._closed.is_set():
                    return
        raise ShowsayError("The camera has stopped sending.")

    def _compress_frames(self) -> None:
        previous_means, previous_s = None, -inf
        while not self._closed.is_set():
            try:
                frame = compress_frame(self._shots.get(timeout=0.1), self._devices.intrinsics)
            except Empty:
                continue
            if self._frames and frame.time_s <= self._frames[-1].time_s:
                continue
            with self._frame_available:
                self._frames.append(frame)
                while self._frames[0].time_s < frame.time_s - _BUFFER_DURATION_S:
                    self._frames.popleft()
                self._frame_available.notify_all()
            if frame.time_s > previous_s + CONFIG.change_period_s:
                block_means = compute_block_means(frame.colour_jpeg)
                if (
                    previous_means is not None
                    and previous_means.shape == block_means.shape
                    and has_significant_change(compute_change_mask(previous_means, block_means))
                ):
                    is_continuation = previous_s - self.last_change.end_s < CONFIG.max_change_gap_s
                    start_s = self.last_change.start_s if is_continuation else previous_s
                    self.last_change = Interval(start_s, frame.time_s)
                previous_means, previous_s = block_means, frame.time_s


def compress_frame(shot: Shot, intrinsics: Camera | None = None) -> LiveFrame:
    """Encode color as JPEG and depth as lossless PNG.

    Args:
        shot: The frame. Depth in meters is rounded to the camera's unit.
        intrinsics: Overrides `shot.camera`.

    Raises:
        BadInputError: The arrays have the wrong type or shape, or depth lacks intrinsics.
    """
    if shot.rgb.dtype != np.uint8 or shot.rgb.shape[2:] != (3,):
        raise BadInputError(
            f"A camera must yield colour as (H, W, 3) RGB of uint8, not {shot.rgb.dtype} of shape"
            f" {shot.rgb.shape}."
        )
    height, width = shot.rgb.shape[:2]
    camera = intrinsics or shot.camera or replace(Camera.from_kinect_width(width), height=height)
    if (camera.width, camera.height) != (width, height):
        raise BadInputError(
            f"The frames are {width} x {height}, but the intrinsics {camera.width} x {camera.height}."
        )
    Image.fromarray(shot.rgb).save(color := BytesIO(), "JPEG", quality=CONFIG.jpeg_quality)
    depth = BytesIO()
    if (depth_units := shot.depth) is not None:
        if not (intrinsics or shot.camera) or depth_units.shape != (height, width):
            raise BadInputError(
                "A camera with depth must give its intrinsics, and depth registered to colour."
            )
        if depth_units.dtype.kind == "f":
            depth_units = np.rint(np.nan_to_num(depth_units, posinf=0, neginf=0) / camera.depth_unit_m)
            depth_units[(depth_units < 0) | (depth_units >= 2**16)] = 0
        Image.fromarray(depth_units.astype("<u2")).save(
            depth, "PNG", compress_level=1, compress_type=zlib.Z_RLE
        )
    return LiveFrame(
        time_s=shot.time_s,
        colour_jpeg=color.getvalue(),
        depth_png=depth.getvalue(),
        camera=converters.camera_to_proto(camera),
    )
