"""Detection of the patches that belong to people, robots, walls and furniture.

No skin color is assumed, since a limb may wear a glove or be a gripper. One model rates each patch by its
geometry, and another rates how likely a limb is to continue from one patch into the next.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Ints
from showsay_vision.geometry.point_cloud import project_points
from showsay_vision.geometry.surface_patches import CONFIG as PATCH_CONFIG
from showsay_vision.geometry.surface_patches import Surface
from showsay_vision.masks import erode_mask, fill_convex_hull
from showsay_vision.segmentation.patch_summaries import PatchSummaries
from showsay_vision.segmentation.weights import Features, SegmentationWeights


@dataclass(frozen=True)
class BackgroundConfig:
    max_object_height_m: float = 0.5
    max_object_length_m: float = 0.8
    max_ground_gap_m: float = 0.03  # a ball's lowest visible point is well above the table
    max_overhang_m: float = 0.05
    max_link_gap_m: float = 0.06  # depth is often missing at a wrist or an elbow
    min_overhead_area_m2: float = 0.004
    border_px: int = 5


CONFIG = BackgroundConfig()


@dataclass(frozen=True, eq=False)
class LimbMeasurements:
    """Indices refer to the patch summaries."""

    is_unbounded: Bools  # (patches,) too large for an object, or continuing out of the workspace
    may_enter: (
        Bools  # (patches,) where a limb can begin: at the table's edge, at the border, or high in the air
    )
    patch_features: Features
    source_indices: Ints  # (links,) every ordered pair of nearby patches
    target_indices: Ints
    link_features: Features


def find_background(surface: Surface, patches: PatchSummaries, weights: SegmentationWeights) -> Bools:
    """Return the (H, W) mask of everything with depth that is neither the table nor standing on it."""
    measurements = measure_limbs(surface, patches)
    is_seed = weights.limb_patch.predict_probabilities(measurements.patch_features) > 0.5
    links = weights.limb_link.predict_probabilities(measurements.link_features) > 0.5
    sources, targets = measurements.source_indices[links], measurements.target_indices[links]
    is_limb = measurements.is_unbounded | (is_seed & measurements.may_enter)
    while len(reached := targets[is_limb[sources] & ~is_limb[targets]]):
        is_limb[reached] = True
    below = surface.cloud.valid & ~surface.raised & ~surface.level
    distant = surface.cloud.valid & (surface.overhang_m >= PATCH_CONFIG.workspace_margin_m)
    beside = surface.level & (surface.overhang_m > CONFIG.max_overhang_m)
    return np.asarray(
        np.isin(surface.labels, patches.labels[is_limb], kind="table") | below | distant | beside
    )


def measure_limbs(surface: Surface, patches: PatchSummaries) -> LimbMeasurements:
    """Measure each patch, and each link between nearby patches."""
    points_m, bottoms_m, tops_m = patches.points_m, patches.min_m[2], patches.max_m[2]
    overhangs_m = surface.table.compute_overhang(points_m)
    sides_m = [
        sorted(cv2.minAreaRect(np.ascontiguousarray(sample))[1]) for sample in points_m[:2].transpose(1, 2, 0)
    ]
    widths_m, lengths_m = np.reshape(sides_m, (-1, 2)).T
    is_low = points_m[2] <= (bottoms_m + np.maximum(0.4 * (tops_m - bottoms_m), 0.02))[:, None]
    leans_m = np.hypot(
        *((points_m[:2] * is_low).sum(axis=2) / is_low.sum(axis=1) - points_m[:2].mean(axis=2))
    )
    # Depth cameras have a narrower field of view than their color image.
    border = ~erode_mask(np.pad(fill_convex_hull(surface.cloud.valid), 1), CONFIG.border_px)[1:-1, 1:-1]
    at_border = np.isin(patches.labels, surface.labels[border]).astype(float)
    floating = np.array([is_floating(sample, surface) for sample in points_m.transpose(1, 0, 2)], float)
    curvature = 1 - np.minimum(2 * patches.planarity, 1)
    at_edge = (overhangs_m.max(axis=1) / 0.06 + 1).clip(0, 1)
    patch_features = {
        "grounded": (bottoms_m < CONFIG.max_ground_gap_m).astype(float),
        "floating": floating,
        "top": (tops_m / 0.15 - 1).clip(0, 2),
        "at_edge": at_edge,
        "outside": (np.median(overhangs_m, axis=1) / 0.06 + 0.5).clip(0, 2),
        "lean": (leans_m / 0.04).clip(0, 1) * curvature,
        "curvature": curvature,
        "curved_at_edge": curvature * np.maximum(at_edge, at_border) * (lengths_m / 0.15).clip(0, 1),
        "elongation": ((lengths_m - widths_m) / 0.1).clip(0, 1) * curvature,
        "log_area": np.log(patches.areas_m2 / 0.003).clip(-2, 1),
    }
    max_overhangs_m = np.zeros(len(surface.contacts))
    np.maximum.at(max_overhangs_m, surface.labels, surface.overhang_m)
    is_unbounded = (
        (tops_m > CONFIG.max_object_height_m)
        | (at_border * floating > 0)
        | (lengths_m > CONFIG.max_object_length_m)
        | (max_overhangs_m[patches.labels] > PATCH_CONFIG.workspace_margin_m - 0.02)
    )
    sources, targets = np.nonzero((patches.gaps_m < CONFIG.max_link_gap_m) & ~np.eye(len(tops_m), dtype=bool))
    offsets_m = points_m[:, sources, ::2, None] - points_m[:, targets, None, ::2]
    is_near = np.square(offsets_m).sum(axis=0).min(axis=(1, 2)) < CONFIG.max_link_gap_m**2
    is_near |= surface.contacts[patches.labels[sources], patches.labels[targets]] > 0
    sources, targets = sources[is_near], targets[is_near]
    in_contact = (surface.contacts[patches.labels[sources], patches.labels[targets]] > 0).astype(float)
    link_features = {
        "contact": in_contact,
        "suspended": in_contact * (bottoms_m[targets] / (2 * CONFIG.max_ground_gap_m)).clip(0, 1),
        "color_similarity": patches.color_similarities[sources, targets],
        **{f"target_{name}": values[targets] for name, values in patch_features.items()},
    }
    is_overhead = (floating > 0) & (patches.areas_m2 > CONFIG.min_overhead_area_m2)
    may_enter = (at_edge > 0) | (at_border > 0) | is_overhead
    return LimbMeasurements(is_unbounded, may_enter, patch_features, sources, targets, link_features)


def is_floating(points_m: Floats, surface: Surface) -> bool:
    """Return whether the camera sees through the space under the middle of (3, N) points."""
    bottom_m = float(np.percentile(points_m[2], 2))
    if bottom_m < CONFIG.max_ground_gap_m:
        return False
    beneath_m = np.repeat(points_m[:, None], 3, axis=1)
    beneath_m[:2] = 0.4 * beneath_m[:2] + 0.6 * points_m[:2].mean(axis=1)[:, None, None]
    beneath_m[2] = np.array([[0.3], [0.5], [0.7]]) * bottom_m
    in_camera_m = surface.table.transform_to_camera(beneath_m)
    observed_m = surface.cloud.depth_m[project_points(in_camera_m, surface.cloud.camera)]
    free_counts = (observed_m > in_camera_m[2] + 0.01).sum(axis=1)
    return bool((free_counts > 0.7 * np.maximum((observed_m > 0).sum(axis=1), 4)).any())
