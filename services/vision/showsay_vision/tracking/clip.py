"""A recording in memory: aligned frames at the working resolution, and the table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from showsay.arrays import Bools, Floats, Ints, Pixels
from showsay.errors import BadInputError
from showsay.scene import Camera, Frame
from showsay_vision.geometry.point_cloud import PointCloud, build_point_cloud
from showsay_vision.geometry.table_plane import NoTableError, Table, find_table
from showsay_vision.masks import count_pixels
from showsay_vision.tracking.change_detection import CHANGE_LEVEL, compute_level_difference
from showsay_vision.tracking.stabilization import Stabilizer


@dataclass(frozen=True)
class ClipConfig:
    max_frame_count: int = 600  # about 350 MB; a longer clip loses every other frame
    blank_level: float = 3  # a camera that is starting up gives frames with a lower standard deviation
    max_changed_fraction: float = 0.6  # of the image; no arm keeps this much of it changed
    refused_changed_fraction: float = 0.8  # without depth; above what any release has accepted and stored
    max_depth_shift_fraction: float = 0.05  # of the image's width; beyond it the table's pose is stale
    busy_fraction: float = 0.15  # of the pixels that change between frames when the arm moves briskly
    min_busy_count: int = 20


CONFIG = ClipConfig()


@dataclass(frozen=True, eq=False)
class Clip:
    times_s: Floats  # (T,)
    frames: list[PointCloud]
    table: Table | None  # None without depth
    first_rgb: Pixels  # at full resolution
    truncation_reason: str = ""  # why only the first frame was kept

    @cached_property
    def changed_counts(self) -> Ints:
        """(T,) the number of pixels in which each frame differs from the previous one."""
        return np.array([0, *(_count_changed(*pair) for pair in pairwise(self.frames))])

    @cached_property
    def is_busy(self) -> Bools:
        """(T,) whether each frame differs substantially from the previous one."""
        brisk_count = float(np.percentile(self.changed_counts, 80))
        return self.changed_counts > max(CONFIG.busy_fraction * brisk_count, CONFIG.min_busy_count)


def load_clip(frames: Iterable[Frame], camera: Camera) -> Clip:
    """Read a recording from its first usable frame. Frames that are not later than the last are skipped.

    Raises:
        BadInputError: No frame is usable, the frames are inconsistent, or a camera without depth moves.
    """
    remaining = iter(frames)
    first, reference, table = _find_first_usable(remaining, camera)
    stabilizer, stride, max_shift_fraction = Stabilizer(reference), 1, 0.0
    times_s, clouds = [first.time_s], [reference]
    for index, frame in enumerate(remaining, 1):
        if frame.rgb.shape != first.rgb.shape or (frame.depth_m is None) != (first.depth_m is None):
            raise BadInputError(
                f"The frame at {frame.time_s:.1f} s differs from the first in size or in having depth."
            )
        if index % stride or frame.time_s <= times_s[-1]:
            continue
        cloud = stabilizer.align_frame(build_point_cloud(frame, camera))
        max_shift_fraction = max(max_shift_fraction, stabilizer.shift_px / reference.camera.width)
        clouds.append(cloud)
        times_s.append(frame.time_s)
        if len(clouds) > CONFIG.max_frame_count:
            times_s, clouds, stride = times_s[::2], clouds[::2], 2 * stride
    changed_fraction = (
        np.median([_count_changed(cloud, reference) for cloud in clouds]) / reference.valid.size
    )
    if changed_fraction > CONFIG.max_changed_fraction:
        cause = f"{changed_fraction:.0%} of a typical frame differs from the first"
    elif table and max_shift_fraction > CONFIG.max_depth_shift_fraction:
        cause = f"the image shifts by {max_shift_fraction:.0%} of its width"
    else:
        return Clip(np.array(times_s), clouds, table, first.rgb)
    message = f"The camera moves too much: {cause}. Fix it in place."
    if table is None and changed_fraction > CONFIG.refused_changed_fraction:
        raise BadInputError(message)
    # The first frame still shows the scene, and a store may already hold such a recording.
    return Clip(np.array(times_s[:1]), clouds[:1], table, first.rgb, message)


def _find_first_usable(frames: Iterator[Frame], camera: Camera) -> tuple[Frame, PointCloud, Table | None]:
    error = BadInputError("The recording has no frames.")
    for frame in frames:
        if frame.depth_m is None and frame.rgb[::8, ::8].std(axis=(0, 1)).max() < CONFIG.blank_level:
            error = BadInputError("The image is blank. Uncover the camera, and light the table.")
            continue
        cloud = build_point_cloud(frame, camera)
        try:
            return frame, cloud, None if frame.depth_m is None else find_table(cloud)
        except NoTableError as table_error:
            error = table_error
    raise error


def _count_changed(first: PointCloud, second: PointCloud) -> int:
    return int(count_pixels(compute_level_difference(first.rgb, second.rgb) > 1.3 * CHANGE_LEVEL))
