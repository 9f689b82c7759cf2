"""Clusters episodes into motions from tracks alone, with the landmarks and the cluster count latent.

The model is a Gaussian mixture. Each component has mean start-relative features and, optionally, mean
landmark-relative features. An object is scored as a landmark by its likelihood ratio against synthetic
distractors around the same path, so components with and without a landmark are on one scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import logsumexp, softmax

from showsay.arrays import Bools, Floats, Ints
from showsay_motion.models.direction_prior import compute_headings
from showsay_motion.models.gaussian_emissions import CONFIG as EMISSION_CONFIG
from showsay_motion.models.gaussian_emissions import STATE_COUNT
from showsay_motion.path_geometry import Complexes, compute_median_extent_m, project_to_plane
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.candidates import POINT_COUNT, Candidate, compute_candidate_priors
from showsay_motion.preprocessing.containment import ends_inside_landmark
from showsay_motion.preprocessing.features import PathFeatures, compute_landmark_features


@dataclass(frozen=True)
class ClusteringConfig:
    """Tuned on ecat-events, ecat-slide and simulated episodes."""

    feature_std: float = 0.3  # within a motion
    component_penalty: float = 1.5  # times the log of the episode count, as in BIC
    missed_landmark_odds: float = 0.02  # the floor for a landmark that does not fit
    iteration_count: int = 8
    max_fitted_episodes: int = 200  # further episodes are only assigned to components
    min_heading_cluster_size: int = 3
    min_heading_definition: float = 0.9  # the mean magnitude of the headings
    min_heading_resultant: float = 0.965  # uniform headings within a quadrant give 0.9
    distractor_bearing_count: int = 7
    # From a path's centroid, in units of the median path extent.
    distractor_distances: tuple[float, ...] = (0.25, 0.5, 0.75, 1, 1.3, 1.7, 2.2)
    min_path_extent_m: float = 0.2


CONFIG = ClusteringConfig()


@dataclass(frozen=True, eq=False)
class _FeatureVectors:
    """K candidates or component means, in units of `feature_std`."""

    start: Floats  # (K, F)
    landmark: Floats  # (K, G), NaN without a landmark

    @property
    def has_landmark(self) -> Bools:
        return np.asarray(~np.isnan(self.landmark[:, 0]))

    def __getitem__(self, indices: Ints) -> _FeatureVectors:
        return _FeatureVectors(self.start[indices], self.landmark[indices])


class _EpisodeBatch:
    """The C candidates of E episodes, as feature vectors."""

    def __init__(self, episodes: Sequence[Sequence[Candidate]]) -> None:
        batch = CandidateBatch([candidate for candidates in episodes for candidate in candidates])
        self.episode_indices = np.repeat(np.arange(len(episodes)), list(map(len, episodes)))
        self.episode_offsets = np.unique(self.episode_indices, return_index=True)[1]
        self.has_landmark = batch.has_landmark
        self.vectors = _FeatureVectors(
            start=_vectorize_features(batch.start_features),
            landmark=np.where(
                batch.has_landmark[:, None], _vectorize_features(batch.landmark_features), np.nan
            ),
        )
        self._log_priors = np.log(np.concatenate(list(map(compute_candidate_priors, episodes))))
        # Each trajector's candidates share its path, and start with the one that has no landmark.
        self._path_indices = np.cumsum(~batch.has_landmark) - 1
        self._distractors = _build_distractor_vectors(
            batch.paths_m[~batch.has_landmark], batch.in_image_plane
        )

    def score_candidates(self, components: _FeatureVectors) -> Floats:
        """Return (C, K) log scores, including the candidates' priors."""
        rows, columns = self.has_landmark, components.has_landmark
        landmark_means = components.landmark[columns]
        scores = _compute_log_densities(self.vectors.start, components.start) + self._log_priors[:, None]
        landmark_scores = _compute_log_densities(self.vectors.landmark[rows], landmark_means)
        distractor_totals = logsumexp(_compute_log_densities(self._distractors, landmark_means), axis=1)
        log_count = np.log(self._distractors.shape[1] + 1)
        baselines = np.logaddexp(distractor_totals[self._path_indices[rows]], landmark_scores) - log_count
        missed_log_odds = np.log(CONFIG.missed_landmark_odds)
        scores[np.ix_(rows, columns)] += np.logaddexp(landmark_scores - baselines, missed_log_odds)
        scores[np.ix_(~rows, columns)] += 2 * missed_log_odds
        scores[np.ix_(rows, ~columns)] = -np.inf
        return np.asarray(scores)

    def marginalize_candidates(self, scores: Floats) -> Floats:
        """Reduce (C, K) log scores to (E, K)."""
        return np.asarray(np.logaddexp.reduceat(scores, self.episode_offsets))


