"""The segmenter's entry point: from a feature stream to timed word tokens."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from showsay.algorithms.kmeans import compute_unit_centroids
from showsay.config.word_discovery import MAX_WORD_TYPES, SEGMENTATION_METHODS
from showsay.errors import BadInputError
from showsay_segmenter.feature_stream import HOP_S, FeatureStream
from showsay_segmenter.methods.dense_eskmeans import segment_at_frames
from showsay_segmenter.methods.random_baseline import segment_randomly
from showsay_segmenter.methods.result import Segmentation
from showsay_segmenter.methods.syllable_eskmeans import segment_at_syllables
from showsay_segmenter.speech_detection import detect_speech_intervals


@dataclass(frozen=True)
class WordSegment:
    recording_index: int
    start_s: float
    end_s: float
    word_id: int  # the frequency rank of its cluster, from 1
    centroid_distance: float  # cosine distance


def discover_words(
    stream: FeatureStream,
    method: str = SEGMENTATION_METHODS[0],
    word_count: int | None = None,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda _: None,
) -> list[WordSegment]:
    """Segment speech into word tokens, and cluster the tokens into word types.

    Args:
        stream: The features of all recordings.
        method: One of `METHODS`.
        word_count: The maximum number of word types, or None to estimate it.
        seed: Seeds every random draw.
        on_progress: Called with the fraction completed.

    Returns:
        The segments, ordered by recording and time.

    Raises:
        BadInputError: `method` or `word_count` is invalid, or the stream contains no speech.
    """
    if word_count is not None and not 0 < word_count <= MAX_WORD_TYPES:
        raise BadInputError(f"The number of words must be from 1 to {MAX_WORD_TYPES}, not {word_count}.")
    stacked_stream = stream.stack_frames()
    rng = np.random.default_rng(seed)
    speech_intervals = detect_speech_intervals(stacked_stream)
    if not len(speech_intervals):
        raise BadInputError("No speech was detected, only silence, stationary noise or clicks.")
    match method:
        case "dense":
            segmentation = segment_at_frames(stacked_stream, speech_intervals, word_count, rng, on_progress)
            return _build_word_segments(stacked_stream, segmentation)
        case "paper":
            speech_intervals = speech_intervals * round(HOP_S / stream.hop_s)
            segmentation = segment_at_syllables(stream, speech_intervals, word_count, rng, on_progress)
            return _build_word_segments(stream, segmentation)
        case "random":
            return _build_word_segments(stream, segment_randomly(stream, rng))
    raise BadInputError(f'There is no method "{method}". Choose from {", ".join(SEGMENTATION_METHODS)}.')


def _build_word_segments(stream: FeatureStream, segmentation: Segmentation) -> list[WordSegment]:
    spans, embeddings = segmentation.spans, segmentation.embeddings
    _, labels, cluster_sizes = np.unique(segmentation.labels, return_inverse=True, return_counts=True)
    word_ids = 1 + np.argsort(np.argsort(-cluster_sizes, kind="stable"))[labels]
    similarities = (embeddings * compute_unit_centroids(embeddings, labels)[labels]).sum(axis=1)
    distances = np.maximum(1 - similarities, 0).round(4)
    recording_indices = np.searchsorted(stream.recording_offsets, spans[:, 0], "right") - 1
    times_s = np.round((spans - stream.recording_offsets[recording_indices, None]) * stream.hop_s, 3)
    return [
        WordSegment(int(recording_index), float(start_s), float(end_s), int(word_id), float(distance))
        for recording_index, (start_s, end_s), word_id, distance in zip(
            recording_indices, times_s, word_ids, distances, strict=True
        )
    ]
