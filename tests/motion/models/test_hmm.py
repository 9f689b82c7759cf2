from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from showsay_motion.models import hmm


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 99))
def test_forward_backward_matches_brute_force(state_count, extra_steps, seed):
    step_count = state_count + extra_steps
    emissions = np.random.default_rng(seed).normal(0, 3, (step_count, state_count))
    alignments = np.array(
        [
            np.isin(range(step_count), transitions).cumsum()
            for transitions in combinations(range(1, step_count), state_count - 1)
        ]
    )
    scores = emissions[range(step_count), alignments].sum(axis=1)
    assert np.isclose(hmm.compute_log_likelihood(emissions), logsumexp(scores) - np.log(len(alignments)))
    assert np.allclose(
        hmm.compute_occupancy(emissions), np.tensordot(softmax(scores), np.eye(state_count)[alignments], 1)
    )


def test_emissions_are_gaussian_densities():
    rng = np.random.default_rng(0)
    points, means, variances = rng.normal(size=(5, 2)), rng.normal(size=(3, 2)), rng.uniform(0.1, 2, (3, 2))
    expected = norm.logpdf(points[:, None], means, np.sqrt(variances)).sum(axis=2)
    assert np.allclose(hmm.compute_log_emissions(points, means, variances), expected)
