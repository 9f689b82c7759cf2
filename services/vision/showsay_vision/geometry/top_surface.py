"""Whether an object's top is flat enough to stand another object on."""

from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay.scene import Footprint


@dataclass(frozen=True)
class TopSurfaceConfig:
    """Tuned on the simulator's props with a Kinect's noise, and checked on OSD."""

    inner_fraction: float = 0.75  # of the footprint's sides, which leaves out the edges and the side faces
    min_point_count: int = 12
    min_height_m: float = 0.02  # depth noise hides the shape of a lower object
    height_tolerance_m: float = 0.004  # of a point from the top's level
    min_level_fraction: float = 0.7  # of the inner points
    min_normal_z: float = 0.96  # the median, over the inner points


CONFIG = TopSurfaceConfig()


def judge_top_flatness(
    points_m: Floats, normals: Floats, center_m: Floats, footprint: Footprint, top_m: float
) -> bool | None:
    """Return whether the surface over the middle of `footprint` is level, or None if depth cannot tell.

    Args:
        points_m: (3, N) visible points of the object, in the table's frame.
        normals: (3, N) their unit normals, or zeros for an object that has no depth.
        center_m: (3,) the object's center.
        footprint: Its rectangle around `center_m`.
        top_m: The height of its highest point.
    """
    if not normals.any() or 2 * (top_m - center_m[2]) < CONFIG.min_height_m or not footprint.width_m:
        return None
    offsets_m = (points_m[0] - center_m[0] + 1j * (points_m[1] - center_m[1])) * np.exp(
        -1j * footprint.yaw_rad
    )
    radii = 2 * np.hypot(offsets_m.real / footprint.length_m, offsets_m.imag / footprint.width_m)
    is_inner = (radii < CONFIG.inner_fraction) & (points_m[2] > center_m[2])
    if is_inner.sum() < CONFIG.min_point_count:
        return None
    heights_m = points_m[2, is_inner]
    level_fraction = np.mean(np.abs(heights_m - np.median(heights_m)) < CONFIG.height_tolerance_m)
    normal_z = np.median(normals[2, is_inner])
    return bool(level_fraction > CONFIG.min_level_fraction and normal_z > CONFIG.min_normal_z)
