"""Infers, without labels, whether a motion has a landmark and which object it is.

In path-aligned coordinates, a landmark has the same position in every episode, and a distractor can be
anywhere. The two hypotheses are compared by their Bayes factor, marginalized over a grid of positions and
each episode's objects, so that a few episodes are enough.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from showsay.arrays import Floats
from showsay_motion.models.direction_prior import DirectionPrior, compute_headings
from showsay_motion.models.training_examples import ExampleSet
from showsay_motion.path_geometry import compute_median_extent_m, compute_path_lengths_m, project_to_plane


@dataclass(frozen=True)
class LandmarkInferenceConfig:
    """Tuned on ecat-events, ecat-slide and simulated paths, as were this module's grids."""

    reference_extent_m: float = 0.35  # the grids suit paths up to this extent, and scale with larger ones
    outlier_probability: float = 0.05  # that an episode's landmark is missed or misplaced
    position_prior_scale_m: float = 0.2
    min_straightness: float = 0.7  # horizontal displacement over path length
    # A straight slide is meaningless without a landmark, unless its heading is constant.
    straight_path_log_odds: float = 4.0
    constant_heading_log_odds: float = 1.0


CONFIG = LandmarkInferenceConfig()

_LONGITUDINAL_GRID_M = np.arange(-0.45, 0.46, 0.03)  # from the path's start, centroid or end
_LATERAL_GRID_M = np.arange(0, 0.31, 0.03)
_POSITION_STDS_M = np.array([0.02, 0.045, 0.1])
_DISTRACTOR_DISTANCES_M = np.geomspace(0.2, 0.8, 7)  # medians, from the path's centroid
_DISTRACTOR_LOG_STDS = np.array([0.4, 0.7])


@dataclass(frozen=True, eq=False)
class LandmarkEvidence:
    log_odds: float  # that the motion has a landmark
    candidate_log_scores: Floats  # (C,) for each candidate's object being that landmark


def infer_landmarks(example_set: ExampleSet) -> LandmarkEvidence:
    """Return the evidence in one motion's `example_set`, all of whose candidates must have a landmark."""
    paths_m, priors = example_set.batch.paths_m, example_set.priors
    planar_m = project_to_plane(paths_m)
    centroids_m = planar_m.mean(axis=1)
    rotations = np.exp(-1j * np.angle(centroids_m - planar_m[:, 0]))
    anchors_m = np.stack([planar_m[:, 0], centroids_m, planar_m[:, -1]])
    offsets_m = (project_to_plane(example_set.batch.landmarks_m) - anchors_m) * rotations  # (3, C)
    offsets_m /= max(compute_median_extent_m(paths_m) / CONFIG.reference_extent_m, 1)
    episode_offsets = np.unique(example_set.episode_indices, return_index=True)[1]
    weights = priors / np.add.reduceat(priors, episode_offsets)[example_set.episode_indices]

    distractor_densities = _compute_distractor_densities(np.abs(offsets_m[1]))
    distractor_density = distractor_densities[np.log(distractor_densities).sum(axis=1).argmax()]
    stds_m = _POSITION_STDS_M[:, None]
    longitudinal = _compute_normal_density(
        offsets_m.real[:, None, None], _LONGITUDINAL_GRID_M[:, None, None], stds_m
    ).reshape(-1, len(priors))
    left = _compute_normal_density(offsets_m.imag[0], _LATERAL_GRID_M[:, None, None], stds_m)
    right = _compute_normal_density(-offsets_m.imag[0], _LATERAL_GRID_M[:, None, None], stds_m)
    lateral = (left + right).reshape(-1, len(priors)) / 2 / distractor_density
    likelihood_ratios = np.add.reduceat(longitudinal[:, None] * (lateral * weights), episode_offsets, axis=2)
    outlier = CONFIG.outlier_probability
    grid_scores = np.log(outlier + (1 - outlier) * likelihood_ratios).sum(axis=2) + _compute_grid_log_priors()

    best_row, best_column = np.unravel_index(grid_scores.argmax(), grid_scores.shape)
    return LandmarkEvidence(
        log_odds=float(logsumexp(grid_scores)) + _compute_prior_log_odds(paths_m, weights),
        candidate_log_scores=np.log(priors * (outlier + longitudinal[best_row] * lateral[best_column])),
    )


def _compute_normal_density(values: Floats, means: Floats, stds: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * ((values - means) / stds) ** 2) / (np.sqrt(2 * np.pi) * stds))


def _compute_distractor_densities(distances_m: Floats) -> Floats:
    """Return (hypotheses, C) densities per square meter, for a uniform bearing and a log-normal distance."""
    distances_m = np.maximum(distances_m, 0.05)
    radial = _compute_normal_density(
        np.log(distances_m), np.log(_DISTRACTOR_DISTANCES_M)[:, None, None], _DISTRACTOR_LOG_STDS[:, None]
    )
    return np.asarray(radial.reshape(-1, len(distances_m)) / (2 * np.pi * distances_m**2) + 0.02)


def _compute_grid_log_priors() -> Floats:
    """Favor positions near the path, with half of the mass on the path's axis."""
    longitudinal = np.exp(-np.abs(_LONGITUDINAL_GRID_M) / CONFIG.position_prior_scale_m)
    lateral = np.exp(-_LATERAL_GRID_M / CONFIG.position_prior_scale_m)
    lateral[0] = lateral[1:].sum()
    std_count = len(_POSITION_STDS_M)
    priors = np.outer(np.tile(longitudinal.repeat(std_count), 3), lateral.repeat(std_count))
    return np.asarray(np.log(priors / priors.sum()))


def _compute_prior_log_odds(paths_m: Floats, weights: Floats) -> float:
    straightness = np.abs(project_to_plane(paths_m[:, -1] - paths_m[:, 0])) / compute_path_lengths_m(paths_m)
    if np.average(straightness, weights=weights) < CONFIG.min_straightness:
        return 0.0
    if DirectionPrior.fit(compute_headings(paths_m), weights).is_informative:
        return CONFIG.constant_heading_log_odds
    return CONFIG.straight_path_log_odds