def cluster_episodes(episodes: Sequence[Sequence[Candidate]], seed: int = 0) -> Ints:
    """Cluster episodes by path shape, containment and heading.

    Args:
        episodes: Each episode's candidates. None may be empty.
        seed: Selects the episodes that the mixture is fitted to.

    Returns:
        Each episode's cluster label, consecutive from 0.
    """
    batch_size = CONFIG.max_fitted_episodes
    sample_indices = np.random.default_rng(seed).permutation(len(episodes))[:batch_size].tolist()
    components = _fit_mixture(_EpisodeBatch([episodes[index] for index in sample_indices]))
    component_labels = []
    for start in range(0, len(episodes), batch_size):
        batch = _EpisodeBatch(episodes[start : start + batch_size])
        component_labels.append(
            batch.marginalize_candidates(batch.score_candidates(components)).argmax(axis=1)
        )
    # Paths that end on a flat landmark and inside a container have the same shape.
    is_contained = [any(map(ends_inside_landmark, candidates)) for candidates in episodes]
    shape_labels = 2 * np.concatenate(component_labels) + np.where(is_contained, 1, 0)
    heading_labels = np.zeros(len(episodes), int)
    for shape_label in np.unique(shape_labels).tolist():
        indices = np.flatnonzero(shape_labels == shape_label)
        paths_m = np.array([episodes[index][0].path_m for index in indices.tolist()])
        heading_labels[indices] = _cluster_headings(compute_headings(paths_m))
    return np.asarray(np.unique(shape_labels * len(episodes) + heading_labels, return_inverse=True)[1])


def _cluster_headings(headings: Complexes) -> Ints:
    """Split paths of one shape by heading, such as left and right, if the headings form tight clusters."""
    single_cluster = np.zeros(len(headings), int)
    if len(headings) < 2 * CONFIG.min_heading_cluster_size:
        return single_cluster
    if np.abs(headings).mean() < CONFIG.min_heading_definition:
        return single_cluster
    dendrogram = linkage(np.column_stack([headings.real, headings.imag]), "average")
    labels: Ints = fcluster(dendrogram, 1.0, "distance") - 1
    resultants = np.bincount(labels, headings.real) + 1j * np.bincount(labels, headings.imag)
    is_tight = np.abs(resultants).sum() / len(labels) > CONFIG.min_heading_resultant
    if is_tight and np.bincount(labels).min() >= CONFIG.min_heading_cluster_size:
        return labels
    return single_cluster


def _fit_mixture(batch: _EpisodeBatch) -> _FeatureVectors:
    """Run expectation-maximization from greedily selected exemplars, pruning at each iteration."""
    penalty = CONFIG.component_penalty * np.log(len(batch.episode_offsets) + 1)
    exemplar_scores = batch.marginalize_candidates(batch.score_candidates(batch.vectors))
    components = batch.vectors[_select_exemplars(exemplar_scores, penalty)]
    landmark_vectors = np.nan_to_num(batch.vectors.landmark)
    for _ in range(CONFIG.iteration_count):
        scores = batch.score_candidates(components)
        retained = _prune_components(batch.marginalize_candidates(scores), penalty)
        scores, components = scores[:, retained], components[retained]
        episode_totals = logsumexp(batch.marginalize_candidates(scores), axis=1)
        responsibilities = np.exp(scores - episode_totals[batch.episode_indices, None])
        start_weights = _normalize_responsibilities(responsibilities)
        landmark_weights = _normalize_responsibilities(responsibilities * batch.has_landmark[:, None])
        components = _FeatureVectors(
            start=start_weights @ batch.vectors.start,
            landmark=np.where(components.has_landmark[:, None], landmark_weights @ landmark_vectors, np.nan),
        )
    return components


