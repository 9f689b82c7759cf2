"""Detection of the table among the planes in view."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from showsay.arrays import Bools, Floats
from showsay.errors import BadInputError
from showsay_vision.geometry.point_cloud import PointCloud, estimate_depth_noise
from showsay_vision.masks import dilate_mask, erode_mask, label_components, remove_specks


@dataclass(frozen=True)
class TableConfig:
    grid_column_count: int = 80  # RANSAC runs on a grid this coarse
    ransac_trial_count: int = 48
    max_plane_count: int = 5
    min_inlier_fraction: float = 0.04  # of the valid readings
    min_valid_fraction: float = 0.02  # of the image
    parallel_cosine: float = 0.97
    min_floor_drop_m: float = 0.3  # a level plane this far above another is furniture, not a box
    max_warp_m: float = 0.025  # lens distortion bends a table's depth image by up to this much


CONFIG = TableConfig()


class NoTableError(BadInputError):
    """The depth image shows no level surface."""


@dataclass(frozen=True, eq=False)
class Table:
    """The table's frame has z up from its top, +y away from the camera, and its origin below the camera."""

    to_camera: Floats  # (4, 4) rigid transform
    outline_m: Floats  # (corners, 2), convex and counterclockwise
    warp_m: Floats  # (H, W) apparent height of the bare table at each pixel
    noise_scale: float  # this camera's height noise, relative to `estimate_depth_noise`

    def transform_from_camera(self, points_m: Floats) -> Floats:
        """Express (3, ...) camera-frame points in the table's frame."""
        offsets_m = points_m.reshape(3, -1) - self.to_camera[:3, 3:].astype(np.float32)
        return np.asarray(self.to_camera[:3, :3].T.astype(np.float32) @ offsets_m).reshape(points_m.shape)

    def transform_to_camera(self, points_m: Floats) -> Floats:
        """Express (3, ...) table-frame points in the camera's frame."""
        pose = self.to_camera[:3].astype(np.float32)
        return np.asarray(pose[:, :3] @ points_m.reshape(3, -1) + pose[:, 3:]).reshape(points_m.shape)

    def compute_points(self, cloud: PointCloud) -> Floats:
        """Return the cloud's (3, H, W) points in the table's frame, with the warp removed from z."""
        points_m = self.transform_from_camera(cloud.points_m)
        points_m[2] -= self.warp_m
        return points_m

    def compute_height_tolerance(self, depth_m: Floats) -> Floats:
        """Return the height within which a reading at each depth may be the table itself."""
        return 0.002 + 3 * self.noise_scale * estimate_depth_noise(depth_m)

    def compute_overhang(self, points_m: Floats) -> Floats:
        """Return how far each of (3, ...) points lies outside the outline; negative inside it."""
        normals, offsets_m = self._edges
        distances_m: Floats = normals @ points_m[:2].reshape(2, -1)
        distances_m -= offsets_m
        return np.asarray(distances_m.max(axis=0)).reshape(points_m.shape[1:])

    def intersect_rays(self, rays: Floats) -> Floats:
        """Return the depth at which each of (3, ...) camera rays meets the plane; 100 m above the horizon."""
        up = self.to_camera[:3, 2]
        camera_height_m = -up @ self.to_camera[:3, 3]
        descent = np.maximum(-np.tensordot(up, rays, 1), camera_height_m / 100)
        return np.asarray(camera_height_m / descent, np.float32)

    @cached_property
    def _edges(self) -> tuple[Floats, Floats]:
        edges_m = np.roll(self.outline_m, -1, axis=0) - self.outline_m
        normals = edges_m[:, ::-1] * (1, -1) / (np.linalg.norm(edges_m, axis=1, keepdims=True) + 1e-9)
        offsets_m = (normals * self.outline_m).sum(axis=1, keepdims=True)
        return normals.astype(np.float32), offsets_m.astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Plane:
    normal: Floats  # unit length, toward the camera
    distance_m: float  # from the camera
    inliers: Bools  # over the RANSAC grid
    centroid_m: Floats

    @property
    def inlier_count(self) -> int:
        return int(np.count_nonzero(self.inliers))


