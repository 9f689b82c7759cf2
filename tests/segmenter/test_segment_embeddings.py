import numpy as np
import pytest

from showsay.algorithms.kmeans import normalize_rows
from showsay_segmenter.segment_embeddings import MAX_SEGMENT_FRAMES, MIN_SEGMENT_FRAMES, SegmentEmbedder

CENTROIDS = normalize_rows(np.random.default_rng(1).standard_normal((4, 18))).astype(np.float32)


@pytest.fixture(scope="module")
def embedder():
    """Has more frames than one block of 1,024."""
    frames = np.random.default_rng(0).standard_normal((1100, 6)).astype(np.float32)
    return SegmentEmbedder.fit_whitening(frames)


@pytest.mark.parametrize("end", [25, 1024, 1030, 1100])
def test_prefix_sum_costs_match_direct_computation(embedder, end):
    frames = np.diff(embedder._prefix_sums[MAX_SEGMENT_FRAMES:], axis=0)
    costs = embedder.compute_segment_costs(CENTROIDS)
    for length in range(MIN_SEGMENT_FRAMES, MAX_SEGMENT_FRAMES + 1):
        parts = np.split(frames[end - length : end], [round(length / 3), round(2 * length / 3)])
        vector = np.concatenate([part.mean(0) / np.linalg.norm(part.mean(0)) ** 0.5 for part in parts])
        expected = length * (1 - (CENTROIDS @ vector).max() / 3**0.5)
        assert costs[end - 1, length - 1] == pytest.approx(expected, abs=1e-2)


def test_segments_below_minimum_length_have_infinite_cost(embedder):
    assert np.isinf(embedder.compute_segment_costs(CENTROIDS)[:, : MIN_SEGMENT_FRAMES - 1]).all()
