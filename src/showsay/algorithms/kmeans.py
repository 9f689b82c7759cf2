"""K-means: the spherical variant for unit vectors, and k-means++ initialization for the Euclidean one."""

import numpy as np
from scipy.sparse import csr_array

from showsay.arrays import Floats, Ints

_GREEDY_TRIAL_COUNT = 4


def normalize_rows(vectors: Floats) -> Floats:
    """Return `vectors` scaled to unit L2 norm along the last axis. A zero vector stays zero."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def sum_by_label(points: Floats, labels: Ints) -> Floats:
    """Return the (K, D) sums of (N, D) `points`, for the K distinct `labels` in ascending order."""
    ranks = np.unique(labels, return_inverse=True)[1]
    membership = csr_array((np.ones(len(ranks), np.float32), (ranks, np.arange(len(ranks)))))
    return np.asarray(membership @ points)


def compute_unit_centroids(points: Floats, labels: Ints) -> Floats:
    """Return the (K, D) mean directions of (N, D) `points`, for the distinct `labels` in ascending order."""
    return normalize_rows(sum_by_label(points, labels))


def assign_by_cosine(points: Floats, centroids: Floats) -> Ints:
    """Return, for each of (N, D) `points`, the index of the most similar of (K, D) unit `centroids`."""
    return np.asarray((points @ centroids.T).argmax(axis=1))


def refine_spherical_labels(points: Floats, labels: Ints, iteration_count: int) -> Ints:
    """Return `labels` after Lloyd iterations on (N, D) unit `points`. Empty clusters are dropped."""
    for _ in range(iteration_count):
        labels = assign_by_cosine(points, compute_unit_centroids(points, labels))
    return labels


def fit_spherical_kmeans(
    points: Floats, cluster_count: int, rng: np.random.Generator, iteration_count: int = 8
) -> Ints:
    """Cluster by cosine similarity, with greedy k-means++ initialization.

    Args:
        points: (N, D) unit vectors.
        cluster_count: The maximum number of clusters.
        rng: Draws the initial centroids.
        iteration_count: The number of Lloyd iterations.

    Returns:
        (N,) cluster labels.
    """
    centroids = [points[rng.integers(len(points))]]
    distances = 1 - points @ centroids[0]
    for _ in range(min(cluster_count, len(points)) - 1):
        weights = np.maximum(distances, 1e-6).astype(np.float64) ** 2
        candidates = points[rng.choice(len(points), _GREEDY_TRIAL_COUNT, p=weights / weights.sum())]
        candidate_distances = np.minimum(distances, 1 - candidates @ points.T)
        best_index = candidate_distances.sum(axis=1).argmin()
        centroids.append(candidates[best_index])
        distances = candidate_distances[best_index]
    return refine_spherical_labels(points, assign_by_cosine(points, np.array(centroids)), iteration_count)


def sample_kmeans_plus_plus(points: Floats, cluster_count: int, rng: np.random.Generator) -> Floats:
    """Return `cluster_count` of the (N, D) `points` as initial centroids for Euclidean k-means.

    SciPy's k-means++ recomputes the distance to every centroid for each new one, which dominates its runtime.
    """
    indices = [int(rng.integers(len(points)))]
    squared_distances = np.full(len(points), np.inf)
    for _ in range(cluster_count - 1):
        offsets = points - points[indices[-1]]
        squared_distances = np.minimum(squared_distances, np.einsum("nd,nd->n", offsets, offsets))
        cumulative = squared_distances.cumsum()
        indices.append(int(np.searchsorted(cumulative, rng.uniform() * cumulative[-1])))
    return points[indices]
