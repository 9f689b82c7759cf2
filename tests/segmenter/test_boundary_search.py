from itertools import combinations, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from showsay_segmenter.boundary_search import find_min_cost_segmentation


@given(st.integers(1, 9), st.integers(1, 10), st.integers(0, 2**32 - 1))
def test_dynamic_program_matches_brute_force(unit_count, max_length, seed):
    rng = np.random.default_rng(seed)
    costs = rng.standard_normal((unit_count, max_length))
    costs[:, 1:][rng.random((unit_count, max_length - 1)) < 0.3] = np.inf
    partitions = [
        list(pairwise([0, *boundaries, unit_count]))
        for boundary_count in range(unit_count)
        for boundaries in combinations(range(1, unit_count), boundary_count)
    ]

    def compute_total_cost(spans):
        return sum(
            costs[end - 1, end - start - 1] if end - start <= max_length else np.inf for start, end in spans
        )

    expected = min(partitions, key=compute_total_cost)
    assert list(map(tuple, find_min_cost_segmentation(costs).tolist())) == expected
