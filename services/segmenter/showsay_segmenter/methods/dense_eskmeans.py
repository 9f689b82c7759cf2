"""The default method: ES-KMeans with a candidate boundary every 40 ms, in an iteratively refitted LDA space.

The ES-KMeans objective does not prefer whole words to subwords. Clusters that are nearly always adjacent are
therefore joined, and clusters that are only the low-energy edge of a louder sound are pruned.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from showsay.algorithms import kmeans
from showsay.arrays import Bools, Floats, Ints
from showsay_segmenter.boundary_search import find_min_cost_segmentation
from showsay_segmenter.cluster_merging import (
    choose_initial_cluster_count,
    merge_similar_clusters,
    merge_to_cluster_count,
)
from showsay_segmenter.feature_stream import FeatureStream
from showsay_segmenter.methods.result import Segmentation
from showsay_segmenter.segment_embeddings import MAX_SEGMENT_FRAMES, MIN_SEGMENT_FRAMES, SegmentEmbedder


@dataclass(frozen=True)
class DenseEsKMeansConfig:
    """Tuned jointly on FSDD, Speech Commands and GRID. A cost of 1 is one frame that matches no centroid."""

    iteration_count: int = 8
    join_iterations: tuple[int, ...] = (1, 2, 4)
    lda_iterations: tuple[int, ...] = (1, 3, 5)
    merge_iterations: tuple[int, ...] = (6,)
    free_boundary_depth_db: float = 15  # a boundary in an energy dip this deep costs nothing
    # Words decay slowly and start abruptly, so a boundary belongs late in its dip.
    previous_frame_weight: float = 0.9
    boundary_cost: float = 0.6  # where there is no dip
    initial_boundary_bonus: float = 0.6
    initial_word_frames: int = 9  # the duration prior until segments exist
    min_join_fraction: float = 0.5  # of each cluster's tokens that must be adjacent to the other's
    isolated_segment_bonus: float = 1.0  # for a pause on both sides
    weak_segment_db: float = 10  # below an adjacent segment
    min_merge_cosine: float = 0.5
    word_dynamic_range_db: float = 30  # from a vowel down to a weak consonant


CONFIG = DenseEsKMeansConfig()


def segment_at_frames(
    stream: FeatureStream,
    speech_intervals: Ints,
    word_count: int | None,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> Segmentation:
    """Segment and cluster the speech in a stream.

    Args:
        stream: Frames at a hop of 40 ms.
        speech_intervals: (S, 2) half-open frame intervals to segment.
        word_count: The maximum number of clusters, or None to estimate it.
        rng: Initializes k-means.
        on_progress: Called with the fraction completed.
    """
    frame_indices = np.concatenate([np.arange(start, end) for start, end in speech_intervals])
    frames_since_pause = np.concatenate([np.arange(1, end - start + 1) for start, end in speech_intervals])
    levels_db = stream.levels_db[frame_indices]
    lengths = np.arange(1, MAX_SEGMENT_FRAMES + 1)
    precedes_pause = (np.roll(frames_since_pause, -1) == 1)[:, None]
    initial_boundary_costs = np.where(precedes_pause, 0, _compute_boundary_costs(levels_db, 0.5))
    boundary_costs = np.where(
        precedes_pause, 0, _compute_boundary_costs(levels_db, CONFIG.previous_frame_weight)
    )
    is_isolated = (lengths == frames_since_pause[:, None]) & precedes_pause
    prior_costs = np.where(is_isolated, -CONFIG.isolated_segment_bonus, 0)
    prior_costs[(lengths > frames_since_pause[:, None]) | (lengths < MIN_SEGMENT_FRAMES)] = np.inf

    # The initial segmentation uses energy alone: a boundary is placed wherever the dip outweighs its cost.
    duration_costs = 0.5 * np.log(lengths / CONFIG.initial_word_frames) ** 2
    spans = find_min_cost_segmentation(
        prior_costs + initial_boundary_costs - CONFIG.initial_boundary_bonus + duration_costs
    )
    embedder = SegmentEmbedder.fit_whitening(stream.frames[frame_indices].astype(np.float32))
    embeddings = embedder.embed_spans(spans)
    labels = kmeans.fit_spherical_kmeans(embeddings, choose_initial_cluster_count(len(spans)), rng)
    for iteration in range(CONFIG.iteration_count):
        on_progress(iteration / CONFIG.iteration_count)
        if iteration in CONFIG.join_iterations:
            spans, labels = _join_collocations(spans, labels, frames_since_pause[spans[1:, 0]] > 1)
            embeddings = embedder.embed_spans(spans)
            min_cluster_size = min(max(2, len(spans) / 200), 10)
            labels = _prune_clusters(embeddings, labels, np.bincount(labels)[labels] < min_cluster_size)
        if iteration > 0:
            is_weak = _find_weak_segments(spans, levels_db, frames_since_pause[spans[1:, 0]] > 1)
            labels = _prune_clusters(embeddings, labels, is_weak)
        if iteration in CONFIG.merge_iterations:
            labels = merge_similar_clusters(embeddings, labels, CONFIG.min_merge_cosine)
        if iteration in CONFIG.lda_iterations:
            embedder = embedder.refit_lda(spans, labels)
            embeddings = embedder.embed_spans(spans)
            labels = kmeans.refine_spherical_labels(embeddings, labels, iteration_count=2)
        centroids = kmeans.compute_unit_centroids(embeddings, labels)
        acoustic_costs = embedder.compute_segment_costs(centroids)
        duration_costs = np.log(lengths / np.median(np.diff(spans))) ** 2
        spans = find_min_cost_segmentation(
            acoustic_costs + prior_costs + CONFIG.boundary_cost * boundary_costs + duration_costs
        )
        embeddings = embedder.embed_spans(spans)
        labels = kmeans.assign_by_cosine(embeddings, centroids)
        labels = kmeans.refine_spherical_labels(embeddings, labels, iteration_count=2)

    labels = _recluster_segments(embeddings, word_count, rng)
    spans = _trim_quiet_edges(spans, levels_db, frames_since_pause == 1)
    stream_spans = np.column_stack([frame_indices[spans[:, 0]], frame_indices[spans[:, 1] - 1] + 1])
    return Segmentation(stream_spans, labels, embeddings)


def _recluster_segments(embeddings: Floats, word_count: int | None, rng: np.random.Generator) -> Ints:
    """Cluster from scratch, since the cluster of a softly spoken word may have been pruned."""
    cluster_count = max(choose_initial_cluster_count(len(embeddings)), 2 * (word_count or 0))
    labels = kmeans.fit_spherical_kmeans(embeddings, cluster_count, rng)
    if word_count:
        labels = merge_to_cluster_count(embeddings, labels, word_count)
    else:
        labels = merge_similar_clusters(embeddings, labels, CONFIG.min_merge_cosine)
    return kmeans.refine_spherical_labels(embeddings, labels, iteration_count=3)


def _compute_boundary_costs(levels_db: Floats, previous_frame_weight: float) -> Floats:
    """Return the (T, 1) cost of a boundary after each frame: 0 in a deep energy dip, 1 where there is none.

    A boundary's level is the weighted mean of the frames before and after it.
    """
    left_peaks_db = maximum_filter1d(levels_db, 5, origin=2)
    right_peaks_db = np.roll(maximum_filter1d(levels_db, 5, origin=-2), -1)
    boundary_db = previous_frame_weight * levels_db + (1 - previous_frame_weight) * np.roll(levels_db, -1)
    depths_db = np.minimum(left_peaks_db, right_peaks_db) - boundary_db
    return np.asarray(1 - np.clip(depths_db / CONFIG.free_boundary_depth_db, 0, 1))[:, None]


def _join_collocations(spans: Ints, labels: Ints, is_contiguous: Bools) -> tuple[Ints, Ints]:
    """Return the spans and labels after joining adjacent segments whose clusters usually co-occur.

    Each joined bigram becomes a new cluster. `is_contiguous[i]` is False if a pause follows segment i.
    """
    cluster_sizes = np.bincount(labels)
    bigram_ids = labels[:-1] * len(cluster_sizes) + labels[1:]
    bigram_counts = np.bincount(bigram_ids[is_contiguous], minlength=len(cluster_sizes) ** 2)[bigram_ids]
    left_sizes, right_sizes = cluster_sizes[labels[:-1]], cluster_sizes[labels[1:]]
    is_above_chance = bigram_counts >= 3 * np.maximum(left_sizes * right_sizes / len(labels), 1)
    is_frequent = bigram_counts > CONFIG.min_join_fraction * np.maximum(left_sizes, right_sizes)
    should_join = is_contiguous & is_above_chance & is_frequent
    should_join &= spans[1:, 1] - spans[:-1, 0] <= MAX_SEGMENT_FRAMES
    should_join[1:] &= ~should_join[:-1]  # a segment joins at most one neighbor
    is_start, is_end = np.append(True, ~should_join), np.append(~should_join, True)
    labels = np.append(np.where(should_join, len(cluster_sizes) + bigram_ids, labels[:-1]), labels[-1])
    return np.column_stack([spans[is_start, 0], spans[is_end, 1]]), labels[is_start]


def _find_weak_segments(spans: Ints, levels_db: Floats, is_contiguous: Bools) -> Bools:
    peaks_db = np.maximum.reduceat(levels_db, spans[:, 0])
    steps_db = np.where(is_contiguous, np.diff(peaks_db), 0)
    is_below_next = np.append(steps_db > CONFIG.weak_segment_db, False)
    is_below_previous = np.append(False, steps_db < -CONFIG.weak_segment_db)
    return np.asarray(is_below_next | is_below_previous)


def _prune_clusters(embeddings: Floats, labels: Ints, is_flagged: Bools) -> Ints:
    """Drop the clusters with at least half their segments flagged, unless that is all, and relabel."""
    is_retained = kmeans.sum_by_label(np.where(is_flagged, -1.0, 1.0), labels) > 0
    if not is_retained.any():
        is_retained[:] = True
    return kmeans.assign_by_cosine(embeddings, kmeans.compute_unit_centroids(embeddings, labels)[is_retained])


def _trim_quiet_edges(spans: Ints, levels_db: Floats, follows_pause: Bools) -> Ints:
    """Trim frames far below a segment's peak, such as reverberation or breath, where it borders a pause."""
    trimmed = spans.copy()
    borders_pause = np.append(follows_pause, True)[spans]
    for index in np.flatnonzero(borders_pause.any(axis=1)):
        start, end = spans[index]
        threshold_db = levels_db[start:end].max() - CONFIG.word_dynamic_range_db
        loud_frames = start + np.flatnonzero(levels_db[start:end] > threshold_db)
        loud_span = [loud_frames[0], min(loud_frames[-1] + 2, end)]
        trimmed[index] = np.where(borders_pause[index], loud_span, spans[index])
    return trimmed
