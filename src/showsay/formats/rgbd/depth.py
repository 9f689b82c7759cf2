"""Converts raw depth to meters, and registers it to the color camera."""

from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay.scene import Camera, DepthCamera

_NO_DISPARITY = 2047  # in libfreenect's 11-bit format
_MAX_DISPARITY = 1100  # of a valid reading in that format


@dataclass(frozen=True)
class DepthConfig:
    """Heuristic values; no tuning data is recorded for them."""

    min_depth_m: float = 0.05  # a table scene has readings in this range
    max_depth_m: float = 15
    min_no_disparity_fraction: float = 0.01  # of the readings, for an image to be raw disparity
    max_splat_px: int = 8  # the color pixels that one depth pixel may cover, along each axis
    splat_half_size: float = 0.6  # in depth pixels; over 0.5, or slanted surfaces would have cracks


CONFIG = DepthConfig()


def convert_depth_to_meters(depth: NDArray[Any], unit_m: float) -> Floats:
    """Return (H, W) float32 meters, with 0 where there is no reading.

    Args:
        depth: Integers in `unit_m`. Floats are meters, unless all are too large for that.
        unit_m: The camera's depth unit.

    Raises:
        BadInputError: `depth` is raw disparity, or has no reading at a plausible distance.
    """
    values = depth.astype(np.float32)
    if depth.dtype.kind != "u":
        values[~((values > 0) & (values < np.inf))] = 0
    subsample = values[::8, ::8]
    readings = subsample[subsample > 0]
    if not len(readings):
        return values
    if (
        depth.dtype.kind != "f"
        and readings.max() == _NO_DISPARITY
        and np.all(readings[readings > _MAX_DISPARITY] == _NO_DISPARITY)
        and np.mean(readings == _NO_DISPARITY) > CONFIG.min_no_disparity_fraction
    ):
        raise BadInputError("contains a Kinect's raw disparity, not distances. Record DEPTH_REGISTERED")
    scale = np.float32(1 if depth.dtype.kind == "f" and readings.min() <= CONFIG.max_depth_m else unit_m)
    if readings.min() * scale > CONFIG.max_depth_m or readings.max() * scale < CONFIG.min_depth_m:
        raise BadInputError(
            f"has no depth reading from {CONFIG.min_depth_m} to {CONFIG.max_depth_m} m. Check depth_unit_m"
        )
    values *= scale
    return values


def register_depth(depth_m: Floats, source: DepthCamera, color_camera: Camera) -> Floats:
    """Reproject `depth_m` from the `source` camera into `color_camera`. The nearer of two surfaces wins."""
    rows, columns = np.nonzero(depth_m)
    depth_camera = source.camera
    rays = np.stack(
        [
            (columns - depth_camera.cx) / depth_camera.fx,
            (rows - depth_camera.cy) / depth_camera.fy,
            np.ones(len(rows)),
        ]
    )
    points_m = source.to_colour[:3, :3] @ (rays * depth_m[rows, columns]) + source.to_colour[:3, 3:]
    x, y, z = points_m[:, points_m[2] > CONFIG.min_depth_m].astype(np.float32)
    half_sizes_px = [
        min(ratio, CONFIG.max_splat_px) * CONFIG.splat_half_size
        for ratio in (color_camera.fx / depth_camera.fx, color_camera.fy / depth_camera.fy)
    ]
    centers_px = x / z * color_camera.fx + color_camera.cx, y / z * color_camera.fy + color_camera.cy
    (lefts, rights), (tops, bottoms) = (
        (np.ceil(center_px - half_size_px).astype(int), center_px + half_size_px)
        for center_px, half_size_px in zip(centers_px, half_sizes_px, strict=True)
    )
    nearest_m = np.full(color_camera.height * color_camera.width, np.inf, np.float32)
    for offset_x, offset_y in product(*(range(ceil(2 * half_size_px)) for half_size_px in half_sizes_px)):
        u, v = lefts + offset_x, tops + offset_y
        is_covered = (
            (u >= 0)
            & (v >= 0)
            & (u <= rights)
            & (v <= bottoms)
            & (u < color_camera.width)
            & (v < color_camera.height)
        )
        np.minimum.at(nearest_m, v[is_covered] * color_camera.width + u[is_covered], z[is_covered])
    return np.nan_to_num(nearest_m, posinf=0).reshape(color_camera.height, color_camera.width)
