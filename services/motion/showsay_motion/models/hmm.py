"""Left-to-right hidden Markov models, batched over any leading axes (Rabiner, 1989).

A sequence starts in the first state, ends in the last, and at each step stays or advances by one. Paths are
evenly spaced, so both transitions are equally likely and every alignment has the same prior.
"""

from math import comb, log

import numpy as np

from showsay.arrays import Floats


def compute_log_gaussian(values: Floats, means: Floats, variances: Floats) -> Floats:
    """Return the log density of `values` under a diagonal Gaussian over the last axis."""
    return np.asarray(-0.5 * ((values - means) ** 2 / variances + np.log(2 * np.pi * variances)).sum(axis=-1))


def compute_log_emissions(observations: Floats, means: Floats, variances: Floats) -> Floats:
    """Return the (..., T, S) log densities of (..., T, F) `observations` under (S, F) Gaussian states."""
    precisions = 1 / variances
    quadratic_terms = observations**2 @ precisions.T - 2 * observations @ (means * precisions).T
    return np.asarray(compute_log_gaussian(np.zeros_like(means), means, variances) - 0.5 * quadratic_terms)


def compute_log_likelihood(log_emissions: Floats) -> Floats:
    """Return the (...) log likelihoods of (..., T, S) `log_emissions`, marginalized over alignments."""
    step_count, state_count = log_emissions.shape[-2:]
    return _compute_forward(log_emissions)[..., -1, -1] - log(comb(step_count - 1, state_count - 1))


def compute_occupancy(log_emissions: Floats) -> Floats:
    """Return the (..., T, S) state posteriors for `log_emissions`, by the forward-backward algorithm."""
    forward = _compute_forward(log_emissions)
    backward = _compute_forward(log_emissions[..., ::-1, ::-1])[..., ::-1, ::-1]
    return np.asarray(np.exp(forward + backward - log_emissions - forward[..., -1:, -1:]))


def _compute_forward(log_emissions: Floats) -> Floats:
    """Loop over states instead of steps, summing over the step at which each state was entered."""
    cumulative = np.moveaxis(log_emissions, (-1, -2), (0, 1)).cumsum(axis=1)  # (S, T, ...)
    forward = np.full_like(cumulative, -np.inf)
    forward[0] = cumulative[0]
    for state in range(1, len(forward)):
        entry_scores = forward[state - 1, state - 1 : -1] - cumulative[state, state - 1 : -1]
        forward[state, state:] = np.logaddexp.accumulate(entry_scores) + cumulative[state, state:]
    return np.moveaxis(forward, (0, 1), (-1, -2))
