"""Measurements that distinguish a whole object's mask from a part's, a group's or a shadow's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Bools, Floats
from showsay_vision.appearance.color import compare_histograms, compute_opponent_histogram
from showsay_vision.geometry.surface_patches import Surface
from showsay_vision.masks import (
    count_pixels,
    dilate_mask,
    erode_mask,
    fill_convex_hull,
    get_interior,
    get_ring,
    get_window,
)
from showsay_vision.segmentation.evidence import Evidence
from showsay_vision.segmentation.patch_affinity import PatchHierarchy, measure_grouping
from showsay_vision.segmentation.proposals import Proposal
from showsay_vision.segmentation.weights import Features


@dataclass(frozen=True)
class FeatureConfig:
    """The scales of the features. Refit the weights after changing one."""

    typical_area_px: int = 300
    small_area_px: int = 60
    sharp_gradient: int = 12  # levels per pixel
    solid_height_m: float = 0.04
    full_relief_m: float = 0.004
    ground_gap_m: float = 0.025
    hand_length_m: float = 0.15
    limb_radius_px: int = 14
    min_limb_area_px: int = 20


CONFIG = FeatureConfig()


def measure_proposals(
    proposals: Sequence[Proposal], evidence: Evidence, hierarchy: PatchHierarchy | None
) -> Features:
    """Return the features of at least one proposal. Those that need depth are absent without it."""
    regions = [_Region(proposal.mask) for proposal in proposals]
    rows = [_measure_color(region, evidence) for region in regions]
    if evidence.surface and hierarchy:
        for row, region in zip(rows, regions, strict=True):
            row |= _measure_depth(region, evidence, evidence.surface, hierarchy)
            row |= _measure_limb_contact(region, evidence, evidence.surface)
    features = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    # A mask is supported by the model's answer to any prompt, in proportion to their overlap.
    samples = np.array([proposal.mask[::2, ::2].ravel() for proposal in proposals], np.float32)
    intersections = samples @ samples.T
    areas = np.diag(intersections)
    support = np.square(intersections / np.maximum(areas[:, None] + areas - intersections, 1))
    box_confidences = [proposal.box_confidence for proposal in proposals]
    point_confidences = [proposal.point_confidence for proposal in proposals]
    features["box_confidence"] = (support * box_confidences).max(axis=1)
    features["point_confidence"] = (support * point_confidences).max(axis=1)
    if "depth_reliability" in features:
        features["solid_point_confidence"] = features["depth_reliability"] * features["point_confidence"]
    return features


class _Region:
    """A mask's interior, edge and surrounding ring, within a window around it."""

    def __init__(self, full_mask: Bools) -> None:
        self.window = get_window(full_mask, margin_px=CONFIG.limb_radius_px)
        self.mask = full_mask[self.window]
        self.area_px = count_pixels(self.mask)
        self.border_px = self.area_px - count_pixels(full_mask[2:-2, 2:-2])
        self.interior = get_interior(self.mask)
        self.edge = dilate_mask(self.mask, 1) & ~erode_mask(self.mask, 1)
        self.ring = get_ring(self.mask, 1, 3)

    def average_over(self, image: Floats | Bools, part: Bools) -> float:
        """Return the mean of a full-size image over the interior, the edge or the ring; 0 if it is empty."""
        return float(image[self.window][part].mean()) if part.any() else 0.0

    def read_heights(self, surface: Surface, part: Bools) -> Floats:
        """Return the heights of the part's valid depth readings."""
        return np.asarray(surface.points_m[2][self.window][part & surface.cloud.valid[self.window]])


def _measure_color(region: _Region, evidence: Evidence) -> dict[str, float]:
    bins = evidence.color_bins[region.window]
    histograms = (compute_opponent_histogram(bins[part]) for part in (region.interior, region.ring))
    is_sharp = dilate_mask(evidence.gradient[region.window] > CONFIG.sharp_gradient, 1)
    return {
        "log_area": min(np.log(region.area_px / CONFIG.typical_area_px), 1.0),
        "smallness": max(np.log(CONFIG.small_area_px / region.area_px), 0.0),
        "solidity": region.area_px / count_pixels(fill_convex_hull(region.mask)),
        "salient": region.average_over(evidence.salient, region.interior),
        "ring_salient": region.average_over(evidence.salient, region.ring),
        "ring_similarity": compare_histograms(*histograms),
        "sharp_edge": count_pixels(is_sharp & region.edge) / max(count_pixels(region.edge), 1),
        "image_border": min(region.border_px / 2 / np.sqrt(region.area_px), 2.0),
    }


