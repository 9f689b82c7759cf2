"""ES-KMeans as published (Kamper, Livescu and Goldwater, 2017).

Word boundaries are restricted to syllable boundaries, and a segment is embedded by uniform downsampling.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from showsay.algorithms import kmeans
from showsay.arrays import Floats, Ints
from showsay_segmenter.boundary_search import find_min_cost_segmentation
from showsay_segmenter.cluster_merging import choose_initial_cluster_count
from showsay_segmenter.feature_stream import FeatureStream
from showsay_segmenter.methods.result import Segmentation


@dataclass(frozen=True)
class SyllableEsKMeansConfig:
    """Follows the published method, except for syllable detection, for which no tuning data is recorded."""

    embedding_frame_count: int = 10
    max_word_syllables: int = 4
    min_word_duration_s: float = 0.2
    short_word_cost: float = 1e3  # finite, since a speech interval may have no other segmentation
    max_iterations: int = 20
    smoothing_sigma_s: float = 0.015
    min_dip_prominence_db: float = 2


CONFIG = SyllableEsKMeansConfig()

_BATCH_SIZE = 1024


def segment_at_syllables(
    stream: FeatureStream,
    speech_intervals: Ints,
    word_count: int | None,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> Segmentation:
    """Segment and cluster the speech in a stream.

    Args:
        stream: Frames at any hop.
        speech_intervals: (S, 2) half-open frame intervals to segment.
        word_count: The maximum number of clusters, or None to derive it from the number of segments.
        rng: Draws the initial segmentation and centroids.
        on_progress: Called with the fraction completed.
    """
    interval_boundaries = [
        start + _detect_syllable_boundaries(stream.levels_db[start:end], stream.hop_s)
        for start, end in speech_intervals
    ]
    starts = np.concatenate([boundaries[:-1] for boundaries in interval_boundaries])
    ends = np.concatenate([boundaries[1:] for boundaries in interval_boundaries])
    syllables_since_pause = np.concatenate(
        [np.arange(1, len(boundaries)) for boundaries in interval_boundaries]
    )
    speech = np.concatenate([stream.frames[start:end] for start, end in speech_intervals]).astype(np.float32)
    frames = (stream.frames - speech.mean(axis=0)) / (speech.std(axis=0) + 1e-6)

    # Candidate [i, n] is the n + 1 syllables that end with syllable i.
    lookback = np.arange(CONFIG.max_word_syllables)
    first_syllables = np.maximum(np.arange(len(ends))[:, None] - lookback, 0)
    candidates = np.stack(np.broadcast_arrays(starts[first_syllables], ends[:, None]), axis=-1)
    durations_s = np.diff(candidates)[..., 0] * stream.hop_s
    prior_costs = np.where(durations_s < CONFIG.min_word_duration_s, CONFIG.short_word_cost, 0.0)
    prior_costs[lookback >= syllables_since_pause[:, None]] = np.inf

    def find_spans(costs: Floats) -> Ints:
        syllable_spans = find_min_cost_segmentation(costs + prior_costs)
        return np.column_stack([starts[syllable_spans[:, 0]], ends[syllable_spans[:, 1] - 1]])

    spans = find_spans(rng.standard_normal(prior_costs.shape))
    embeddings = _embed_spans(frames, spans)
    cluster_count = word_count or choose_initial_cluster_count(len(spans))
    labels = kmeans.fit_spherical_kmeans(embeddings, cluster_count, rng)
    batches = np.array_split(candidates.reshape(-1, 2), ceil(durations_s.size / _BATCH_SIZE))
    for iteration in range(CONFIG.max_iterations):
        on_progress(iteration / CONFIG.max_iterations)
        centroids = kmeans.compute_unit_centroids(embeddings, labels)
        cosines = np.concatenate(
            [(_embed_spans(frames, batch) @ centroids.T).max(axis=1) for batch in batches]
        )
        previous_spans = spans
        spans = find_spans(durations_s * (2 - 2 * cosines.reshape(durations_s.shape)))
        embeddings = _embed_spans(frames, spans)
        labels = kmeans.assign_by_cosine(embeddings, centroids)
        labels = kmeans.refine_spherical_labels(embeddings, labels, iteration_count=3)
        if np.array_equal(previous_spans, spans):
            break
    return Segmentation(spans, labels, embeddings)


def _detect_syllable_boundaries(levels_db: Floats, hop_s: float) -> Ints:
    """Return the indices of both ends and of the energy minima between them."""
    smoothed_db = gaussian_filter1d(levels_db, CONFIG.smoothing_sigma_s / hop_s)
    minima, _ = find_peaks(-smoothed_db, prominence=CONFIG.min_dip_prominence_db, wlen=round(1 / hop_s))
    return np.array([0, *minima, len(levels_db)])


def _embed_spans(frames: Floats, spans: Ints) -> Floats:
    count = CONFIG.embedding_frame_count
    indices = spans[:, :1] + (np.diff(spans) * (np.arange(count) + 0.5) / count).astype(int)
    return kmeans.normalize_rows(frames[indices].reshape(len(spans), -1))
