"""Mixes audio channels to mono."""

import numpy as np

from showsay.arrays import Floats

_MAX_INVERTED_CORRELATION = -0.5
_MIN_REFERENCE_POWER_RATIO = 0.25  # to the loudest channel, so that a silent one is never the reference


def downmix_channels(samples: Floats) -> Floats:
    """Return the (T,) mean of (T, C) `samples`. A channel of inverted polarity is negated first."""
    if samples.shape[1] == 1 or not len(samples):
        return samples.ravel()
    centered = samples - samples.mean(axis=0)
    covariance = (centered.T @ centered).astype(np.float64)
    powers = np.diag(covariance)
    reference = int(np.argmax(powers >= _MIN_REFERENCE_POWER_RATIO * powers.max()))
    is_inverted = covariance[reference] < _MAX_INVERTED_CORRELATION * np.sqrt(powers[reference] * powers)
    return np.asarray(np.where(is_inverted, -samples, samples).mean(axis=1))
