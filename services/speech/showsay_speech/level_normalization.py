"""Level normalization for the pretrained recognizers."""

import numpy as np

from showsay.arrays import Floats

_TARGET_PEAK = 0.5


def normalize_peak(samples: Floats) -> Floats:
    """Return `samples`, which must not be constant, with no DC offset and a peak of half of full scale."""
    centered = samples - samples.mean()
    return np.asarray(centered * (_TARGET_PEAK / np.abs(centered).max()))
