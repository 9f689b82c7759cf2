"""Segmentation of one frame: propose masks, score each, and select a set that does not overlap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Bools, Floats, Pixels
from showsay_vision.masks import count_pixels, get_interior
from showsay_vision.segmentation.background import is_floating
from showsay_vision.segmentation.evidence import Evidence
from showsay_vision.segmentation.features import measure_proposals
from showsay_vision.segmentation.patch_affinity import build_hierarchy, measure_patch_pairs
from showsay_vision.segmentation.proposals import generate_proposals
from showsay_vision.segmentation.weights import Features, SegmentationWeights, load_weights


@dataclass(frozen=True)
class SelectionConfig:
    min_score: float = 0.15
    min_novel_fraction: float = 0.7  # of a mask, outside the masks that are already selected
    max_enclosed_fraction: float = 0.6  # of a selected mask, inside a later one
    max_background_fraction: float = 0.4
    max_table_edge_fraction: float = 0.1  # of the ring of a mask without relief, outside the table
    min_airborne_height_m: float = 0.06  # the lowest reading on a round object is well above the table
    min_relief: float = 0.25
    flat_score_exponent: float = 4.0  # a knot, a stain or tape has no relief, and needs a far higher score
    # Without depth, a large mask that the image's border cuts is a wall, a body or the table.
    max_border_ratio: float = 0.5
    max_cut_area_fraction: float = 0.03
    max_resting_hand_level: float = 0.65  # a limb's end at the table's edge is a hand, not what it holds
    max_object_count: int = 100


CONFIG = SelectionConfig()


@dataclass(frozen=True, eq=False)
class Detection:
    mask: Bools  # (H, W) at the working resolution
    score: float  # the probability that it is one whole object


def detect_candidates(rgb: Pixels, evidence: Evidence, priority: Floats | None = None) -> list[Detection]:
    """Return scored masks that may overlap, the best first. Arguments are as in `generate_proposals`."""
    weights = load_weights()
    return score_candidates(*measure_candidates(rgb, evidence, weights, priority), evidence, weights)


def measure_candidates(
    rgb: Pixels, evidence: Evidence, weights: SegmentationWeights, priority: Floats | None = None
) -> tuple[list[Bools], Features]:
    """Return the proposed masks and their features."""
    hierarchy = None
    if evidence.surface and evidence.patches:
        pairs = measure_patch_pairs(evidence.surface, evidence.patches, evidence.labels)
        hierarchy = build_hierarchy(pairs, weights.patch_affinity)
    proposals = generate_proposals(rgb, evidence, hierarchy, priority)
    features = measure_proposals(proposals, evidence, hierarchy) if proposals else {}
    return [proposal.mask for proposal in proposals], features


def score_candidates(
    masks: Sequence[Bools], features: Features, evidence: Evidence, weights: SegmentationWeights
) -> list[Detection]:
    """Return the masks that are not mostly background with their scores, the best first."""
    if not masks:
        return []
    if evidence.surface:
        scores = weights.mask_with_depth.predict_probabilities(features)
        scores **= np.where(features["relief"] < CONFIG.min_relief, CONFIG.flat_score_exponent, 1)
        scores *= features["in_limb_at_edge"] < CONFIG.max_resting_hand_level
        scores *= features["background"] < CONFIG.max_background_fraction
        scores *= features["table_edge"] * (1 - features["relief"]) < CONFIG.max_table_edge_fraction
    else:
        scores = weights.mask_without_depth.predict_probabilities(features)
        is_large = np.array([mask.mean() > CONFIG.max_cut_area_fraction for mask in masks])
        scores *= ~is_large | (features["image_border"] < CONFIG.max_border_ratio)
    return [Detection(masks[index], float(scores[index])) for index in np.argsort(-scores) if scores[index]]


def select_objects(
    candidates: Sequence[Detection], evidence: Evidence, preselected: Sequence[Bools] = ()
) -> list[Bools]:
    """Greedily select the objects that rest on the table.

    Args:
        candidates: From `detect_candidates`.
        evidence: Of the same frame.
        preselected: Masks that are already known to be objects.

    Returns:
        The masks of the other objects, which overlap neither each other nor those.
    """
    ids = np.zeros(evidence.labels.shape, np.uint8)
    for object_id, mask in enumerate(preselected, 1):
        ids[mask] = object_id
    areas_px = [count_pixels(mask) for mask in preselected]
    for candidate in candidates:
        if candidate.score < CONFIG.min_score or len(areas_px) >= CONFIG.max_object_count:
            break
        overlaps_px = np.bincount(ids[candidate.mask], minlength=len(areas_px) + 1)
        is_novel = overlaps_px[0] >= CONFIG.min_novel_fraction * overlaps_px.sum()
        encloses_another = (overlaps_px[1:] > CONFIG.max_enclosed_fraction * np.array(areas_px)).any()
        if is_novel and not encloses_another and not is_airborne(candidate.mask, evidence):
            areas_px.append(int(overlaps_px[0]))
            ids[candidate.mask & (ids == 0)] = len(areas_px)
    return [ids == object_id for object_id in range(len(preselected) + 1, len(areas_px) + 1)]


def is_airborne(mask: Bools, evidence: Evidence) -> bool:
    """Return whether depth shows empty space under the masked object."""
    if evidence.surface is None:
        return False
    points_m = evidence.surface.points_m[:, get_interior(mask) & evidence.surface.cloud.valid]
    if points_m.shape[1] <= 8 or np.percentile(points_m[2], 2) < CONFIG.min_airborne_height_m:
        return False
    return is_floating(points_m[:, :: 1 + points_m.shape[1] // 200], evidence.surface)
