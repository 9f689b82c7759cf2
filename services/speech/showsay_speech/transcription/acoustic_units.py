"""Unsupervised discovery of syllable-like acoustic units in a learner's own speech, in any language.

A unit is a cluster of encoder frames. An utterance is segmented into runs of one unit by duration-penalized
dynamic programming (Kamper and van Niekerk, 2021), with the penalty set so that runs last about a syllable.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from showsay.algorithms.kmeans import sample_kmeans_plus_plus
from showsay.algorithms.lda import LinearProjection, compute_scatter, fit_lda
from showsay.arrays import Floats, Ints, pack_arrays, unpack_arrays
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError
from showsay.utils.import_lock import IMPORT_LOCK
from showsay_speech.transcription.syllable import Syllable


@dataclass(frozen=True)
class AcousticUnitConfig:
    """Tuned for the text translators' accuracy on the units of simulated Japanese and English."""

    target_run_frames: int = 4
    tokens_per_unit: int = 12
    min_units: int = 8
    max_units: int = 96
    iteration_count: int = 4
    penalty_iteration_count: int = 3
    initial_penalty: float = 0.1
    max_penalty: float = 2.0
    max_utterances: int = 500
    silence_threshold_db: float = -24


CONFIG = AcousticUnitConfig()


@dataclass(frozen=True, eq=False)
class AcousticUnitModel:
    projection: LinearProjection
    centroids: Floats  # (K, d)
    switch_penalty: float

    def transcribe_features(self, features: SpeechFeatures) -> list[Syllable]:
        """Return the non-silent runs of an utterance's `features`, named u0, u1 and so on."""
        if not len(features.frames):
            return []
        costs = _compute_unit_costs(self.projection.project(features.frames), self.centroids)
        labels = decode_unit_labels(costs, self.switch_penalty)
        boundaries = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]
        return [
            Syllable(
                text=f"u{labels[start]}",
                start_s=features.start_s + start * features.hop_s,
                end_s=features.start_s + end * features.hop_s,
            )
            for start, end in pairwise(boundaries)
            if np.median(features.levels_db[start:end]) > CONFIG.silence_threshold_db
        ]

    def to_bytes(self) -> bytes:
        arrays = {"centre": self.projection.centre, "axes": self.projection.axes, "centres": self.centroids}
        return pack_arrays(arrays, {"penalty": self.switch_penalty})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays, metadata = unpack_arrays(data)
        return cls(LinearProjection(arrays["centre"], arrays["axes"]), arrays["centres"], metadata["penalty"])


def decode_unit_labels(costs: Floats, switch_penalty: float) -> Ints:
    """Return the (T,) labels that minimize the sum of (T, K) `costs` plus `switch_penalty` per change."""
    path_costs = costs.copy()
    for frame in range(1, len(costs)):
        path_costs[frame] += np.minimum(path_costs[frame - 1], path_costs[frame - 1].min() + switch_penalty)
    labels = path_costs.argmin(axis=1)
    switch_costs = path_costs.min(axis=1) + switch_penalty
    for frame in reversed(range(len(costs) - 1)):
        if path_costs[frame, labels[frame + 1]] <= switch_costs[frame]:
            labels[frame] = labels[frame + 1]
    return np.asarray(labels)


def train_acoustic_units(utterances: Sequence[SpeechFeatures], seed: int = 0) -> AcousticUnitModel:
    """Learn a unit inventory.

    Args:
        utterances: Features with augmentations, whose variation the units learn to ignore.
        seed: Seeds the sampling of utterances and the k-means initialization.

    Raises:
        BadInputError: Every utterance is silent.
    """
    with IMPORT_LOCK:
        from scipy.cluster.vq import kmeans2  # slow to import, and most callers only transcribe

    rng = np.random.default_rng(seed)
    utterances = [utterance for utterance in utterances if len(utterance.frames)]
    if not utterances:
        raise BadInputError("There is no speech to discover units in.")
    sample_indices = rng.permutation(len(utterances))[: CONFIG.max_utterances]
    variant_sets = [utterances[index].variants for index in sample_indices]  # each (variants, T, D)
    residuals = (variants - variants.mean(axis=0) for variants in variant_sets)
    projection = fit_lda(compute_scatter(variant_sets), compute_scatter(residuals))
    sequences = [projection.project(variants).mean(axis=0) for variants in variant_sets]
    points = np.concatenate(sequences)
    token_count = len(points) / CONFIG.target_run_frames
    min_units = min(CONFIG.min_units, len(points))
    unit_count = int(np.clip(token_count / CONFIG.tokens_per_unit, min_units, CONFIG.max_units))
    smoothed = np.concatenate([uniform_filter1d(sequence, 3, axis=0) for sequence in sequences])
    with warnings.catch_warnings(action="ignore"):  # an empty cluster is only a unit that is never output
        centroids = kmeans2(smoothed, sample_kmeans_plus_plus(smoothed, unit_count, rng), minit="matrix")[0]
    penalty = CONFIG.initial_penalty
    for _ in range(CONFIG.iteration_count):
        costs = _compute_unit_costs(points, centroids)
        for _ in range(CONFIG.penalty_iteration_count):
            labels = decode_unit_labels(costs, penalty)
            mean_run_frames = len(labels) / (np.count_nonzero(np.diff(labels)) + 1)
            penalty = min(penalty * (CONFIG.target_run_frames / mean_run_frames) ** 2, CONFIG.max_penalty)
        centroids = np.array([points[labels == unit].mean(axis=0) for unit in np.unique(labels)])
    return AcousticUnitModel(projection, centroids, penalty)


def _compute_unit_costs(points: Floats, centroids: Floats) -> Floats:
    """Return (T, K) squared distances minus each point's squared norm, which is the same for every unit."""
    return np.asarray((centroids**2).sum(axis=1) - 2 * points @ centroids.T)