def find_table(cloud: PointCloud) -> Table:
    """Find the highest large level plane. The camera may point level or down, but must be roughly upright.

    Raises:
        NoTableError: Depth is mostly missing, or holds no such plane.
    """
    if (valid_fraction := cloud.valid.mean()) < CONFIG.min_valid_fraction:
        raise NoTableError(
            f"The depth image is unusable: only {valid_fraction:.0%} of its pixels have a reading. "
            "Check the camera's range and the depth stream, or leave depth out to use color alone."
        )
    stride = max(1, cloud.camera.width // CONFIG.grid_column_count)
    grid_m = cloud.points_m[:, ::stride, ::stride]
    plane = _select_table_plane(list(_find_planes(grid_m)))
    if plane is None:
        raise NoTableError(
            "No table was found in the depth image. Point the camera down at a table, "
            "and check the depth's unit."
        )
    up = plane.normal
    right = np.array([1.0, 0.0, 0.0]) - up[0] * up
    right /= np.linalg.norm(right)
    to_camera = np.eye(4)
    to_camera[:3, :3] = np.column_stack([right, np.cross(up, right), up])
    to_camera[:3, 3] = -plane.distance_m * up

    heights_m = np.tensordot(up, grid_m, 1) + plane.distance_m
    surface = _grow_surface(plane.inliers, (grid_m[2] > 0) & (np.abs(heights_m) < CONFIG.max_warp_m))
    noise_m = estimate_depth_noise(grid_m[2])
    warp_m, noise_scale = _fit_warp(heights_m, noise_m, surface, plane.inliers)
    hull = cv2.convexHull((grid_m[:, surface].T @ to_camera[:3, :2]).astype(np.float32))
    outline_m = cv2.approxPolyDP(hull, 0.008, closed=True).reshape(-1, 2)
    return Table(to_camera, outline_m, np.asarray(cv2.resize(warp_m, cloud.depth_m.shape[::-1])), noise_scale)


def _grow_surface(inliers: Bools, near_plane: Bools) -> Bools:
    """Add the broad near-plane regions that adjoin the inliers, without the bands along other surfaces."""
    labels = label_components(erode_mask(near_plane, 1))
    adjoining = np.isin(labels, labels[inliers]) & (labels > 0)
    return np.asarray(inliers | (dilate_mask(adjoining, 1) & near_plane))


def _fit_warp(heights_m: Floats, noise_m: Floats, surface: Bools, inliers: Bools) -> tuple[Floats, float]:
    """Fit a quadratic in image coordinates to the table's heights, by iteratively reweighted least squares.

    Returns:
        The quadratic over the grid, and the residuals' standard deviation as a multiple of `noise_m`.
    """
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in heights_m.shape), indexing="ij")
    basis = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    design, targets_m, weights = basis[surface], heights_m[surface], inliers[surface].astype(float)
    for _ in range(5):
        weighted = design.T * weights
        coefficients = np.linalg.solve(weighted @ design + np.eye(6), weighted @ targets_m)
        residuals = (targets_m - design @ coefficients) / noise_m[surface]
        noise_scale = max(1.48 * float(np.median(np.abs(residuals[inliers[surface]]))), 0.1)
        weights = 1 / (1 + np.square(residuals / (3 * noise_scale))) ** 2
    fitted_m = design @ coefficients
    return (basis @ coefficients).clip(fitted_m.min(), fitted_m.max()).astype(np.float32), noise_scale


