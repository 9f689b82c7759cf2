"""The position and size of a whole object, estimated from the side of it that the camera sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from showsay.arrays import Bools, Floats
from showsay.scene import Footprint, Opening
from showsay_vision.geometry.point_cloud import get_camera_rays
from showsay_vision.geometry.surface_patches import Surface
from showsay_vision.geometry.top_surface import judge_top_flatness
from showsay_vision.masks import count_pixels, get_interior


@dataclass(frozen=True)
class ShapeConfig:
    min_height_m: float = 0.004  # given to an object that depth cannot tell from the table
    min_valid_fraction: float = 0.3  # of a mask; below it the object is glass, black or mirrored
    max_seat_gap_m: float = 0.04  # between an object's lowest visible point and the top of its support
    min_opening_depth_m: float = 0.02
    min_opening_diameter_m: float = 0.03
    wall_thickness_m: float = 0.004
    min_rim_coverage: float = 0.7  # of the directions around the center


CONFIG = ShapeConfig()
_RIM_SECTOR_COUNT = 12


@dataclass(frozen=True, eq=False)
class ObjectShape:
    """In the table's frame."""

    center_m: Floats  # (3,)
    diameter_m: float  # of the smallest circle around the footprint
    height_m: float
    footprint: Footprint
    opening: Opening | None
    has_flat_top: bool | None = None  # None for a container, or if too little of the top is seen

    @property
    def top_m(self) -> float:
        return float(self.center_m[2] + self.height_m / 2)

    def compute_outside_distance(self, point_m: Floats) -> float:
        """Return how far a point lies outside the footprint, seen from above; negative inside it."""
        footprint = self.footprint
        offset_m = complex(*(point_m - self.center_m)[:2]) * np.exp(-1j * footprint.yaw_rad)
        along_m, across_m = abs(offset_m.real), abs(offset_m.imag)
        return float(max(along_m - footprint.length_m / 2, across_m - footprint.width_m / 2))


def measure_shapes(masks: Sequence[Bools], surface: Surface) -> list[ObjectShape]:
    """Measure the objects of one frame, each of which stands on the table or on another of them."""
    point_sets = [_extract_points(mask, surface) for mask in masks]
    bottoms_m = [float(np.percentile(points_m[2], 2)) for points_m, _ in point_sets]
    shapes: dict[int, ObjectShape] = {}
    for index in np.argsort(bottoms_m).tolist():
        points_m, normals = point_sets[index]
        bottom_m, center_m = bottoms_m[index], np.median(points_m, axis=1)
        seats_m = [
            shape.top_m
            for shape in shapes.values()
            if shape.opening is None
            and shape.compute_outside_distance(center_m) < 0
            and abs(bottom_m - shape.top_m) < CONFIG.max_seat_gap_m
            and shape.top_m < center_m[2]
        ]
        # With nothing seen under it, it stands on the table and something nearer occludes its base.
        shapes[index] = _fit_shape(points_m, normals, max(seats_m, default=0.0))
    return [shapes[index] for index in range(len(masks))]


def fit_footprint(outline_m: Floats) -> tuple[tuple[float, float], Footprint]:
    """Return the center and the sides of the smallest rectangle around (N, 2) points."""
    (x_m, y_m), (first_m, second_m), angle_deg = cv2.minAreaRect(np.ascontiguousarray(outline_m, np.float32))
    yaw_rad = np.radians(angle_deg if first_m >= second_m else angle_deg + 90)
    footprint = Footprint(
        max(first_m, second_m), min(first_m, second_m), float((yaw_rad + np.pi / 2) % np.pi - np.pi / 2)
    )
    return (x_m, y_m), footprint


def _extract_points(mask: Bools, surface: Surface) -> tuple[Floats, Floats]:
    """Return the object's (3, N) points and normals, without the background that its mask's edge covers."""
    depth_m, valid = surface.cloud.depth_m, surface.cloud.valid
    core = get_interior(mask) & valid
    if count_pixels(mask & valid) < max(CONFIG.min_valid_fraction * count_pixels(mask), 3) or not core.any():
        return _project_silhouette(mask, surface)
    # Flying pixels belong to no patch, and the table seen past the object's edge is not raised.
    selected = (core & surface.raised) | (mask & (surface.labels > 0)) | (get_interior(mask, 3) & core)
    near_m, far_m = np.percentile(depth_m[core], [10, 90], method="nearest")
    margin_m = 0.5 * (far_m - near_m) + 0.02
    selected &= (depth_m > near_m - margin_m) & (depth_m < far_m + margin_m)
    selected = selected if selected.any() else core
    return surface.points_m[:, selected], surface.normals[:, selected]


