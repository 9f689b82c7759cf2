"""A nearest-neighbor model of the speech between words, for finding particles.

The background model's few centroids are too coarse for this: a template that includes a particle beats them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from showsay.arrays import Bools, Floats, Ints
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import Token, compute_gap_mask

_MAX_EXEMPLARS = 2000


@dataclass(frozen=True, eq=False)
class FillerModel:
    exemplars: Floats  # (M, d) unit vectors
    utterance_indices: Ints  # (M,) where each came from

    @classmethod
    def fit(cls, utterances: Sequence[ProjectedUtterance], sentences: Sequence[Sequence[Token]]) -> Self:
        """Collect the latest audible frames of `utterances` between the tokens of their `sentences`."""
        gap_frames = []
        for utterance, tokens in zip(utterances, sentences, strict=True):
            is_gap = compute_gap_mask(tokens, len(utterance.frames))
            frames = utterance.unit_frames[is_gap & utterance.is_audible]
            gap_frames.append(frames if tokens else frames[:0])  # an unaligned utterance has no known gaps
        indices = np.repeat(np.arange(len(gap_frames)), list(map(len, gap_frames)))
        return cls(np.concatenate(gap_frames)[-_MAX_EXEMPLARS:], indices[-_MAX_EXEMPLARS:])

    def compute_similarities(self, unit_frames: Floats) -> Floats:
        """Return the (T,) cosine of each of (T, d) `unit_frames` with the nearest exemplar, at least 0."""
        return np.asarray((unit_frames @ self.exemplars.T).max(axis=1, initial=0))

    def exclude_utterances(self, utterance_indices: Sequence[int]) -> FillerModel:
        """Return the model without the exemplars from `utterance_indices`."""
        return self._select_exemplars(~np.isin(self.utterance_indices, utterance_indices))

    def _select_exemplars(self, mask: Bools) -> FillerModel:
        return FillerModel(self.exemplars[mask], self.utterance_indices[mask])
