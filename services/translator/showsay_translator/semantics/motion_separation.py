"""Clusters episodes into motions by speech and perception jointly.

Agglomerative clustering merges the most similar groups first. Two groups stay apart if their phrases differ
by a word and their paths differ in any consistent way. Either alone is not enough: other words for the same
paths are synonyms or fillers, and other paths for the same words are free variation.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log
from statistics import fmean

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import logsumexp

from showsay.arrays import Floats, Ints
from showsay_translator.grounded.acoustic.carrier_phrases import CarrierBank


@dataclass(frozen=True)
class SeparationConfig:
    """Tuned on simulated lessons of 6 to 30 motions, with synonyms and without, GRID and ecat-events."""

    min_word_contrast: float = 0.3  # between two phrases that differ by a word
    min_rare_word_contrast: float = 0.45  # against a single phrase, which may be only badly recorded
    clear_word_contrast: float = 0.6
    contrast_log_odds_scale: float = 12
    max_same_phrase_contrast: float = 0.25
    path_distance_weight: float = 0.1  # relative to the phrases' cosine distance
    variance_prior_count: float = 0.25
    min_gain_per_episode: float = 0.3  # in nats: that of two groups about two standard deviations apart
    min_settled_size: int = 3


CONFIG = SeparationConfig()


@dataclass(frozen=True)
class MotionGroup:
    indices: list[int]
    key: str  # that most of its episodes had; another group may have it too
    is_distinct: bool  # whether both speech and perception separate it from every other group


def separate_motions(keys: Sequence[str], carriers: CarrierBank, descriptors: Floats) -> list[MotionGroup]:
    """Regroup U episodes, and return the groups with the largest first.

    Args:
        keys: Each episode's motion so far. Groups with one key are merged unless they are shown to differ,
            and groups with two keys only if they are shown to be the same.
        carriers: Each episode's phrase.
        descriptors: (U, F) features of each episode's path, in units of their noise. Those of the landmark
            are NaN without one.
    """
    if not keys:
        return []
    comparison = _GroupComparison(keys, carriers, descriptors)
    phrase_distances, path_distances = carriers.compute_distances(), _compute_distances(descriptors)
    distances = phrase_distances + CONFIG.path_distance_weight * path_distances
    groups = _agglomerate(list(np.arange(len(keys))[:, None]), distances, comparison.can_merge)
    groups = _reassign_strays(groups, phrase_distances, path_distances)
    groups = sorted(_agglomerate(groups, distances, comparison.can_merge), key=len, reverse=True)
    settled = [index for index, group in enumerate(groups) if len(group) >= CONFIG.min_settled_size]
    confusable = {
        index
        for pair in combinations(settled, 2)
        if not comparison.are_distinct(groups[pair[0]], groups[pair[1]])
        for index in pair
    }
    return [
        MotionGroup(
            group.tolist(),
            comparison.get_key(group),
            is_distinct=index in settled and index not in confusable,
        )
        for index, group in enumerate(groups)
    ]


@dataclass(frozen=True, eq=False)
class _GroupComparison:
    """Tests on two groups of episode indices."""

    keys: Sequence[str]
    carriers: CarrierBank
    descriptors: Floats

    def get_key(self, group: Ints) -> str:
        counts: Counter[str] = Counter(self.keys[index] for index in group.tolist())
        return counts.most_common(1)[0][0]

    def are_distinct(self, first: Ints, second: Ints) -> bool:
        if self._has_landmark(second):
            first, second = second, first
        contrasts = self._measure_contrasts(first, second)
        differ_in_landmark = self._has_landmark(first) and not self._has_landmark(second)
        smaller_size, larger_size = sorted([len(first), len(second)])
        if smaller_size == 1:  # if it lacks the other group's word, it is a rare motion or a rare synonym
            return (
                larger_size >= CONFIG.min_settled_size
                and max(contrasts) > CONFIG.min_rare_word_contrast
                and (differ_in_landmark or self._compare_paths(first, second) > 0)
            )
        if differ_in_landmark and min(contrasts) > CONFIG.min_word_contrast:
            return True
        # A landmark's name counts as a word, except in so few episodes that alignment may have missed it.
        has_further_name = self.carriers.count_names(first) > self.carriers.count_names(second)
        if differ_in_landmark and has_further_name and smaller_size >= CONFIG.min_settled_size:
            contrasts = max(contrasts[0], CONFIG.clear_word_contrast), contrasts[1]
        if max(contrasts) < CONFIG.min_word_contrast:
            return False
        # The groups were formed to differ, so a faint word needs more evidence from the paths.
        word_log_odds = CONFIG.contrast_log_odds_scale * (fmean(contrasts) - CONFIG.clear_word_contrast)
        return self._compare_paths(first, second) + min(word_log_odds, 0) > 0

    def can_merge(self, first: Ints, second: Ints) -> bool:
        if self.get_key(first) == self.get_key(second):
            return not self.are_distinct(first, second)
        return (
            max(len(first), len(second)) >= CONFIG.min_settled_size
            and max(self._measure_contrasts(first, second)) < CONFIG.max_same_phrase_contrast
            and self._compare_paths(first, second) < 0
        )

    def _has_landmark(self, group: Ints) -> bool:
        return bool(np.isfinite(self.descriptors[group]).all(axis=1).mean() > 0.5)

    def _compare_paths(self, first: Ints, second: Ints) -> float:
        return compute_difference_log_odds(self.descriptors[first], self.descriptors[second])

    def _measure_contrasts(self, first: Ints, second: Ints) -> tuple[float, float]:
        return self.carriers.measure_contrast(first, second), self.carriers.measure_contrast(second, first)


def compute_difference_log_odds(first: Floats, second: Floats) -> float:
    """Return the log odds that two samples of (n, F) descriptors differ in some feature's mean or variance.

    It is a BIC approximation to a Bayes factor, averaged over the features that both samples have.
    """
    is_shared = np.ones(first.shape[1], bool)
    for sample in first, second:
        is_shared &= np.isfinite(sample).mean(axis=0) > 0.5
    samples = first[:, is_shared], second[:, is_shared]
    pooled_variances = np.nanvar(np.concatenate(samples), axis=0, ddof=1)
    gains = np.zeros(len(pooled_variances))
    for sample in samples:
        counts, prior_count = np.isfinite(sample).sum(axis=0), CONFIG.variance_prior_count
        squares = counts * np.nanvar(sample, axis=0) + prior_count * pooled_variances
        gains += counts / 2 * (np.log1p(pooled_variances) - np.log1p(squares / (counts - 1 + prior_count)))
    episode_count = len(first) + len(second)
    # The bound keeps many episodes from making a slight difference significant.
    penalty = max(log(episode_count), CONFIG.min_gain_per_episode * episode_count)
    return float(logsumexp(gains) - log(len(gains)) - penalty)


def _compute_distances(descriptors: Floats) -> Floats:
    """Return (U, U) mean log distances, which no single feature dominates."""
    distances = np.array([np.log1p(pdist(feature[:, None])) for feature in descriptors.T])
    return np.asarray(squareform(np.nanmean(distances, axis=0)))


def _build_membership(groups: Sequence[Ints]) -> Floats:
    """Return the (U, G) one-hot group of each episode."""
    membership = np.zeros((sum(map(len, groups)), len(groups)))
    for column, group in enumerate(groups):
        membership[group, column] = 1
    return membership


def _reassign_strays(groups: Sequence[Ints], phrase_distances: Floats, path_distances: Floats) -> list[Ints]:
    """Move each episode whose phrase is nearest to another group, if its path is nearer to that group too."""
    membership = _build_membership(groups)
    other_counts = membership.sum(axis=0) - membership
    phrase_means, path_means = (
        distances @ membership / other_counts.clip(1) for distances in (phrase_distances, path_distances)
    )
    rows, labels = np.arange(len(membership)), membership.argmax(axis=1)
    nearest = np.where(other_counts > 1, phrase_means, np.inf).argmin(axis=1)
    is_stray = (phrase_means[rows, nearest] < phrase_means[rows, labels]) & (
        path_means[rows, nearest] < path_means[rows, labels]
    )
    labels = np.where(is_stray, nearest, labels)
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _agglomerate(
    initial: Sequence[Ints], episode_distances: Floats, can_merge: Callable[[Ints, Ints], bool]
) -> list[Ints]:
    """Run average-linkage clustering from the `initial` groups, skipping pairs that `can_merge` rejects."""
    groups = dict(enumerate(initial))
    weights = _build_membership(initial) / list(map(len, initial))
    distances = weights.T @ episode_distances @ weights
    np.fill_diagonal(distances, np.inf)
    pending = distances.copy()
    while np.isfinite(pending.min()):
        first, second = divmod(int(pending.argmin()), len(pending))
        if not can_merge(groups[first], groups[second]):
            pending[first, second] = pending[second, first] = np.inf
            continue
        sizes = len(groups[first]), len(groups[second])
        merged = np.average(distances[[first, second]], axis=0, weights=sizes)
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
        for matrix in distances, pending:
            matrix[first] = matrix[:, first] = merged
            matrix[second] = matrix[:, second] = np.inf
    return list(groups.values())
