"""Candidates stacked into arrays, for vectorized scoring."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from showsay.arrays import Bools
from showsay_motion.preprocessing.candidates import Candidate
from showsay_motion.preprocessing.containment import ends_inside_landmark
from showsay_motion.preprocessing.features import (
    PathFeatures,
    compute_landmark_features,
    compute_start_features,
)


class CandidateBatch:
    """C candidates, either all in the image plane or all in 3D. Features are computed on first use."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.paths_m = np.array([candidate.path_m for candidate in candidates])
        self.in_image_plane = any(candidate.in_image_plane for candidate in candidates)
        self.has_landmark = np.array([candidate.landmark is not None for candidate in candidates])
        # The path's start is a placeholder for a missing landmark.
        self.landmarks_m = np.array(
            [
                candidate.path_m[0] if candidate.landmark_m is None else candidate.landmark_m
                for candidate in candidates
            ]
        )

    @cached_property
    def start_features(self) -> PathFeatures:
        return compute_start_features(self.paths_m, self.in_image_plane)

    @cached_property
    def landmark_features(self) -> PathFeatures:
        return compute_landmark_features(self.paths_m, self.landmarks_m, self.in_image_plane)

    @cached_property
    def ends_inside(self) -> Bools:
        return np.array([ends_inside_landmark(candidate) for candidate in self.candidates])