def _normalize_responsibilities(responsibilities: Floats) -> Floats:
    """Convert (C, K) responsibilities to (K, C) weights that sum to 1 for each component."""
    return np.asarray(softmax(np.log(responsibilities + 1e-12), axis=0).T)


def _select_exemplars(scores: Floats, penalty: float) -> Ints:
    """Greedily select columns of (E, C) `scores`, while each gains at least half of `penalty`."""
    scores = np.maximum(scores, -1e3)
    selected = [int(scores.sum(axis=0).argmax())]
    while True:
        gains = np.maximum(scores - scores[:, selected].max(axis=1, keepdims=True), 0).sum(axis=0)
        if gains.max() < penalty / 2:
            return np.array(selected)
        selected.append(int(gains.argmax()))


def _prune_components(scores: Floats, penalty: float) -> Ints:
    """Return the columns of (E, K) `scores` that survive backward elimination at `penalty`."""
    retained = np.arange(scores.shape[1])
    while len(retained) > 1:
        reduced_likelihoods = [
            _compute_log_likelihood(scores[:, np.delete(retained, index)]) for index in range(len(retained))
        ]
        losses = _compute_log_likelihood(scores[:, retained]) - np.array(reduced_likelihoods)
        if losses.min() > penalty:
            break
        retained = np.delete(retained, losses.argmin())
    return retained


def _compute_log_likelihood(scores: Floats) -> float:
    mixture_weights = softmax(scores, axis=1).mean(axis=0) + 1e-9
    return float(logsumexp(scores + np.log(mixture_weights), axis=1).sum())


def _vectorize_features(features: PathFeatures) -> Floats:
    path_count = len(features.pointwise)
    state_means = features.pointwise.reshape(path_count, STATE_COUNT, POINT_COUNT // STATE_COUNT, -1).mean(2)
    state_weight = np.sqrt(EMISSION_CONFIG.point_weight * POINT_COUNT / STATE_COUNT)
    weighted = state_means.reshape(path_count, -1) * state_weight
    return np.asarray(np.hstack([weighted, features.summary]) / CONFIG.feature_std, np.float32)


def _compute_log_densities(vectors: Floats, means: Floats) -> Floats:
    """Return the (..., K) log densities, up to a constant, of (..., F) `vectors` under unit Gaussians."""
    squared_norms = np.square(vectors).sum(axis=-1, keepdims=True) + np.square(means).sum(axis=1)
    return np.asarray(vectors @ means.T - squared_norms / 2)


def _build_distractor_vectors(paths_m: Floats, in_image_plane: bool) -> Floats:
    """Return (paths, positions, G) landmark features for a polar grid of positions around each path."""
    planar_m = project_to_plane(paths_m)
    centroids_m = planar_m.mean(axis=1)
    extent_m = max(compute_median_extent_m(paths_m), CONFIG.min_path_extent_m)
    bearings = np.exp(1j * np.linspace(0, np.pi, CONFIG.distractor_bearing_count))
    offsets_m = extent_m * np.outer(CONFIG.distractor_distances, bearings).ravel()
    path_axes = np.exp(1j * np.angle(centroids_m - planar_m[:, 0]))
    positions_m = (centroids_m[:, None] + path_axes[:, None] * offsets_m).ravel()
    features = compute_landmark_features(
        paths_m.repeat(len(offsets_m), axis=0),
        np.column_stack([positions_m.real, positions_m.imag, np.zeros(len(positions_m))]),
        in_image_plane,
    )
    return _vectorize_features(features).reshape(len(paths_m), len(offsets_m), -1)