def _select_table_plane(planes: list[_Plane]) -> _Plane | None:
    # The camera's y points down, so a level plane's normal has y <= 0; a wall's has y >= 0 or points aside.
    upward = [plane for plane in planes if plane.normal[1] < 0.15 and abs(plane.normal[0]) < 0.6]
    if not upward:
        return None
    # To a level camera a wall resembles a table seen from above, so a slanted plane is preferred.
    slanted = [plane for plane in upward if plane.normal[1] < -0.25]
    largest = max(slanted or upward, key=lambda plane: plane.inlier_count)
    higher = [
        plane
        for plane in upward
        if plane.normal @ largest.normal > CONFIG.parallel_cosine
        and plane.centroid_m @ largest.normal + largest.distance_m > CONFIG.min_floor_drop_m
    ]
    return max(higher, key=lambda plane: plane.inlier_count, default=largest)


def _find_planes(grid_m: Floats) -> Iterator[_Plane]:
    """Extract planes from a (3, H, W) cloud by sequential RANSAC, the largest first."""
    rng = np.random.default_rng(0)
    shape = grid_m.shape[1:]
    points_m = grid_m.reshape(3, -1).astype(np.float64)
    tolerance_m = 0.002 + 2 * estimate_depth_noise(points_m[2])
    unassigned = points_m[2] > 0
    min_count = max(CONFIG.min_inlier_fraction * np.count_nonzero(unassigned), 0.01 * len(unassigned), 12)
    for _ in range(CONFIG.max_plane_count):
        indices = np.flatnonzero(unassigned)
        if len(indices) < min_count:
            return
        # Three nearby points are coplanar with their surface far more often than three arbitrary ones.
        rows, columns = np.unravel_index(rng.choice(indices, CONFIG.ransac_trial_count), shape)
        jitter = rng.integers(-7, 8, (2, 3, CONFIG.ransac_trial_count))
        triples = (rows + jitter[0]).clip(0, shape[0] - 1), (columns + jitter[1]).clip(0, shape[1] - 1)
        first, second, third = np.moveaxis(grid_m[:, *triples], 0, -1)
        normals = np.cross(second - first, third - first)
        lengths = np.linalg.norm(normals, axis=1)
        normals /= np.maximum(lengths, 1e-9)[:, None]
        offsets_m = (normals * first).sum(axis=1)
        sample = indices[:: max(1, len(indices) // 600)]
        votes = (np.abs(normals @ points_m[:, sample] - offsets_m[:, None]) < tolerance_m[sample]).sum(axis=1)
        best = np.argmax(votes * ((lengths > 1e-6) & (np.abs(offsets_m) > 0.05)))
        normal, distance_m = normals[best], -float(offsets_m[best])
        for _ in range(3):
            inliers = unassigned & (np.abs(normal @ points_m + distance_m) < tolerance_m)
            if np.count_nonzero(inliers) < 3:
                return
            normal, distance_m = _fit_plane(points_m.compress(inliers, axis=1))
        unassigned &= np.abs(normal @ points_m + distance_m) > 1.5 * tolerance_m
        # Drop the lines along which the plane intersects other surfaces.
        inlier_image = inliers.reshape(shape)
        inlier_image &= dilate_mask(remove_specks(dilate_mask(erode_mask(inlier_image, 1), 1), 0.1), 1)
        if np.count_nonzero(inlier_image) >= min_count:
            inlier_points_m = points_m.compress(inlier_image.ravel(), axis=1)
            yield _Plane(*_fit_plane(inlier_points_m), inlier_image, inlier_points_m.mean(axis=1))


def _fit_plane(points_m: Floats) -> tuple[Floats, float]:
    """Return the normal and the distance from the camera of the least-squares plane of (3, N) points."""
    centroid_m = points_m.mean(axis=1)
    offsets_m = points_m - centroid_m[:, None]
    normal = np.linalg.eigh(offsets_m @ offsets_m.T).eigenvectors[:, 0]
    distance_m = -float(normal @ centroid_m)
    return (normal, distance_m) if distance_m > 0 else (-normal, -distance_m)
