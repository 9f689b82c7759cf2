"""Frames at the service's working resolution, with depth as an organized point cloud."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Ints, Pixels
from showsay.errors import BadInputError
from showsay.scene import Camera, Frame

# Consumer depth cameras resolve little more than this, and constants in pixels then suit any camera.
WORKING_PIXEL_COUNT = 320 * 240


@dataclass(frozen=True, eq=False)
class PointCloud:
    """A subsampled frame. A frame without depth has a `depth_m` of zeros."""

    camera: Camera  # of the subsampled image
    rgb: Pixels  # (H, W, 3)
    depth_m: Floats  # (H, W), 0 where there is no reading

    @cached_property
    def valid(self) -> Bools:
        return self.depth_m > 0

    @property
    def points_m(self) -> Floats:
        """(3, H, W) points in the camera's frame."""
        return get_camera_rays(self.camera) * self.depth_m


def build_point_cloud(frame: Frame, camera: Camera) -> PointCloud:
    """Subsample a frame by the integer stride that brings it nearest to the working resolution.

    Raises:
        BadInputError: The sizes of color, depth and camera disagree.
    """
    height, width = frame.rgb.shape[:2]
    stride = max(1, round(np.sqrt(height * width / WORKING_PIXEL_COUNT)))
    stride = min(stride, height, width)
    size = width // stride, height // stride
    rgb = np.asarray(cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    if frame.depth_m is None:
        return PointCloud(camera.resize(*size), rgb, np.zeros(rgb.shape[:2], np.float32))
    _validate_sizes(frame.depth_m, frame.rgb, camera)
    depth_m = cv2.resize(np.asarray(frame.depth_m, np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return PointCloud(camera.resize(*size), rgb, np.where(np.isfinite(depth_m), depth_m, np.float32(0)))


def _validate_sizes(depth_m: Floats, rgb: Pixels, camera: Camera) -> None:
    height, width = rgb.shape[:2]
    if depth_m.shape != (height, width):
        depth_size = "x".join(map(str, depth_m.shape[::-1]))
        raise BadInputError(f"Depth is {depth_size} but color is {width}x{height}. Register depth to color.")
    if (camera.width, camera.height) != (width, height):
        raise BadInputError(
            f"The camera is {camera.width}x{camera.height} but the image is {width}x{height}. "
            "Give the intrinsics of this recording."
        )


@lru_cache(maxsize=8)
def get_camera_rays(camera: Camera) -> Floats:
    """Return the (3, H, W) point that each pixel sees at a depth of 1."""
    rows, columns = np.indices((camera.height, camera.width))
    x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    rays = np.array([x, y, np.ones_like(x)], np.float32)
    rays.flags.writeable = False
    return rays


def project_points(points_m: Floats, camera: Camera) -> tuple[Ints, Ints]:
    """Return the rows and columns of (3, ...) camera-frame points, clamped to the image."""
    x, y, z = points_m
    inverse_depth = 1 / np.maximum(z, 0.01)
    columns = (x * inverse_depth * camera.fx + camera.cx + 0.5).clip(0, camera.width - 1)
    rows = (y * inverse_depth * camera.fy + camera.cy + 0.5).clip(0, camera.height - 1)
    return rows.astype(np.intp), columns.astype(np.intp)


def estimate_depth_noise(depth_m: Floats) -> Floats:
    """Return the standard deviation of a structured-light reading, after Nguyen et al. (2012)."""
    return 0.001 + 0.0016 * depth_m * depth_m
