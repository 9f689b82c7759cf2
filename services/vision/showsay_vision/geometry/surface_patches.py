"""Oversegmentation of what rises above the table into convex patches.

A convex surface nearly always belongs to one object (Stein et al. 2014, "Object partitioning using local
convexity"), so cuts at depth edges and concave creases seldom leave two objects in one patch.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Ints
from showsay_vision.geometry.point_cloud import PointCloud
from showsay_vision.geometry.table_plane import Table
from showsay_vision.masks import label_components


@dataclass(frozen=True)
class PatchConfig:
    """Chosen on OSD."""

    workspace_margin_m: float = 0.3  # beyond the table's outline, part of which objects may occlude
    crease_span_px: int = 2
    crease_angle_rad: float = 0.22  # across twice the span
    edge_depth_fraction: float = 0.015  # between neighboring pixels
    min_patch_area_px: int = 12
    growth_px: int = 6
    contact_span_px: int = 3  # bridges thin holes in depth
    contact_distance_m: float = 0.025


CONFIG = PatchConfig()


@dataclass(frozen=True, eq=False)
class Surface:
    """The depth geometry of one frame, in the table's frame."""

    cloud: PointCloud  # with smoothed depth
    table: Table
    points_m: Floats  # (3, H, W)
    normals: Floats  # (3, H, W)
    overhang_m: Floats  # (H, W) distance outside the table's outline
    raised: Bools  # (H, W) above the table's plane, anywhere in the room
    level: Bools  # (H, W) on the table's plane
    labels: Ints  # (H, W) patch labels from 1; 0 outside every patch
    contacts: Ints  # (labels, labels) approximate length in pixels of each pair's seam


def analyze_surface(cloud: PointCloud, table: Table) -> Surface:
    """Classify each pixel by its height, and label the convex patches on and near the table."""
    cloud = replace(cloud, depth_m=_smooth_depth(cloud.depth_m))
    points_m = table.compute_points(cloud)
    tolerance_m = table.compute_height_tolerance(cloud.depth_m)
    raised = cloud.valid & (points_m[2] > tolerance_m)
    level = cloud.valid & ~raised & (points_m[2] > -2 * tolerance_m - 0.01)
    overhang_m = table.compute_overhang(points_m)
    normals = _compute_normals(points_m)
    workspace = raised & (overhang_m < CONFIG.workspace_margin_m)
    cores = workspace & ~_find_boundaries(cloud.depth_m, points_m, normals)
    labels = label_components(cores, CONFIG.min_patch_area_px, connectivity=4)
    labels = _grow_labels(labels, cloud.depth_m, workspace)
    contacts = _count_contacts(labels, cloud.depth_m)
    return Surface(cloud, table, points_m, normals, overhang_m, raised, level, labels, contacts)


def _smooth_depth(depth_m: Floats) -> Floats:
    """Fill single-pixel holes and reduce noise, preserving edges."""
    filled = np.where(depth_m > 0, depth_m, cv2.medianBlur(depth_m, 3))
    return np.asarray(cv2.bilateralFilter(filled, 5, 0.012, 2.0) * (filled > 0), np.float32)


def _compute_normals(points_m: Floats) -> Floats:
    down_x, down_y, down_z = (cv2.Sobel(axis, cv2.CV_32F, 0, 1) for axis in points_m)
    right_x, right_y, right_z = (cv2.Sobel(axis, cv2.CV_32F, 1, 0) for axis in points_m)
    normals = np.array(
        [
            down_y * right_z - down_z * right_y,
            down_z * right_x - down_x * right_z,
            down_x * right_y - down_y * right_x,
        ],
        np.float32,
    )
    normals /= np.sqrt((normals * normals).sum(axis=0)) + 1e-12
    return normals


def _find_boundaries(depth_m: Floats, points_m: Floats, normals: Floats) -> Bools:
    """Mark depth discontinuities and concave creases, along columns and then along rows."""
    boundaries = np.zeros(depth_m.shape, bool)
    span = CONFIG.crease_span_px
    for depth, points, normal, boundary in (
        (depth_m, points_m, normals, boundaries),
        (depth_m.T, points_m.mT, normals.mT, boundaries.T),
    ):
        is_edge = np.abs(depth[1:] - depth[:-1]) > CONFIG.edge_depth_fraction * depth[1:]
        boundary[1:] |= is_edge
        boundary[:-1] |= is_edge
        chords = points[:, 2 * span :] - points[:, : -2 * span]
        turns = normal[:, : -2 * span] - normal[:, 2 * span :]
        lengths = np.sqrt((chords * chords).sum(axis=0))
        is_concave = (turns * chords).sum(axis=0) > CONFIG.crease_angle_rad * lengths
        boundary[span:-span] |= is_concave & (depth[2 * span :] > 0) & (depth[: -2 * span] > 0)
    return boundaries


def _grow_labels(labels: Ints, depth_m: Floats, allowed: Bools) -> Ints:
    """Assign each unlabeled `allowed` pixel to the neighboring patch that is nearest in depth."""
    padded = np.pad(labels, 1)
    flat_labels, flat_depth_m = padded.ravel(), np.pad(depth_m, 1).ravel()
    pending = np.flatnonzero(np.pad(allowed & (labels == 0), 1))
    offsets = np.array([1, padded.shape[1], -1, -padded.shape[1]])
    neighbors = offsets[:, None] + pending
    steps_m = np.abs(flat_depth_m.take(neighbors) - flat_depth_m[pending])
    steps_m[steps_m >= 1.5 * CONFIG.edge_depth_fraction * flat_depth_m[pending]] = np.inf
    for _ in range(CONFIG.growth_px):
        costs_m = np.where(flat_labels.take(neighbors) > 0, steps_m, np.inf)
        is_reached = costs_m.min(axis=0) < np.inf
        nearest = costs_m.compress(is_reached, axis=1).argmin(axis=0)
        flat_labels[pending[is_reached]] = flat_labels[pending[is_reached] + offsets[nearest]]
        pending, neighbors, steps_m = pending[~is_reached], neighbors[:, ~is_reached], steps_m[:, ~is_reached]
    return np.ascontiguousarray(padded[1:-1, 1:-1])


def _count_contacts(labels: Ints, depth_m: Floats) -> Ints:
    span, label_count = CONFIG.contact_span_px, int(labels.max()) + 1
    contacts = np.zeros((label_count, label_count), int)
    for label, depth in (labels, depth_m), (labels.T, depth_m.T):
        first, second = label[:-span], label[span:]
        is_seam = (first != second) & (np.abs(depth[:-span] - depth[span:]) < CONFIG.contact_distance_m)
        np.add.at(contacts, (first[is_seam], second[is_seam]), 1)
    contacts[0] = contacts[:, 0] = 0
    return np.asarray((contacts + contacts.T) // span)
