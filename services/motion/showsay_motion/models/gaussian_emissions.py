"""An HMM's Gaussian emission densities for one feature set, and their estimation from few examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from showsay.arrays import Floats
from showsay_motion.models import hmm
from showsay_motion.preprocessing.candidates import POINT_COUNT
from showsay_motion.preprocessing.features import PathFeatures

STATE_COUNT = 8


@dataclass(frozen=True)
class EmissionConfig:
    """Tuned on ecat-events and ecat-slide, at five episodes per motion."""

    point_weight: float = 2 / POINT_COUNT  # neighboring points are correlated, so a path counts as two
    pooled_episode_count: int = 30  # a motion's own variances outweigh the pooled ones only beyond this
    prior_episode_count: float = 1.0
    prior_variance: float = 0.2**2
    variance_floor: float = 0.04**2  # planar tracks have no variance in height


CONFIG = EmissionConfig()


@dataclass(frozen=True, eq=False)
class GaussianEmissions:
    means: Floats  # (STATE_COUNT, F), of the pointwise features
    variances: Floats
    summary_means: Floats  # (G,)
    summary_variances: Floats

    def compute_log_densities(self, features: PathFeatures) -> Floats:
        """Return (C, POINT_COUNT, STATE_COUNT) log densities, with the summary's divided among the points."""
        summary = hmm.compute_log_gaussian(features.summary, self.summary_means, self.summary_variances)
        pointwise = hmm.compute_log_emissions(features.pointwise, self.means, self.variances)
        return pointwise * CONFIG.point_weight + summary[:, None, None] / POINT_COUNT

    def compute_expected_log_density(self) -> float:
        """Return the mean log density of paths drawn from this model: its negative entropy."""
        pointwise = -0.5 * np.log(2 * np.pi * np.e * self.variances)
        summary = -0.5 * np.log(2 * np.pi * np.e * self.summary_variances)
        return float(pointwise.sum(axis=1).mean() * POINT_COUNT * CONFIG.point_weight + summary.sum())


@dataclass(frozen=True, eq=False)
class AlignedFeatures:
    """One motion's weighted examples, softly aligned to states."""

    features: PathFeatures
    weights: Floats  # (C,); an episode's candidates sum to at most 1
    occupancy: Floats  # (C, POINT_COUNT, STATE_COUNT)


class _Moments(NamedTuple):
    means: Floats
    variances: Floats


def build_uniform_occupancy(path_count: int) -> Floats:
    """Return the flat-start alignment of `path_count` paths: equally many points in each state."""
    occupancy = np.eye(STATE_COUNT).repeat(POINT_COUNT // STATE_COUNT, axis=0)
    return np.broadcast_to(occupancy, (path_count, POINT_COUNT, STATE_COUNT))


def estimate_emissions(motions: Sequence[AlignedFeatures]) -> list[GaussianEmissions]:
    """Return Baum-Welch's M-step for each of `motions`, with variances shrunk toward the pooled ones."""
    if not motions:
        return []
    episode_counts = np.array([motion.weights.sum() for motion in motions])
    pointwise = [
        _compute_moments(motion.features.pointwise, motion.occupancy * motion.weights[:, None, None])
        for motion in motions
    ]
    summary = [
        _compute_moments(motion.features.summary[:, None], motion.weights[:, None, None])
        for motion in motions
    ]
    pointwise_variances = _shrink_variances(pointwise, episode_counts)
    summary_variances = _shrink_variances(summary, episode_counts)
    return [
        GaussianEmissions(
            means=pointwise[index].means,
            variances=pointwise_variances[index],
            summary_means=summary[index].means[0],
            summary_variances=summary_variances[index, 0],
        )
        for index in range(len(motions))
    ]


def _compute_moments(values: Floats, weights: Floats) -> _Moments:
    """Return the (S, F) moments of (C, T, F) `values` with (C, T, S) `weights`."""
    normalized = weights.reshape(-1, weights.shape[-1]).T / (weights.sum(axis=(0, 1))[:, None] + 1e-12)
    rows = values.reshape(-1, values.shape[-1])
    means = normalized @ rows
    return _Moments(means, np.maximum(normalized @ rows**2 - means**2, 0))


def _shrink_variances(motion_moments: Sequence[_Moments], episode_counts: Floats) -> Floats:
    sums_of_squares = (
        np.array([moments.variances for moments in motion_moments]) * episode_counts[:, None, None]
    )
    degrees_of_freedom = np.maximum(episode_counts - 1, 0)[:, None, None]
    prior_count, pooled_count = CONFIG.prior_episode_count, CONFIG.pooled_episode_count
    pooled = (sums_of_squares.sum(axis=0) + prior_count * CONFIG.prior_variance) / (
        degrees_of_freedom.sum() + prior_count
    )
    shrunk = (sums_of_squares + pooled_count * pooled) / (degrees_of_freedom + pooled_count)
    return np.asarray(shrunk + CONFIG.variance_floor)
