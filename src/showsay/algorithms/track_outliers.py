"""Finds the samples of a track that are sensor errors rather than positions."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from showsay.arrays import Bools, Floats


@dataclass(frozen=True)
class OutlierConfig:
    """Checked on ecat-events, ecat-slide and simulated tracks."""

    min_jump_m: float = 0.05
    min_jump_ratio: float = 3  # of a step to the median of the steps around it
    step_window: int = 7
    min_jump_speed_m_s: float = 0.8  # so that the steps of a sparsely sampled track are not jumps
    min_jump_extent_ratio: float = (
        0.9  # to the track's extent: within its range a tracker may only be lagging
    )
    max_outlier_duration_s: float = 0.35


CONFIG = OutlierConfig()


def find_placeholder_zeros(positions: Floats) -> Bools:
    """Return the (T,) mask of the 0,0,0 rows that motion capture writes for an occluded marker.

    A track that reaches the origin without a jump, or never leaves it, has none.
    """
    is_zero = ~positions.any(axis=1)
    if not is_zero.any() or is_zero.all():
        return np.zeros(len(positions), bool)
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    is_boundary = is_zero[1:] != is_zero[:-1]
    padded_steps = np.pad(np.where(is_boundary, 0, steps), 1)
    adjacent_steps = np.maximum(padded_steps[:-2], padded_steps[2:])
    is_jump = steps > CONFIG.min_jump_m + CONFIG.min_jump_ratio * adjacent_steps
    return np.asarray(is_zero & (is_jump & is_boundary).any())


def find_outliers(times_s: Floats, positions_m: Floats, scene_center_m: Floats) -> Bools:
    """Return the (T,) mask of brief runs that a track jumps to and back from, or starts or ends with.

    The longest run is always kept; among equals, the one nearest to the (3,) `scene_center_m`.
    """
    if len(times_s) < 2:
        return np.zeros(len(times_s), bool)
    steps_m = np.linalg.norm(np.diff(positions_m, axis=0), axis=1)
    windows_m = sliding_window_view(np.pad(steps_m, CONFIG.step_window // 2), CONFIG.step_window)
    is_jump = steps_m > CONFIG.min_jump_m + CONFIG.min_jump_ratio * np.median(windows_m, axis=1)
    is_jump &= steps_m > CONFIG.min_jump_speed_m_s * np.diff(times_s)
    extent_m = np.linalg.norm(np.ptp(np.percentile(positions_m, [10, 90], axis=0), axis=0))
    is_jump &= steps_m > CONFIG.min_jump_extent_ratio * extent_m
    starts = np.append(0, np.flatnonzero(is_jump) + 1)
    sample_counts = np.diff(starts, append=len(times_s))
    is_brief = times_s[starts + sample_counts - 1] - times_s[starts] < CONFIG.max_outlier_duration_s
    distances_m = np.linalg.norm(positions_m[starts] - scene_center_m, axis=1)
    is_brief[np.lexsort((distances_m, -sample_counts))[0]] = False
    is_outlier = np.logical_and.accumulate(is_brief) | np.logical_and.accumulate(is_brief[::-1])[::-1]
    # Between two jumps in the same direction, the object was moving and the tracker was catching up.
    entries, exits = starts[1:-1], starts[2:]
    gaps_m = np.linalg.norm(positions_m[exits] - positions_m[entries - 1], axis=1)
    is_outlier[1:-1] |= is_brief[1:-1] & (2 * gaps_m < np.minimum(steps_m[entries - 1], steps_m[exits - 1]))
    return np.repeat(is_outlier, sample_counts)
