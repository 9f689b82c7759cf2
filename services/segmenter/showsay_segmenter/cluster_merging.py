"""Over-clustering and agglomerative merging of unit vectors, for an unknown number of word types."""

import numpy as np

from showsay.algorithms.kmeans import compute_unit_centroids, sum_by_label
from showsay.arrays import Floats, Ints


def choose_initial_cluster_count(token_count: int) -> int:
    """Return a count that gives each word likely in `token_count` tokens several clusters of a few tokens."""
    return int(max(min(token_count / 5, np.clip(np.sqrt(token_count), 40, 64)), min(token_count, 8)))


def merge_similar_clusters(points: Floats, labels: Ints, min_cosine: float) -> Ints:
    """Merge the two most similar clusters repeatedly.

    Args:
        points: (N, D) unit vectors.
        labels: (N,) cluster labels.
        min_cosine: Merging stops when no two centroids have this cosine similarity.

    Returns:
        (N,) labels, not necessarily consecutive.
    """
    while len(cluster_ids := np.unique(labels)) > 1:
        centroids = compute_unit_centroids(points, labels)
        cosines = centroids @ centroids.T - 3 * np.eye(len(cluster_ids))  # excludes the diagonal
        if cosines.max() < min_cosine:
            break
        target, source = np.unravel_index(cosines.argmax(), cosines.shape)
        labels = np.where(labels == cluster_ids[source], cluster_ids[target], labels)
    return labels


def merge_to_cluster_count(points: Floats, labels: Ints, cluster_count: int) -> Ints:
    """Repeatedly merge the two clusters whose union increases the k-means cost least.

    Args:
        points: (N, D) unit vectors.
        labels: (N,) cluster labels.
        cluster_count: Merging stops when this many clusters remain.

    Returns:
        (N,) labels, not necessarily consecutive.
    """
    cluster_ids, labels = np.unique(labels, return_inverse=True)
    cluster_sums = sum_by_label(points, labels).astype(np.float64)
    gram_matrix = cluster_sums @ cluster_sums.T
    exclusion_costs = np.where(np.eye(len(cluster_ids)), np.inf, 0)
    for _ in range(len(cluster_ids) - cluster_count):
        squared_norms = np.diag(gram_matrix)
        norms = np.sqrt(squared_norms)
        merged_norms = np.sqrt(np.maximum(squared_norms[:, None] + squared_norms + 2 * gram_matrix, 0))
        cost_increases = norms[:, None] + norms - merged_norms + exclusion_costs
        target, source = divmod(int(cost_increases.argmin()), len(cluster_ids))
        gram_matrix[target] += gram_matrix[source]
        gram_matrix[:, target] += gram_matrix[:, source]
        exclusion_costs[source] = exclusion_costs[:, source] = np.inf
        labels[labels == source] = target
    return labels
