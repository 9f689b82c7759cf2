"""The forward-backward algorithm over chains of keyword detections.

A chain is a sequence of detectors that must fire in order, each at most `MAX_STEP_FRAMES` after the last. Its
odds are the sum, over all such firing times, of the product of the detectors' odds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import correlate1d

from showsay.arrays import Bools, Floats, Ints

MAX_STEP_FRAMES = 10  # 0.4 s
_STEP_KERNEL = np.append(np.full(MAX_STEP_FRAMES, 1 / MAX_STEP_FRAMES), 0)
_STEP_ORIGIN = MAX_STEP_FRAMES // 2


@dataclass(frozen=True, eq=False)
class FrameBatch:
    """B utterances, concatenated in time. `MAX_STEP_FRAMES` frames of zeros follow each."""

    frames: Floats  # (T, d)
    lengths: Ints  # (B,) without the zeros

    @classmethod
    def concatenate(cls, utterances: Sequence[Floats]) -> FrameBatch:
        """Join (T, d) `utterances`, none of which is empty."""
        separator = np.zeros((MAX_STEP_FRAMES, utterances[0].shape[1]), np.float32)
        blocks = [block for frames in utterances for block in (frames, separator)]
        return cls(np.concatenate(blocks), np.array(list(map(len, utterances))))

    @cached_property
    def offsets(self) -> Ints:
        """(B,) index of each utterance's first frame."""
        return np.asarray(np.cumsum(self.lengths + MAX_STEP_FRAMES) - self.lengths - MAX_STEP_FRAMES)

    @property
    def is_speech(self) -> Bools:
        """(T,) mask of the frames that are not separators."""
        return np.asarray(np.arange(len(self.frames)) < self.expand_to_frames(self.offsets + self.lengths))

    def expand_to_frames[Scalar: np.generic](self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Repeat (..., B) `values` to (..., T)."""
        return values.repeat(self.lengths + MAX_STEP_FRAMES, axis=-1)

    def sum_frames(self, values: Floats) -> Floats:
        """Reduce (..., T) `values` to (..., B)."""
        return np.asarray(np.add.reduceat(values, self.offsets, axis=-1))


class ChainLattice:
    """The forward pass of C chains."""

    def __init__(self, odds: Floats, chains: Sequence[Sequence[int]], context_detectors: Ints) -> None:
        """Compute `end_odds`, the (C, T) odds that each chain ends at each frame.

        Args:
            odds: (U, T) output of each detector; 0 between utterances.
            chains: Each is a sequence of detector indices.
            context_detectors: (C,) a further detector, which fires with the chain's first.
        """
        self._odds, self._context_detectors = odds, context_detectors
        self._steps: list[tuple[Ints, Ints, Floats]] = []  # active chains, their detectors, forward sums
        self.end_odds = np.empty((len(chains), odds.shape[1]))
        lengths = np.array(list(map(len, chains)))
        for step in range(lengths.max()):
            rows = np.flatnonzero(lengths > step)
            detectors = np.array([chains[row][step] for row in rows.tolist()])
            previous = _advance_time(self.end_odds[rows]) if step else self._odds[context_detectors]
            self.end_odds[rows] = forward = previous * self._odds[detectors]
            self._steps.append((rows, detectors, forward))

    def backpropagate(self, end_gradients: Floats) -> Floats:
        """Return the (U, T) gradient for the log of `odds`, given the (C, T) gradient for `end_odds`."""
        identity = np.eye(len(self._odds), dtype=np.float32)
        gradients = np.zeros(self._odds.shape, np.float32)
        backward = end_gradients.copy()
        for step, (rows, detectors, forward) in reversed(list(enumerate(self._steps))):
            incidence = identity[detectors]
            incoming = backward[rows]
            if step:
                backward[rows] = _advance_time((incoming * self._odds[detectors])[:, ::-1])[:, ::-1]
            else:
                incidence = incidence + identity[self._context_detectors]
            gradients += incidence.T @ (forward * incoming).astype(np.float32)
        return gradients


def _advance_time(values: Floats) -> Floats:
    """Return at each frame the mean of (C, T) `values` over the `MAX_STEP_FRAMES` frames before it."""
    return np.asarray(correlate1d(values, _STEP_KERNEL, axis=1, mode="constant", origin=_STEP_ORIGIN))
