"""The candidates that a motion is trained on. A model stores them, for incremental updates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from showsay.arrays import Floats, Ints
from showsay.scene import Track
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.candidates import POINT_COUNT, Candidate

_MAX_EPISODES = 60  # per motion; more hardly change its means


@dataclass(frozen=True, eq=False)
class Example:
    candidate: Candidate
    episode_index: int
    prior: float


@dataclass(frozen=True, eq=False)
class ExampleSet:
    """The C examples of one motion, ordered by episode."""

    examples: list[Example]

    @cached_property
    def batch(self) -> CandidateBatch:
        return CandidateBatch([example.candidate for example in self.examples])

    @cached_property
    def episode_indices(self) -> Ints:
        """(C,) episode of each example, renumbered consecutively from 0."""
        return np.unique([example.episode_index for example in self.examples], return_inverse=True)[1]

    @cached_property
    def priors(self) -> Floats:
        return np.array([example.prior for example in self.examples])

    def append_episodes(self, newer: ExampleSet) -> ExampleSet:
        """Return the most recent episodes of this set followed by `newer`."""
        offset = self.examples[-1].episode_index + 1 if self.examples else 0
        combined = self.examples + [
            replace(example, episode_index=offset + index)
            for example, index in zip(newer.examples, newer.episode_indices.tolist(), strict=True)
        ]
        min_index = combined[-1].episode_index - _MAX_EPISODES + 1
        return ExampleSet([example for example in combined if example.episode_index >= min_index])

    @cached_property
    def with_landmark(self) -> ExampleSet:
        return ExampleSet([example for example in self.examples if example.candidate.landmark is not None])

    @cached_property
    def without_landmark(self) -> ExampleSet:
        return ExampleSet([example for example in self.examples if example.candidate.landmark is None])

    def compute_posterior_weights(self, log_scores: Floats) -> Floats:
        """Return (C,) weights that divide each episode's total prior by the softmax of its `log_scores`."""
        offsets = np.unique(self.episode_indices, return_index=True)[1]
        posteriors = np.exp(log_scores - np.logaddexp.reduceat(log_scores, offsets)[self.episode_indices])
        return np.asarray(posteriors * np.add.reduceat(self.priors, offsets)[self.episode_indices])

    def to_array(self) -> Floats:
        """Return one row per example. Unknown sizes are 0, and a missing landmark's position is NaN."""
        return np.array([_encode_example(example) for example in self.examples])

    @classmethod
    def from_array(cls, array: Floats, in_image_plane: bool) -> Self:
        """Invert `to_array`, for candidates that are all `in_image_plane` or all not."""
        return cls([_decode_example(row, in_image_plane) for row in array])


def _encode_example(example: Example) -> list[float]:
    candidate = example.candidate
    return [
        example.episode_index,
        example.prior,
        candidate.duration_s,
        *_get_width_and_height_m(candidate.trajector),
        *_get_width_and_height_m(candidate.landmark),
        *(np.full(3, np.nan) if candidate.landmark_m is None else candidate.landmark_m),
        *candidate.path_m.ravel(),
    ]


def _decode_example(row: Floats, in_image_plane: bool) -> Example:
    episode_index, prior, duration_s, *sizes_m = row[:7].tolist()
    landmark_m, path_m = row[7:10], row[10:].reshape(POINT_COUNT, 3)
    has_landmark = not np.isnan(landmark_m).any()
    candidate = Candidate(
        trajector=Track(1, np.zeros(1), path_m[:1], *sizes_m[:2]),
        landmark=Track(2, np.zeros(1), landmark_m[None], *sizes_m[2:]) if has_landmark else None,
        path_m=path_m,
        landmark_m=landmark_m if has_landmark else None,
        duration_s=duration_s,
        trajector_probability=1,
        in_image_plane=in_image_plane,
    )
    return Example(candidate, int(episode_index), prior)


def _get_width_and_height_m(track: Track | None) -> tuple[float, float]:
    return (track.width_m or 0, track.height_m or 0) if track else (0, 0)
