"""Platt (1999) scaling, with a Gaussian prior that dominates while there are few trials."""

import math

import numpy as np
from scipy.special import log_expit

from showsay.arrays import Bools, Floats
from showsay.utils.import_lock import IMPORT_LOCK


def fit_platt_scaling(
    log_odds: Floats, is_correct: Bools, prior_mean: Floats, prior_precision: Floats
) -> Floats:
    """Fit the line that maps predicted log odds to the log odds of being correct.

    Args:
        log_odds: (N,) uncalibrated predictions.
        is_correct: (N,) their outcomes.
        prior_mean: The prior's slope and offset.
        prior_precision: Its precision for each.

    Returns:
        The slope, which is not negative, and the offset.
    """
    with IMPORT_LOCK:
        from scipy.optimize import minimize

    inputs = np.column_stack([log_odds, np.ones(len(log_odds))])
    signs = np.where(is_correct, 1, -1)

    def compute_loss(parameters: Floats) -> float:
        prior_loss = prior_precision @ (parameters - prior_mean) ** 2 / 2
        return float(prior_loss - log_expit(signs * (inputs @ parameters)).sum())

    return minimize(compute_loss, prior_mean, bounds=[(0, math.inf), (-math.inf, math.inf)]).x