def _measure_depth(
    region: _Region, evidence: Evidence, surface: Surface, hierarchy: PatchHierarchy
) -> dict[str, float]:
    labels, salient = evidence.labels[region.window], evidence.salient[region.window]
    on_table, ring_area_px = evidence.workspace[region.window], max(count_pixels(region.ring), 1)
    covered_px = np.bincount(labels[region.mask], minlength=len(hierarchy.areas_px)).astype(float)
    precision, recall = measure_grouping(covered_px, hierarchy)
    raised_fraction = float(np.mean(labels[region.interior] > 0))
    patch_heights_m = region.read_heights(surface, region.interior & (labels > 0))
    height_m = float(np.percentile(patch_heights_m, 90)) if len(patch_heights_m) > 8 else 0.0
    # Depth decides the grouping of thick objects, and color that of thin ones.
    reliability = min(raised_fraction / 0.8, 1.0) * min(height_m / CONFIG.solid_height_m, 1.0)
    # Medians over many pixels resolve a knife's few millimeters, which single readings do not.
    inner_m = region.read_heights(surface, region.interior)
    outer_m = region.read_heights(surface, region.ring & (labels == 0))
    relief = 0.5
    if min(len(inner_m), len(outer_m)) > 4:
        relief = float(np.clip((np.median(inner_m) - np.median(outer_m)) / CONFIG.full_relief_m, 0, 1))
    return {
        "relief": relief,
        "depth_reliability": reliability,
        "grouping": reliability * (precision * recall) ** 3,
        "grouping_precision": reliability * (precision - 1),
        "grouping_recall": reliability * (recall - 1),
        "bare_table": float(np.mean((surface.level[region.window] & ~salient)[region.interior])),
        "table_edge": (1 - raised_fraction) * count_pixels(region.ring & ~on_table) / ring_area_px,
        "outside_workspace": 1 - region.average_over(evidence.workspace, region.interior),
        "ring_flat_salient": count_pixels(salient & (labels == 0) & on_table & region.ring) / ring_area_px,
        "thin_ring_salient": (1 - reliability) * region.average_over(evidence.salient, region.ring),
    }


def _measure_limb_contact(region: _Region, evidence: Evidence, surface: Surface) -> dict[str, float]:
    """A held object is tall, stands on the table and differs in color from the arm, unlike the hand."""
    in_limb = region.average_over(evidence.background, region.interior)
    ring_background = region.average_over(evidence.background, region.ring)
    heights_m = region.read_heights(surface, region.interior)
    bottom_m, top_m = np.percentile(heights_m, [5, 80]).tolist() if len(heights_m) else (0.0, 0.0)
    readings = region.interior & surface.cloud.valid[region.window]
    overhang_m = surface.overhang_m[region.window][readings].max(initial=-1)
    limb = (evidence.background & (surface.labels > 0))[region.window] & ~dilate_mask(region.mask, 1)
    similarity = 0.0
    if count_pixels(limb) >= CONFIG.min_limb_area_px:
        bins = evidence.color_bins[region.window]
        similarity = compare_histograms(*map(compute_opponent_histogram, (bins[region.interior], bins[limb])))
    at_edge = float(np.clip(overhang_m / CONFIG.hand_length_m + 1, 0, 1))
    return {
        "background": region.average_over(evidence.background & ~evidence.workspace, region.interior),
        "ring_background": ring_background,
        "in_limb": in_limb,
        "in_limb_at_edge": in_limb * at_edge,
        "held": in_limb * (1 - similarity) * float(overhang_m < -CONFIG.hand_length_m / 3),
        "in_limb_grounded": in_limb if bottom_m < CONFIG.ground_gap_m else 0.0,
        "in_limb_height": in_limb * min(top_m / (2 * CONFIG.solid_height_m), 1),
        "limb_similarity": similarity,
        "floating_bottom": float(np.clip(bottom_m / (3 * CONFIG.ground_gap_m), 0, 1)) * ring_background**0.3,
    }
