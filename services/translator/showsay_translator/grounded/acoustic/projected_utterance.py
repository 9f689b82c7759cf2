"""An utterance's frames in the model's LDA space."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from showsay.algorithms.kmeans import normalize_rows
from showsay.algorithms.lda import LinearProjection
from showsay.arrays import Bools, Floats

# Relative to the loudest frame.
AUDIBLE_THRESHOLD_DB = -22  # a quieter frame is no evidence of an unknown word
LOUD_THRESHOLD_DB = -12  # babble at 10 dB SNR stays below this


@dataclass(frozen=True, eq=False)
class ProjectedUtterance:
    variants: Floats  # (V, T, d) unit vectors: the original, then its augmentations
    frames: Floats  # (T, d) their mean, whose scores equal the variants' mean scores
    levels_db: Floats  # (T,)

    @classmethod
    def from_variants(cls, variants: Floats, levels_db: Floats, projection: LinearProjection) -> Self:
        """Apply `projection` to (V, T, D) encoder features."""
        projected = projection.project(variants)
        return cls(projected, projected.mean(axis=0), levels_db)

    @cached_property
    def unit_frames(self) -> Floats:
        return normalize_rows(self.frames)

    @property
    def is_audible(self) -> Bools:
        return np.asarray(self.levels_db > AUDIBLE_THRESHOLD_DB)
