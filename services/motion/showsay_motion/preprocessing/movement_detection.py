"""Finds the intervals in which something moves, in the tracks of a long recording."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from showsay.algorithms.activity_intervals import Interval, find_activity_intervals
from showsay.arrays import Bools, Floats
from showsay.config.limits import MAX_SESSION_S
from showsay.errors import BadInputError
from showsay.scene import Scene
from showsay_motion.path_geometry import interpolate_rows


@dataclass(frozen=True)
class MovementDetectionConfig:
    """Heuristic values; no tuning data is recorded for them."""

    rate_hz: int = 30
    median_filter_frames: int = 7
    speed_lag_frames: int = 4  # speed is a central difference over this many frames each way
    min_speed_m_s: float = 0.04
    min_jitter_ratio: float = 4  # of a moving object's speed to its apparent speed at rest
    min_jump_m: float = 0.08  # in one frame: the recording was paused while the objects were rearranged
    max_gap_s: float = 1.0  # positions are not interpolated across a longer occlusion
    min_pause_s: float = 0.6
    min_duration_s: float = 0.3
    margin_s: float = 0.6


CONFIG = MovementDetectionConfig()


def detect_movements(scene: Scene) -> list[Interval]:
    """Return the start and end of each movement in `scene`, in seconds, with a margin of rest.

    Raises:
        BadInputError: The tracks together last longer than `MAX_SESSION_S`.
    """
    start_s = min(track.times_s[0] for track in scene.tracks)
    end_s = max(track.times_s[-1] for track in scene.tracks)
    if end_s - start_s > MAX_SESSION_S:
        raise BadInputError(
            f"the tracks' t runs from {start_s:g} to {end_s:g}, over the limit of {MAX_SESSION_S} s."
            " Use one clock for all objects"
        )
    times_s = np.arange(start_s, end_s + 0.5 / CONFIG.rate_hz, 1 / CONFIG.rate_hz)
    is_moving = np.zeros(len(times_s), bool)
    jump_times_s = []
    for track in scene.tracks:
        positions_m = median_filter(track.positions_m, (CONFIG.median_filter_frames, 1), mode="nearest")
        gaps_s = np.diff(track.times_s)
        steps_m = np.linalg.norm(np.diff(positions_m, axis=0), axis=1)
        local_steps_m = median_filter(steps_m, 5, mode="nearest")
        is_jump = (steps_m > CONFIG.min_jump_m + 3 * local_steps_m) & (gaps_s < CONFIG.max_gap_s / 4)
        jump_times_s += (track.times_s[1:][is_jump] - 1e-3).tolist()
        speeds_m_s = _compute_speeds(
            times_s, track.times_s, positions_m, is_jump | (gaps_s > CONFIG.max_gap_s)
        )
        if np.isfinite(speeds_m_s).any():
            jitter_m_s = float(np.nanpercentile(speeds_m_s, 25))
            is_moving |= speeds_m_s > max(CONFIG.min_speed_m_s, CONFIG.min_jitter_ratio * jitter_m_s)
    return find_activity_intervals(
        times_s, is_moving, CONFIG.min_pause_s, CONFIG.min_duration_s, CONFIG.margin_s, sorted(jump_times_s)
    )


def _compute_speeds(
    query_times_s: Floats, times_s: Floats, positions_m: Floats, is_discontinuity: Bools
) -> Floats:
    """Return the speed at `query_times_s`, or NaN outside the track's continuous segments."""
    split_indices = np.flatnonzero(is_discontinuity) + 1
    lag_s = CONFIG.speed_lag_frames / CONFIG.rate_hz
    speeds_m_s = np.full(len(query_times_s), np.nan)
    for segment_times_s, segment_m in zip(
        np.split(times_s, split_indices), np.split(positions_m, split_indices), strict=True
    ):
        start, end = np.searchsorted(query_times_s, segment_times_s[[0, -1]])
        later_m = interpolate_rows(query_times_s[start:end] + lag_s, segment_times_s, segment_m)
        earlier_m = interpolate_rows(query_times_s[start:end] - lag_s, segment_times_s, segment_m)
        speeds_m_s[start:end] = np.linalg.norm(later_m - earlier_m, axis=1) / (2 * lag_s)
    return speeds_m_s
