"""Detects a motion whose examples show two different things, so that their mean is neither."""

from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay_motion.preprocessing.candidate_batch import CandidateBatch


@dataclass(frozen=True)
class AgreementConfig:
    """Checked on ecat-events and simulated paths."""

    min_gap: float = 0.7  # between two modes of a fraction: a slide and a lift differ by 1
    min_mode_size: int = 2  # a single outlier is usually a tracking error, and the template is a median


CONFIG = AgreementConfig()


def measure_agreement(batch: CandidateBatch, weights: Floats) -> float:
    """Return the fraction of a motion's examples that are in its main mode.

    Only features that no motion leaves free are compared: how far a path leads sideways and upward, and how
    it changes the distance to the landmark.

    Args:
        batch: C candidates, either all with a landmark or all without.
        weights: (C,) their posterior probabilities.
    """
    is_certain = weights > 0.5 * weights.max()
    features = batch.start_features.pointwise[is_certain, -1]
    if batch.has_landmark[0]:
        distance_changes = batch.landmark_features.summary[is_certain, 2]
        features = np.column_stack([features, distance_changes])
    example_count = len(features)
    lower_counts = 1 + np.nonzero(np.diff(np.sort(features, axis=0), axis=0) > CONFIG.min_gap)[0]
    minority_count = int(np.minimum(lower_counts, example_count - lower_counts).max(initial=0))
    return 1 - minority_count / example_count if minority_count >= CONFIG.min_mode_size else 1.0
