"""The features whose weighted sum scores a translation, and their weights before tuning."""

import numpy as np

from showsay.arrays import Floats

# Starting weights, checked on simulated Japanese with and without recognition errors, in both directions.
_RULE_WEIGHTS = {
    "inverse_phrase": 0.4,  # log p(source | target)
    "inverse_lexical": 0.2,
    "direct_phrase": 1.0,  # log p(target | source)
    "direct_lexical": 0.1,
    "rarity": -1.0,  # 1 / count
    "tokens": 0.4,
    "rules": 0.0,
    "gaps": 0.0,
    "skips": -5.0,  # source tokens left untranslated
    "edits": -3.0,  # phrases matched at an edit distance of 1
}
_CONTEXT_WEIGHTS = {
    "language_model": 0.7,
    "distortion": -0.5,
    "glue": 0.0,
    "previous_monotone": 0.3,
    "previous_swap": 0.3,
    "previous_discontinuous": 0.3,
    "next_monotone": 0.3,
    "next_swap": 0.3,
    "next_discontinuous": 0.3,
}
FEATURE_NAMES = (*_RULE_WEIGHTS, *_CONTEXT_WEIGHTS)
RULE_FEATURE_COUNT = len(_RULE_WEIGHTS)
SKIPS, EDITS, LANGUAGE_MODEL, DISTORTION, GLUE, PREVIOUS, NEXT = map(
    FEATURE_NAMES.index,
    ("skips", "edits", "language_model", "distortion", "glue", "previous_monotone", "next_monotone"),
)


def build_initial_weights(length_ratio: float) -> Floats:
    """Return the untuned weights, for `length_ratio` source tokens per target token."""
    weights = np.array([*_RULE_WEIGHTS.values(), *_CONTEXT_WEIGHTS.values()])
    # Skipping a source token costs in proportion to the target tokens that it stands for.
    weights[SKIPS] /= min(length_ratio, 1)
    return weights
