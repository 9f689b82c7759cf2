"""Energy-based voice activity detection, on frame levels in decibels."""

import numpy as np

from showsay.arrays import Bools, Ints


def compute_speech_threshold_db(
    *, noise_floor_db: float, peak_db: float, min_snr_db: float, dynamic_range_db: float
) -> float:
    """Return the level that separates speech from background.

    Args:
        noise_floor_db: The level of the background.
        peak_db: The level of loud speech.
        min_snr_db: Speech is at least this far above `noise_floor_db`.
        dynamic_range_db: Speech is at most this far below `peak_db`.
    """
    return max(noise_floor_db + min_snr_db, peak_db - dynamic_range_db)


def find_active_intervals(is_active: Bools, *, min_gap: int, min_length: int, margin: int) -> Ints:
    """Group active frames into intervals.

    Args:
        is_active: (T,) decision for each frame.
        min_gap: Runs separated by fewer inactive frames than this are merged.
        min_length: Merged runs of fewer frames than this are dropped.
        margin: Frames added at both ends of each interval, within [0, T].

    Returns:
        (N, 2) half-open frame intervals, in order.
    """
    runs = np.flatnonzero(np.diff(is_active, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return runs
    is_gap = runs[1:, 0] - runs[:-1, 1] >= min_gap
    intervals = np.column_stack([runs[[True, *is_gap], 0], runs[[*is_gap, True], 1]])
    intervals = intervals[intervals[:, 1] - intervals[:, 0] >= min_length]
    return np.asarray(np.clip(intervals + np.array([-margin, margin]), 0, len(is_active)))
