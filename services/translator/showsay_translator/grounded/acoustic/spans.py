"""Spans of frames. A span table is (..., T, MAX_SPAN_FRAMES), indexed by start frame and by length - 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from showsay.arrays import Bools, Floats

MAX_SPAN_FRAMES = 36  # in a word or set phrase: 1.44 s
GAP = -1  # the word index of a frame between words
TYPICAL_WORD_FRAMES = 8
STATE_COUNT = 6  # mean vectors in a word's template
SPAN_LENGTHS = np.arange(1, MAX_SPAN_FRAMES + 1)


@dataclass(frozen=True)
class Token:
    """An occurrence of a vocabulary entry in the frames [start, stop)."""

    entry: int
    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)


@cache
def get_state_weights() -> Floats:
    """Return (length - 1, frame, state) weights that interpolate each frame of a span between two states."""
    phases = (np.arange(MAX_SPAN_FRAMES) + 0.5) / SPAN_LENGTHS[:, None]
    state_positions = np.clip(phases * STATE_COUNT - 0.5, 0, STATE_COUNT - 1)
    weights = np.maximum(1 - np.abs(state_positions[..., None] - np.arange(STATE_COUNT)), 0)
    return np.where((phases < 1)[..., None], weights, 0).astype(np.float32)


def view_span_windows(values: Floats, fill_value: float) -> Floats:
    """View (..., T) `values` as (..., T, MAX_SPAN_FRAMES) windows, with `fill_value` past the end."""
    padded = np.full((*values.shape[:-1], values.shape[-1] + MAX_SPAN_FRAMES - 1), fill_value, values.dtype)
    padded[..., : values.shape[-1]] = values
    return sliding_window_view(padded, MAX_SPAN_FRAMES, axis=-1)


def sum_frame_scores(scores: Floats) -> Floats:
    """Return the span table of sums of (W, T) frame `scores`."""
    return np.cumsum(view_span_windows(scores, 0), axis=-1)


def sum_state_scores(scores: Floats) -> Floats:
    """Return the span table of sums of (W, STATE_COUNT, T) `scores`, with the states stretched linearly."""
    word_count, _, frame_count = scores.shape
    windows = view_span_windows(scores, 0).transpose(0, 2, 1, 3).reshape(word_count * frame_count, -1)
    weights = get_state_weights().transpose(2, 1, 0).reshape(-1, MAX_SPAN_FRAMES)
    return np.asarray(windows @ weights).reshape(word_count, frame_count, MAX_SPAN_FRAMES)


def compute_gap_mask(tokens: Iterable[Token], frame_count: int) -> Bools:
    """Return a (frame_count,) mask of the frames in none of `tokens`."""
    is_gap = np.ones(frame_count, bool)
    for token in tokens:
        is_gap[token.span] = False
    return is_gap
