import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from showsay.algorithms.kmeans import fit_spherical_kmeans, normalize_rows
from showsay_segmenter.cluster_merging import merge_similar_clusters, merge_to_cluster_count

CLUSTER_COUNTS = st.integers(1, 6)
SEEDS = st.integers(0, 2**32 - 1)


def build_overclustered_points(cluster_count, seed):
    rng = np.random.default_rng(seed)
    true_labels = np.repeat(np.arange(cluster_count), 30)
    points = normalize_rows(np.eye(16)[true_labels] + 0.08 * rng.standard_normal((len(true_labels), 16)))
    return points, fit_spherical_kmeans(points, 20, rng), true_labels


def assert_same_partition(labels, expected):
    assert len(set(labels)) == len(set(zip(labels, expected, strict=True))) == len(set(expected))


@given(CLUSTER_COUNTS, SEEDS)
def test_merging_by_similarity_recovers_true_clusters(cluster_count, seed):
    points, labels, expected = build_overclustered_points(cluster_count, seed)
    assert_same_partition(merge_similar_clusters(points, labels, 0.5), expected)


@given(CLUSTER_COUNTS, SEEDS)
def test_merging_to_known_count_recovers_true_clusters(cluster_count, seed):
    points, labels, expected = build_overclustered_points(cluster_count, seed)
    assert_same_partition(merge_to_cluster_count(points, labels, cluster_count), expected)
