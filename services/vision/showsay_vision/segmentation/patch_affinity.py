"""The probability that two convex patches belong to one object, and the hierarchy that it implies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from showsay.arrays import Floats, Ints
from showsay_vision.geometry.point_cloud import project_points
from showsay_vision.geometry.surface_patches import Surface
from showsay_vision.segmentation.patch_summaries import SAMPLE_COUNT, PatchSummaries
from showsay_vision.segmentation.weights import Features, LogisticModel


@dataclass(frozen=True)
class PatchAffinityConfig:
    """The weights in weights.json were fitted to features with these scales: refit after a change."""

    max_gap_m: float = 0.18  # between two patches' bounding boxes, for the pair to be considered
    depth_tolerance_m: float = 0.012
    min_planar_area_m2: float = 0.003  # a smaller patch is nearly planar whatever its object's shape
    min_level_normal_z: float = 0.94
    top_thickness_m: float = 0.01
    distance_scale_m: float = 0.1
    area_scale_m2: float = 0.001
    rise_scale_m: float = 0.03
    max_grounded_height_m: float = 0.025
    free_fraction_scale: float = 0.05  # of the chord samples that the camera sees through
    linkage_weight_offset: float = 0.1  # added to a pair's probability
    min_linkage: float = 0.05
    # Chosen on OSD: a soft cut of the dendrogram, which errs toward separate objects.
    linkage_threshold: float = 0.6
    linkage_sharpness: float = 15.0


CONFIG = PatchAffinityConfig()


@dataclass(frozen=True, eq=False)
class PatchPairs:
    """Every pair of nearby patches."""

    areas_px: Ints  # (labels,); 0 for label 0 and for labels that are not in use
    first_labels: Ints  # (pairs,)
    second_labels: Ints
    features: Features


@dataclass(frozen=True, eq=False)
class PatchHierarchy:
    areas_px: Ints  # (labels,)
    affinities: Floats  # (labels, labels) near 1 within a group of the cut dendrogram, near 0 across groups
    groups: list[list[int]]  # the labels of every node of the dendrogram, leaves included


def measure_patch_pairs(surface: Surface, patches: PatchSummaries, labels: Ints) -> PatchPairs:
    """Measure the geometry and color of each pair of nearby patches that occur in the (H, W) `labels`."""
    areas_px = np.bincount(labels.ravel(), minlength=len(surface.contacts))
    areas_px[0] = 0
    occurs = areas_px[patches.labels] > 0
    first, second = np.nonzero(np.triu((patches.gaps_m < CONFIG.max_gap_m) & np.outer(occurs, occurs), 1))
    points_m, normals, tops_m = patches.points_m, patches.normals, patches.max_m[2]
    centroids_m = points_m.mean(axis=2)
    planarity = patches.planarity * np.minimum(patches.areas_m2 / CONFIG.min_planar_area_m2, 1)
    is_near_top = points_m[2] > tops_m[:, None] - CONFIG.top_thickness_m
    level_top = ((normals[2] > CONFIG.min_level_normal_z) & is_near_top).mean(axis=1)
    radii_m = points_m[:2] - centroids_m[:2, :, None]
    convergence = -(normals[:2] * radii_m).sum(axis=(0, 2)) / (np.hypot(*radii_m).sum(axis=1) + 1e-6)
    upper, lower = np.where(centroids_m[2, first] > centroids_m[2, second], (first, second), (second, first))
    rise_m = tops_m[upper] - tops_m[lower]
    similarity = patches.color_similarities[first, second]
    same_top = np.exp(-np.abs(rise_m) / CONFIG.depth_tolerance_m)
    smaller_area_m2 = np.minimum(*patches.areas_m2[[first, second]])
    higher_base_m = np.maximum(*patches.min_m[2, [first, second]])
    distances_m = np.hypot(*(centroids_m[:2, first] - centroids_m[:2, second]))
    centroid_distance = np.minimum(distances_m / CONFIG.distance_scale_m, 1.5)
    features = {
        "centroid_distance": centroid_distance,
        "smaller_log_area": np.log(smaller_area_m2 / CONFIG.area_scale_m2).clip(-2, 2),
        "color_similarity": similarity,
        "same_top_and_color": same_top * similarity,
        "both_planar": np.minimum(planarity[first], planarity[second]),
        "stacked": np.minimum(3 * level_top[lower], 1) * (rise_m / CONFIG.rise_scale_m).clip(0, 1),
        "both_grounded": (higher_base_m < CONFIG.max_grounded_height_m).astype(float),
        "hollow": (3 * np.maximum(convergence[first], convergence[second])).clip(0, 1),
        **_measure_chords(patches, first, second, same_top, surface, labels),
    }
    return PatchPairs(areas_px, patches.labels[first], patches.labels[second], features)


def build_hierarchy(pairs: PatchPairs, model: LogisticModel) -> PatchHierarchy:
    """Cluster the patches agglomeratively, with average linkage weighted by area and affinity."""
    areas_px, first, second = pairs.areas_px, pairs.first_labels, pairs.second_labels
    probabilities = model.predict_probabilities(pairs.features)
    weights, weighted_sums = np.zeros((2, len(areas_px), len(areas_px)))
    weights[first, second] = np.sqrt(areas_px[first] * areas_px[second]) * (
        probabilities + CONFIG.linkage_weight_offset
    )
    weighted_sums[first, second] = weights[first, second] * probabilities
    weights, weighted_sums = weights + weights.T, weighted_sums + weighted_sums.T
    affinities = np.eye(len(areas_px))
    members = {label: [label] for label in np.flatnonzero(areas_px).tolist()}
    groups = list(members.values())
    while (linkages := weighted_sums / (weights + 1e-9)).max() > CONFIG.min_linkage:
        target, source = divmod(int(linkages.argmax()), len(areas_px))
        affinity = expit(CONFIG.linkage_sharpness * (linkages[target, source] - CONFIG.linkage_threshold))
        affinities[np.ix_(members[target], members[source])] = affinity
        members[target] = members[target] + members.pop(source)
        groups.append(members[target])
        for matrix in weights, weighted_sums:
            matrix[target] += matrix[source]
            matrix[:, target] += matrix[:, source]
            matrix[source] = matrix[:, source] = matrix[target, target] = 0
    return PatchHierarchy(areas_px, np.maximum(affinities, affinities.T), groups)


def measure_grouping(covered_px: Floats, hierarchy: PatchHierarchy) -> tuple[float, float]:
    """Return the expected precision and recall of a mask that covers `covered_px` of each patch."""
    labels = np.flatnonzero(covered_px * hierarchy.areas_px)
    if not len(labels):
        return 1.0, 1.0
    fractions = covered_px[labels] / covered_px[labels].sum()
    shared_px = hierarchy.affinities[np.ix_(labels, labels)] @ covered_px[labels]
    precision = fractions @ shared_px / covered_px[labels].sum()
    recall = fractions @ (shared_px / (hierarchy.affinities[labels] @ hierarchy.areas_px))
    return float(precision), float(recall)


def _measure_chords(
    patches: PatchSummaries, first: Ints, second: Ints, same_top: Floats, surface: Surface, labels: Ints
) -> dict[str, Floats]:
    """A convex object contains every chord between its points, so the camera sees through none of them."""
    fractions = np.linspace(0.15, 0.85, 4, dtype=np.float32)[:, None]
    shuffled = np.arange(SAMPLE_COUNT) * 29 % SAMPLE_COUNT
    starts_m, ends_m = patches.points_m[:, first, None], patches.points_m[..., shuffled][:, second, None]
    chords_m = surface.table.transform_to_camera(starts_m * fractions + ends_m * (1 - fractions))
    pixels = project_points(chords_m, surface.cloud.camera)
    observed_m = surface.cloud.depth_m[pixels]
    is_free = observed_m > chords_m[2] + CONFIG.depth_tolerance_m
    pair_labels = patches.labels[[first, second]][..., None, None]
    is_own_pixel = (labels[pixels] == pair_labels).any(axis=0)
    is_occluded = (observed_m > 0) & (observed_m < chords_m[2] - CONFIG.depth_tolerance_m) & ~is_own_pixel
    convexity = np.exp(-is_free.mean(axis=(1, 2)) / CONFIG.free_fraction_scale)
    return {
        "convex": convexity,
        # The two ends of one object whose middle is occluded.
        "split_by_occluder": convexity * same_top * np.minimum(2 * is_occluded.mean(axis=(1, 2)), 1),
        "concave": (is_free & is_own_pixel).mean(axis=(1, 2)),
    }
