"""Acoustic word embeddings, computed from prefix sums: the mean frame of each third of a segment."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from showsay.algorithms.kmeans import normalize_rows, sum_by_label
from showsay.algorithms.lda import LinearProjection, ScatterStatistics, compute_scatter, fit_lda
from showsay.arrays import Floats, Ints

MIN_SEGMENT_FRAMES = 3
MAX_SEGMENT_FRAMES = 25
_DIMENSION_COUNT = 64
_BLOCK_FRAMES = 1024  # processed at once, so that the working set fits in the CPU cache


class SegmentEmbedder:
    """Embeds segments of (T, D) `frames`, whose mean and covariance are `total_scatter`, by `projection`."""

    def __init__(
        self, frames: Floats, total_scatter: ScatterStatistics, projection: LinearProjection
    ) -> None:
        self._frames = frames
        self._total_scatter = total_scatter
        projected = [projection.project(block) for block in _iter_blocks(frames)]
        padding = np.zeros((MAX_SEGMENT_FRAMES + 1, projected[0].shape[1]), np.float32)
        # The sum of the frames before t is at index MAX_SEGMENT_FRAMES + t.
        self._prefix_sums = np.concatenate([padding, *projected]).cumsum(0, np.float64).astype(np.float32)

    @classmethod
    def fit_whitening(cls, frames: Floats) -> Self:
        """Return an embedder that projects (T, D) `frames` onto their whitened principal components."""
        total = compute_scatter(_iter_blocks(frames))
        variances, components = np.linalg.eigh(total.covariance)
        variances, components = variances[-_DIMENSION_COUNT:], components[:, -_DIMENSION_COUNT:]
        axes = components / np.sqrt(np.maximum(variances, 0) + 1e-3 * abs(variances[-1]) + 1e-9)
        return cls(frames, total, LinearProjection(total.mean.astype(np.float32), axes.astype(np.float32)))

    def refit_lda(self, spans: Ints, labels: Ints) -> SegmentEmbedder:
        """Return an embedder that suppresses within-class variation, such as the speaker.

        Args:
            spans: (N, 2) frame intervals that cover all frames.
            labels: (N,) their clusters. Each third of each cluster is one LDA class.
        """
        total = self._total_scatter
        part_lengths = np.diff(_split_into_thirds(spans)).ravel()
        classes = np.repeat((3 * labels[:, None] + np.arange(3)).ravel(), part_lengths)
        class_sizes = np.unique(classes, return_counts=True)[1][:, None]
        class_offsets = sum_by_label(self._frames, classes) / class_sizes - total.mean
        within_covariance = total.covariance - (class_offsets * class_sizes).T @ class_offsets / len(classes)
        lda = fit_lda(total, ScatterStatistics(total.mean, within_covariance, len(classes)))
        return SegmentEmbedder(
            self._frames, total, LinearProjection(lda.centre, lda.axes[:, -_DIMENSION_COUNT:])
        )

    def embed_spans(self, spans: Ints) -> Floats:
        """Return the (N, 3d) unit embeddings of (N, 2) half-open frame intervals."""
        part_sums = np.diff(self._prefix_sums[MAX_SEGMENT_FRAMES + _split_into_thirds(spans)], axis=1)
        return normalize_rows(normalize_rows(part_sums).reshape(len(spans), -1))

    def compute_segment_costs(self, centroids: Floats) -> Floats:
        """Return each possible segment's length times its distance to the nearest of (K, 3d) `centroids`.

        The result is (T, MAX_SEGMENT_FRAMES), in the layout of `find_min_cost_segmentation`.
        """
        centroid_parts = centroids.reshape(len(centroids), 3, -1).transpose(1, 0, 2) / np.float32(np.sqrt(3))
        lengths = np.arange(MIN_SEGMENT_FRAMES, MAX_SEGMENT_FRAMES + 1)
        # The bounds of each length's thirds, as indices into a block's prefix sums for its first end frame.
        spans = MAX_SEGMENT_FRAMES + 1 + np.column_stack([-lengths, np.zeros_like(lengths)])
        part_bounds = _split_into_thirds(spans).tolist()
        costs = np.full((MAX_SEGMENT_FRAMES, len(self._frames)), np.inf, np.float32)
        for offset in range(0, len(self._frames), _BLOCK_FRAMES):
            block = self._prefix_sums[offset : offset + MAX_SEGMENT_FRAMES + _BLOCK_FRAMES + 1]
            frame_count = len(block) - MAX_SEGMENT_FRAMES - 1
            # similarities[n][third, centroid, t] is for the n frames from index t of the block.
            similarities = {
                length: centroid_parts @ _compute_window_means(block, length).T
                for length in range(1, MAX_SEGMENT_FRAMES // 3 + 2)
            }
            for start, second, third, end in part_bounds:
                similarity = (
                    similarities[second - start][0, :, start : start + frame_count]
                    + similarities[third - second][1, :, second : second + frame_count]
                )
                similarity += similarities[end - third][2, :, third : third + frame_count]
                length = end - start
                costs[length - 1, offset : offset + frame_count] = length * (1 - similarity.max(axis=0))
        return costs.T


def _iter_blocks(frames: Floats) -> Iterator[Floats]:
    return (frames[start : start + _BLOCK_FRAMES] for start in range(0, len(frames), _BLOCK_FRAMES))


def _split_into_thirds(spans: Ints) -> Ints:
    """Return (N, 4): each span's start, two inner boundaries and end."""
    return np.asarray(spans[:, :1] + np.rint(np.diff(spans) * np.arange(4) / 3).astype(int))


def _compute_window_means(prefix_sums: Floats, length: int) -> Floats:
    """Return the mean of every window of `length` frames, divided by the square root of its norm.

    With full normalization, long segments would score better only because their noise averages out. With
    none, words would be split wherever their sound changes.
    """
    window_sums = prefix_sums[length:] - prefix_sums[:-length]
    scales = (np.einsum("td,td->t", window_sums, window_sums) * length**2 + 1e-12) ** -0.25
    return np.asarray(window_sums * scales[:, None])
