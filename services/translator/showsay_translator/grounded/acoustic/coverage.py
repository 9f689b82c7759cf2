"""Measures how well the taught speech accounts for every part of an utterance.

Each frame is matched to its nearest frame in the training utterances. An encoder's frame depends on its
context, so anything that was never taught, such as a negation or another verb ending, leaves a run of frames
that match worse than the rest.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import binary_dilation

from showsay.algorithms.kmeans import normalize_rows
from showsay.algorithms.lda import compute_scatter
from showsay.arrays import Bools, Floats, Ints
from showsay.domain.speech_features import SpeechFeatures
from showsay_translator.grounded.acoustic.spans import GAP


@dataclass(frozen=True)
class CoverageConfig:
    """Tuned on simulated Japanese and English negations."""

    dimension_count: int = 192
    max_frames: int = 16_000
    short_window_frames: int = 3
    long_window_frames: int = 6
    leftover_window_frames: int = 10
    edge_frames: int = 8  # of speech, in the head and in the tail
    boundary_tolerance_frames: int = 2
    # A frame counts from this level or the noise's, and counts fully `level_ramp_db` above it.
    min_level_db: float = -30
    level_ramp_db: float = 12
    min_speech_weight: float = 0.7


CONFIG = CoverageConfig()


class AlignedSpeech(NamedTuple):
    features: SpeechFeatures
    frame_words: Ints  # (T,) word indices, or GAP


class Mismatch(NamedTuple):
    """Cosine distances. The first is the median frame's, and the others are the worst window's excess.

    Noise and a new voice raise the median. Untaught speech raises the excess of its region.
    """

    median: float
    anywhere_short: float
    anywhere_long: float
    head_short: float
    head_long: float
    tail_short: float
    tail_long: float
    gap_short: float
    gap_long: float
    leftover: float  # gaps against taught gaps only, which finds a taught word that fills no role


@dataclass(frozen=True, eq=False, kw_only=True)
class ExemplarBank:
    """N frames of training utterances."""

    feature_means: Floats  # (D,)
    feature_scales: Floats  # (D,)
    axes: Floats  # (D, d) principal axes
    frames: Floats  # (N, d), each the mean of its augmentations
    is_near_gap: Bools  # (N,)
    utterance_indices: Ints  # (N,)

    @classmethod
    def fit(cls, utterances: Sequence[AlignedSpeech]) -> Self:
        """Store `utterances`. Past `max_frames`, the latest few of each word are kept."""
        selected = {index: utterances[index] for index in _select_utterances(utterances)}
        scatter = compute_scatter(utterance.features.variants for utterance in selected.values())
        scales = np.sqrt(scatter.covariance.diagonal().clip(1e-9))
        _, axes = np.linalg.eigh(scatter.covariance / np.outer(scales, scales))
        axes = axes[:, -CONFIG.dimension_count :].astype(np.float32)
        empty = cls(
            feature_means=scatter.mean.astype(np.float32),
            feature_scales=scales.astype(np.float32),
            axes=axes,
            frames=np.zeros((0, axes.shape[1]), np.float32),
            is_near_gap=np.zeros(0, bool),
            utterance_indices=np.zeros(0, int),
        )
        return empty.add_utterances(selected)

    def add_utterances(self, utterances: dict[int, AlignedSpeech]) -> Self:
        """Return a copy with the frames of `utterances`, by index, appended."""
        frames, is_near_gap, indices = [self.frames], [self.is_near_gap], [self.utterance_indices]
        for index, (features, frame_words) in utterances.items():
            frames.append(normalize_rows(self.project_frames(features.variants).mean(axis=0)))
            is_near_gap.append(
                binary_dilation(frame_words == GAP, iterations=CONFIG.boundary_tolerance_frames)
            )
            indices.append(np.full(len(frame_words), index))
        return replace(
            self,
            frames=np.concatenate(frames).astype(np.float16).astype(np.float32),  # as they are stored
            is_near_gap=np.concatenate(is_near_gap),
            utterance_indices=np.concatenate(indices),
        )

    def measure_mismatch(self, utterance: AlignedSpeech, held_out_index: int | None = None) -> Mismatch:
        """Match `utterance` against the bank, without the training utterance `held_out_index`."""
        features, is_gap = utterance.features, utterance.frame_words == GAP
        cosines = self.frames @ self.project_frames(features.frames).T
        cosines[self.utterance_indices == held_out_index] = 0
        costs = 1 - cosines.max(axis=0)
        filler_costs = 1 - cosines[self.is_near_gap].max(axis=0, initial=0)
        median_cost = float(np.median(costs))
        min_level_db = np.clip(features.noise_db, CONFIG.min_level_db, -CONFIG.level_ramp_db)
        weights = np.clip((features.levels_db - min_level_db) / CONFIG.level_ramp_db, 0, 1)
        first, last = np.flatnonzero(weights >= CONFIG.min_speech_weight * weights.max())[[0, -1]]
        excesses = (costs - median_cost) * weights
        head, tail = excesses[: first + CONFIG.edge_frames], excesses[max(last + 1 - CONFIG.edge_frames, 0) :]
        peaks = [
            _find_peak(region, size)
            for region in (excesses, head, tail, excesses * is_gap)
            for size in (CONFIG.short_window_frames, CONFIG.long_window_frames)
        ]
        leftover = _find_peak((filler_costs - costs) * weights * is_gap, CONFIG.leftover_window_frames)
        return Mismatch._make([median_cost, *peaks, leftover])

    def project_frames(self, frames: Floats) -> Floats:
        """Map (..., D) encoder features to (..., d) unit vectors, comparable with the bank's."""
        return normalize_rows((frames - self.feature_means) / self.feature_scales @ self.axes)


def _find_peak(values: Floats, window_size: int) -> float:
    return float(np.convolve(values, np.full(window_size, 1 / window_size)).max())


def _select_utterances(utterances: Sequence[AlignedSpeech]) -> list[int]:
    word_counts: Counter[int] = Counter()
    ranks = {}  # how many later utterances have the utterance's rarest word
    for index in reversed(range(len(utterances))):
        words = np.unique(utterances[index].frame_words).tolist()
        ranks[index] = min(word_counts[word] for word in words)
        word_counts.update(words)
    indices = sorted(ranks, key=ranks.__getitem__)
    frame_totals = np.cumsum([len(utterances[index].frame_words) for index in indices])
    return sorted(indices[: np.searchsorted(frame_totals, CONFIG.max_frames) + 1])
