"""Splits a long recording into intervals of activity, at its pauses."""

from collections.abc import Sequence

import numpy as np

from showsay.arrays import Bools, Floats

type Interval = tuple[float, float]  # start and end, in seconds


def find_activity_intervals(
    times_s: Floats,
    is_active: Bools,
    max_pause_s: float,
    min_duration_s: float,
    margin_s: float,
    cuts_s: Sequence[float] = (),
) -> list[Interval]:
    """Return the intervals of activity, in order and without overlap.

    Args:
        times_s: (T,) increasing sample times.
        is_active: (T,) whether there is activity at each.
        max_pause_s: A longer pause ends an interval.
        min_duration_s: Shorter runs of activity are dropped.
        margin_s: Added at both ends, up to the midpoint between two intervals.
        cuts_s: The first time after each break in the recording. No interval crosses one.
    """
    intervals = []
    cut_indices = np.searchsorted(times_s, cuts_s)
    for shot_times_s, shot_is_active in zip(
        np.split(times_s, cut_indices), np.split(is_active, cut_indices), strict=True
    ):
        runs = np.split(
            shot_times_s[shot_is_active],
            np.flatnonzero(np.diff(shot_times_s[shot_is_active]) > max_pause_s) + 1,
        )
        bounds_s = np.array([run[[0, -1]] for run in runs if len(run) and run[-1] - run[0] >= min_duration_s])
        if len(bounds_s):
            limits_s = np.concatenate(
                [shot_times_s[:1], (bounds_s[:-1, 1] + bounds_s[1:, 0]) / 2, shot_times_s[-1:]]
            )
            starts_s = np.maximum(bounds_s[:, 0] - margin_s, limits_s[:-1])
            ends_s = np.minimum(bounds_s[:, 1] + margin_s, limits_s[1:])
            intervals += list(zip(starts_s.round(3).tolist(), ends_s.round(3).tolist(), strict=True))
    return intervals
