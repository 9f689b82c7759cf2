"""A live camera's recent frames, and when its objects were last manipulated."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from math import inf, isfinite

import numpy as np
from PIL import Image

from showsay.algorithms.change_detection import (
    compute_block_means,
    compute_change_mask,
    dilate_blocks,
    downsample_mask,
    has_significant_change,
)
from showsay.arrays import Bools, Floats
from showsay.domain.time_span import Span
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.scene import Camera
from showsay.v1.episode_pb2 import File, Footage, Recording, Sight
from showsay_ptmove.live.config import CONFIG

_MAX_FRAME_PIXELS = 1920 * 1080
_MAX_FRAME_BYTES = 8 * 2**20
_MAX_ASPECT_RATIO = 4


@dataclass(frozen=True, eq=False)
class LiveFrame:
    """One compressed frame."""

    time_s: float  # on the sender's clock
    color_jpeg: bytes
    depth_png: bytes  # empty if the camera has no depth
    camera: Camera


class FrameBuffer:
    """Times are on the sender's clock. Hold `condition` to read, and wait on it for the next frame."""

    def __init__(self, source_id: str) -> None:
        self.source_id = source_id
        self.condition = threading.Condition()
        self.frames: deque[LiveFrame] = deque(maxlen=CONFIG.buffered_frame_count)
        self.block_means: Floats = np.zeros((0, 0, 3))  # of the last frame
        self.last_change_s = -inf  # over the table
        self.last_manipulation: Span | None = None
        self.is_closed = False
        self._object_blocks: Bools | None = None
        self._table_blocks: Bools | None = None
        self._hand_blocks: Bools | None = None  # where the last manipulation last changed the image
        self._last_arrival_s = time.monotonic()

    @property
    def is_streaming(self) -> bool:
        """Whether frames are still arriving."""
        return not self.is_closed and time.monotonic() - self._last_arrival_s < CONFIG.disconnect_timeout_s

    def close(self) -> None:
        with self.condition:
            self.is_closed = True
            self.condition.notify_all()

    def add_frame(self, frame: LiveFrame) -> None:
        """Buffer `frame`, unless it follows the last too closely. An invalid one raises `BadInputError`."""
        previous = self.frames[-1] if self.frames else None
        is_consistent = previous is None or (
            frame.time_s >= previous.time_s and frame.camera == previous.camera
        )
        if not (isfinite(frame.time_s) and is_consistent):
            raise BadInputError(
                f"The live frame at {frame.time_s:g} s needs a finite, increasing time and the same"
                " intrinsics as the previous one."
            )
        self._last_arrival_s = time.monotonic()
        if previous and frame.time_s < previous.time_s + CONFIG.min_frame_interval_s:
            return
        block_means = _decode_block_means(frame)
        with self.condition:
            if previous:
                self._update_manipulation(
                    compute_change_mask(self.block_means, block_means), previous.time_s, frame.time_s
                )
            self.frames.append(frame)
            self.block_means = block_means
            self.condition.notify_all()

    def set_masks(self, object_mask: Bools, table_mask: Bools) -> None:
        """Record where the objects and the table are, from full-size (H, W) masks."""
        self._object_blocks = dilate_blocks(downsample_mask(object_mask, self.block_means.shape), 1)
        self._table_blocks = dilate_blocks(downsample_mask(table_mask, self.block_means.shape), 1)

    def find_table_changes(self, earlier_block_means: Floats) -> Bools:
        """Return the blocks of the table that have changed since then. People beyond it do not count."""
        change_mask = compute_change_mask(earlier_block_means, self.block_means)
        return change_mask if self._table_blocks is None else change_mask & self._table_blocks

    def overlaps_objects(self, change_mask: Bools) -> bool:
        """Return whether a significant part of `change_mask` lies on the objects."""
        return self._object_blocks is not None and has_significant_change(change_mask & self._object_blocks)

    def was_manipulated_within(self, duration_s: float) -> bool:
        """Return whether a manipulation ended less than `duration_s` before the last frame."""
        manipulation = self.last_manipulation
        return manipulation is not None and self.frames[-1].time_s - manipulation.end_s < duration_s

    def _update_manipulation(self, change_mask: Bools, previous_s: float, current_s: float) -> None:
        """A manipulation starts at an object and follows the hand, so background motion is ignored."""
        if not has_significant_change(change_mask):
            return
        if self._table_blocks is None or has_significant_change(change_mask & self._table_blocks):
            self.last_change_s = current_s
        region = np.zeros_like(change_mask) if self._object_blocks is None else self._object_blocks
        start_s = previous_s
        ongoing = self.last_manipulation
        if (
            ongoing
            and self._hand_blocks is not None
            and previous_s - ongoing.end_s < CONFIG.max_manipulation_gap_s
        ):
            region = region | dilate_blocks(self._hand_blocks, CONFIG.max_hand_step_blocks)
            start_s = ongoing.start_s
        hand_blocks = change_mask & region
        if has_significant_change(hand_blocks):
            self._hand_blocks = hand_blocks
            self.last_manipulation = Span(start_s, current_s)


def build_visual_input(frames: Sequence[LiveFrame]) -> Sight:
    """Return `frames`, of which there is at least one, as a recording that starts at time 0."""
    times_s = [frame.time_s - frames[0].time_s for frame in frames]

    def build_footage(images: list[bytes]) -> Footage | None:
        files = [File(name="the live camera/frame", content=image) for image in images]
        return Footage(frames=files, times_s=times_s) if all(images) else None

    recording = Recording(
        colour=build_footage([frame.color_jpeg for frame in frames]),
        depth=build_footage([frame.depth_png for frame in frames]),
        camera=converters.camera_to_proto(frames[0].camera),
    )
    return Sight(recording=recording)


def _decode_block_means(frame: LiveFrame) -> Floats:
    width, height = frame.camera.width, frame.camera.height
    byte_count = len(frame.color_jpeg) + len(frame.depth_png)
    is_too_elongated = max(width, height) > _MAX_ASPECT_RATIO * min(width, height)
    if width * height > _MAX_FRAME_PIXELS or is_too_elongated or byte_count > _MAX_FRAME_BYTES:
        raise BadInputError(
            f"A live frame has {width} x {height} pixels and {byte_count:,} bytes. The limits are 1920 x 1080"
            f" pixels, an aspect ratio of {_MAX_ASPECT_RATIO} and {_MAX_FRAME_BYTES // 2**20} MiB."
        )
    try:
        if Image.open(BytesIO(frame.color_jpeg), formats=["JPEG"]).size != (width, height):
            raise BadInputError(f"A live frame must be of its camera's size, {width} x {height}.")
        return compute_block_means(frame.color_jpeg)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadInputError("A live frame's colour must be a JPEG.") from error
