"""Pairs a long recording's utterances with its movements. Speech may precede, overlap or follow one."""

from collections.abc import Sequence

import numpy as np

from showsay.algorithms.activity_intervals import Interval

_MAX_GAP_S = 4.0  # between an utterance and its movement
_LAG_DEVIATION_WEIGHT = 0.3  # a teacher tends to keep one lag, which resolves ambiguous utterances


def pair_intervals(utterances: Sequence[Interval], movements: Sequence[Interval]) -> list[tuple[int, int]]:
    """Return ordered (utterance, movement) index pairs. Intervals of either list may stay unpaired."""
    if not (utterances and movements):
        return []
    speech_s, motion_s = np.array(utterances)[:, None], np.array(movements)
    (speech_start_s, speech_end_s), (motion_start_s, motion_end_s) = speech_s.transpose(2, 0, 1), motion_s.T
    after_s, before_s = speech_start_s - motion_end_s, motion_start_s - speech_end_s
    gaps_s = np.maximum(after_s, before_s)
    lags_s = motion_s.mean(axis=1) - speech_s.mean(axis=2)
    median_lag_s, pairs = 0.0, []
    for _ in range(2):
        scores = (
            2 * _MAX_GAP_S
            - gaps_s.clip(0)
            - _LAG_DEVIATION_WEIGHT * np.abs(lags_s - median_lag_s).clip(max=_MAX_GAP_S)
        )
        pairs = _find_monotonic_matching(np.where(gaps_s < _MAX_GAP_S, scores, -np.inf))
        median_lag_s = float(np.median([lags_s[pair] for pair in pairs])) if pairs else 0.0
    return pairs


def _find_monotonic_matching(scores: np.ndarray) -> list[tuple[int, int]]:
    """Return the order-preserving pairs of maximum total score, by dynamic programming."""
    totals = np.zeros((len(scores) + 1, scores.shape[1] + 1))
    for row, row_scores in enumerate(scores, 1):
        skip_totals, match_totals = totals[row - 1, 1:], totals[row - 1, :-1] + row_scores
        best_totals = np.maximum(skip_totals, match_totals)
        totals[row, 1:] = np.maximum.accumulate(best_totals)
    pairs, (row, column) = [], scores.shape
    while row > 0 and column > 0:
        if totals[row, column] == totals[row - 1, column]:
            row -= 1
        elif totals[row, column] == totals[row, column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            pairs.append((row, column))
    return pairs[::-1]
