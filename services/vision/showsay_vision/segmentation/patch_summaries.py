"""A fixed-size sample of each convex patch, so that all patches and pairs are measured in one batch."""

from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats, Ints
from showsay_vision.appearance.color import compute_opponent_histogram
from showsay_vision.geometry.surface_patches import Surface

SAMPLE_COUNT = 48
_MAX_PATCH_COUNT = 250  # pairs grow quadratically, so the smallest patches beyond this are left out


@dataclass(frozen=True, eq=False)
class PatchSummaries:
    labels: Ints  # (patches,)
    areas_m2: Floats  # (patches,) as seen by the camera
    points_m: Floats  # (3, patches, SAMPLE_COUNT)
    normals: Floats  # (3, patches, SAMPLE_COUNT)
    min_m: Floats  # (3, patches) a corner of the bounding box
    max_m: Floats
    planarity: Floats  # (patches,) the largest fraction of the normals that agree
    gaps_m: Floats  # (patches, patches) between bounding boxes; negative where they overlap
    color_similarities: Floats  # (patches, patches) Bhattacharyya coefficients


def summarize_patches(surface: Surface, color_bins: Ints) -> PatchSummaries:
    """Summarize the patches of `surface`, given the frame's (H, W) bins from `quantize_colors`."""
    order = np.argsort(surface.labels, axis=None, kind="stable")
    counts = np.bincount(surface.labels.ravel())
    labels = np.sort(1 + np.argsort(-counts[1:], kind="stable")[:_MAX_PATCH_COUNT])
    starts, sizes = (counts.cumsum() - counts)[labels], counts[labels]
    pixels = order[starts[:, None] + np.arange(SAMPLE_COUNT) * sizes[:, None] // SAMPLE_COUNT]
    points_m, normals = surface.points_m.reshape(3, -1)[:, pixels], surface.normals.reshape(3, -1)[:, pixels]
    sorted_m = np.sort(points_m, axis=2)
    min_m, max_m = sorted_m[..., 1], sorted_m[..., -2]
    gaps_m = (min_m[:, :, None] - max_m[:, None]).max(axis=0)
    histograms = [
        compute_opponent_histogram(color_bins.take(order[start : start + size]))
        for start, size in zip(starts, sizes, strict=True)
    ]
    roots = np.sqrt(histograms) if histograms else np.zeros((0, 1))
    camera = surface.cloud.camera
    return PatchSummaries(
        labels=labels,
        areas_m2=sizes * surface.cloud.depth_m.take(pixels).mean(axis=1) ** 2 / (camera.fx * camera.fy),
        points_m=points_m,
        normals=normals,
        min_m=min_m,
        max_m=max_m,
        planarity=(np.einsum("kps,kpt->pst", normals, normals) > 0.98).mean(axis=2).max(axis=1),
        gaps_m=np.maximum(gaps_m, gaps_m.T),
        color_similarities=roots @ roots.T,
    )