def _project_silhouette(mask: Bools, surface: Surface) -> tuple[Floats, Floats]:
    """Without depth, cover the table that the mask hides, to the height of its narrower side."""
    rays = get_camera_rays(surface.cloud.camera)[:, mask]
    points_m = surface.table.transform_from_camera(rays * surface.table.intersect_rays(rays).clip(max=3))
    points_m[2] = np.linspace(0, min(cv2.minAreaRect(np.ascontiguousarray(points_m[:2].T))[1]), rays.shape[1])
    return points_m, np.zeros_like(points_m)


def _fit_shape(points_m: Floats, normals: Floats, base_m: float) -> ObjectShape:
    top_m = max(float(np.percentile(points_m[2], 99)), base_m + CONFIG.min_height_m)
    opening = _find_opening(points_m, base_m, top_m)
    outline_m = _trim_outliers(points_m[:2].T)
    if opening is None:
        outline_m = _complete_hidden_side(outline_m, normals, top_m - base_m)
    (x_m, y_m), footprint = fit_footprint(outline_m)
    radius_m = cv2.minEnclosingCircle(np.ascontiguousarray(outline_m, np.float32))[1]
    center_m = np.array([x_m, y_m, (base_m + top_m) / 2])
    has_flat_top = None if opening else judge_top_flatness(points_m, normals, center_m, footprint, top_m)
    return ObjectShape(center_m, 2 * radius_m, top_m - base_m, footprint, opening, has_flat_top)


def _trim_outliers(points_m: Floats) -> Floats:
    """Clamp (N, 2) points to the central 99 % along each axis."""
    low_m, high_m = np.percentile(points_m, [0.5, 99.5], axis=0)
    return np.asarray(points_m.clip(low_m, high_m))


def _complete_hidden_side(outline_m: Floats, normals: Floats, height_m: float) -> Floats:
    """Mirror a rounded object's (N, 2) visible points, assuming it is as deep as it is wide or high."""
    sample = normals[:, :: 1 + normals.shape[1] // 200]
    if (sample.T @ sample > 0.975).mean(axis=1).max() > 0.4:  # a planar face says nothing about depth
        return outline_m
    away = outline_m.mean(axis=0)  # the camera is above the origin
    away /= np.hypot(*away) + 1e-9
    along_m, across_m = np.array([away, (-away[1], away[0])]) @ outline_m.T
    missing_m = min(np.ptp(across_m), height_m) - np.ptp(along_m)
    if missing_m <= 0:
        return outline_m
    mirror_offsets_m = along_m.min() + along_m.max() + missing_m - 2 * along_m
    return np.vstack([outline_m, outline_m + mirror_offsets_m[:, None] * away])


def _find_opening(points_m: Floats, base_m: float, top_m: float) -> Opening | None:
    """A container has a rim all around an empty center, and shows a surface lower down inside the rim."""
    height_m = top_m - base_m
    in_rim = points_m[2] > top_m - max(0.25 * height_m, 0.008)
    if height_m < CONFIG.min_opening_depth_m or count_pixels(in_rim) < _RIM_SECTOR_COUNT:
        return None
    rim_m = np.ascontiguousarray(points_m[:2, in_rim].T, np.float32)
    center_m, sides_m, angle_deg = cv2.minAreaRect(rim_m)
    diameter_m = min(sides_m) - 2 * CONFIG.wall_thickness_m
    if diameter_m < CONFIG.min_opening_diameter_m:
        return None
    offsets_m = (points_m[0] - center_m[0] + 1j * (points_m[1] - center_m[1])) * np.exp(
        -1j * np.radians(angle_deg)
    )
    offsets = 2 * (offsets_m.real / sides_m[0] + 1j * offsets_m.imag / sides_m[1])  # the rim is near 1
    sectors = (np.angle(offsets[in_rim]) + np.pi) * (_RIM_SECTOR_COUNT / (2 * np.pi + 1e-6))
    is_enclosed = len(np.unique(sectors.astype(int))) >= CONFIG.min_rim_coverage * _RIM_SECTOR_COUNT
    is_hollow = np.mean(np.abs(offsets[in_rim]) < 0.5) < 0.06
    if not (is_enclosed and is_hollow):
        return None
    floor_heights_m = points_m[2, np.abs(offsets) < 0.5]
    floor_m = base_m + CONFIG.wall_thickness_m
    if len(floor_heights_m) > 8:
        floor_m = max(floor_m, float(np.percentile(floor_heights_m, 20)))
    return Opening(diameter_m, top_m - floor_m) if top_m - floor_m >= CONFIG.min_opening_depth_m else None
