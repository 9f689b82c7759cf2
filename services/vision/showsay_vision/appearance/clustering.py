"""Discovery of object categories from appearance alone. It oversplits, and speech merges the clusters."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from showsay.arrays import Floats, Ints
from showsay_vision.appearance.classifier import CONFIG as CLASSIFIER_CONFIG
from showsay_vision.appearance.embeddings import split_embeddings
from showsay_vision.appearance.subspace import compute_squared_distances

# The typical squared distance within a category. On ETH-80, 0.35 begins to merge near twins; on simulated
# episodes, where the light changes, 0.25 leaves three clusters an object.
_CATEGORY_SQUARED_DISTANCE = 0.32
_LINKAGE_THRESHOLD = float(np.log(_CATEGORY_SQUARED_DISTANCE / CLASSIFIER_CONFIG.distance_floor))
MAX_BATCH_SIZE = 1000  # tracks that are clustered together; the others join them, so that time stays linear


def discover_categories(
    embeddings: Sequence[Floats], beliefs: Sequence[Mapping[str, float]], prefix: str
) -> list[dict[str, float]]:
    """Add a new category to the beliefs of each track that is probably unknown.

    Args:
        embeddings: Each track's (views, D) embeddings.
        beliefs: Each track's probability of each known name.
        prefix: A new category's key is this and its number.
    """
    unknown = [index for index, names in enumerate(beliefs) if sum(names.values()) < 0.5]
    clusters = cluster_tracks([embeddings[index] for index in unknown])
    extended = list(map(dict, beliefs))
    for index, cluster in zip(unknown, clusters.tolist(), strict=True):
        extended[index][f"{prefix}{cluster}"] = 1 - sum(beliefs[index].values())
    return extended


def cluster_tracks(embeddings: Sequence[Floats]) -> Ints:
    """Return each track's cluster, numbered from 0, given its (views, D) embeddings."""
    means: Floats = np.array([views.mean(axis=0) for views in embeddings])
    clusters: Ints = np.full(len(embeddings), -1)
    while len(pending := np.flatnonzero(clusters < 0)):
        batch, others = np.split(np.random.default_rng(0).permutation(pending), [MAX_BATCH_SIZE])
        batch_clusters = _cluster_batch(means[batch])
        offset = int(clusters.max()) + 1
        clusters[batch] = offset + batch_clusters
        members: Floats = np.eye(batch_clusters.max() + 1, dtype=np.float32)[batch_clusters]
        distances: Floats = _compute_distances(means[others], means[batch]) @ members / members.sum(axis=0)
        clusters[others] = np.where(
            distances.min(axis=1) < _LINKAGE_THRESHOLD, offset + distances.argmin(axis=1), -1
        )
    return clusters


def _cluster_batch(means: Floats) -> Ints:
    if len(means) == 1:
        return np.zeros(1, int)
    tree = linkage(squareform(_compute_distances(means, means), checks=False), "average")
    return np.asarray(fcluster(tree, _LINKAGE_THRESHOLD, "distance") - 1)


def _compute_distances(first: Floats, second: Floats) -> Floats:
    """Average the blocks' log distances, so that neither the network nor color decides alone."""
    blocks = zip(split_embeddings(first), split_embeddings(second), strict=True)
    squares = [compute_squared_distances(*pair) for pair in blocks]
    return np.asarray(
        np.mean([np.log1p(square / CLASSIFIER_CONFIG.distance_floor) for square in squares], axis=0)
    )
