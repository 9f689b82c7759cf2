"""Smooths noisy tracks into paths, and enumerates a scene's (trajector, landmark) hypotheses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from showsay.arrays import Floats
from showsay.scene import Scene, Track
from showsay_motion.path_geometry import interpolate_rows, resample_by_arc_length

POINT_COUNT = 16  # per path, evenly spaced by arc length, so that speed has no effect


@dataclass(frozen=True)
class CandidateConfig:
    """Tuned on ecat-events and ecat-slide."""

    rate_hz: int = 30
    # Filter sizes are fractions of the time spent moving, so that a fast circle keeps its radius while a
    # slow Kinect track with spikes is still smoothed.
    median_filter_fraction: float = 0.15
    gaussian_sigma_fraction: float = 0.05
    rest_radius_fraction: float = 0.1  # of the path's extent, around its start and end
    min_extent_m: float = 0.025  # a stationary object's center shifts less, even when a hand occludes it
    min_travel_ratio: float = 0.2  # of a possible trajector, to the object that moved most
    travel_ratio_exponent: int = 4
    max_trajectors: int = 4


CONFIG = CandidateConfig()


@dataclass(frozen=True, eq=False)
class Candidate:
    """A hypothesis: one object is the trajector, and one other object or none is the landmark."""

    trajector: Track
    landmark: Track | None
    path_m: Floats  # (POINT_COUNT, 3)
    landmark_m: Floats | None  # (3,)
    duration_s: float
    trajector_probability: float
    in_image_plane: bool = False  # if so, y points up in the image and z is 0

    @property
    def landmark_id(self) -> int | None:
        return None if self.landmark is None else self.landmark.id


@dataclass(frozen=True, eq=False)
class _SmoothedTrack:
    path_m: Floats
    median_position_m: Floats
    duration_s: float
    travel_m: float  # the mean distance from `median_position_m`


def extract_candidates(scene: Scene) -> list[Candidate]:
    """Return the plausible candidates of `scene`, grouped by trajector. Empty if nothing moves."""
    smoothed = {track: _smooth_track(track) for track in scene.tracks}
    moving_tracks = [
        track for track in smoothed if _compute_extent_m(smoothed[track].path_m) > CONFIG.min_extent_m
    ]
    if not moving_tracks:
        return []
    moving_tracks = sorted(moving_tracks, key=lambda track: -smoothed[track].travel_m)[
        : CONFIG.max_trajectors
    ]
    travels_m = np.array([smoothed[track].travel_m for track in moving_tracks])
    travel_ratios = travels_m / travels_m[0]
    odds = travel_ratios[travel_ratios > CONFIG.min_travel_ratio] ** CONFIG.travel_ratio_exponent
    return [
        Candidate(
            trajector=trajector,
            landmark=landmark,
            path_m=smoothed[trajector].path_m,
            landmark_m=smoothed[landmark].median_position_m if landmark else None,
            duration_s=smoothed[trajector].duration_s,
            trajector_probability=probability,
            in_image_plane=is_image_plane(scene),
        )
        for trajector, probability in zip(
            moving_tracks[: len(odds)], (odds / odds.sum()).tolist(), strict=True
        )
        for landmark in (None, *scene.tracks)
        if landmark is not trajector
    ]


def compute_candidate_priors(candidates: Sequence[Candidate]) -> Floats:
    """Return the priors of one scene's `candidates`, given whether the motion has a landmark.

    Every other object is equally likely to be the landmark.
    """
    landmark_counts = Counter(candidate.trajector for candidate in candidates if candidate.landmark)
    return np.array(
        [
            candidate.trajector_probability
            / (landmark_counts[candidate.trajector] if candidate.landmark else 1)
            for candidate in candidates
        ]
    )


def is_image_plane(scene: Scene) -> bool:
    """Return whether `scene` was tracked without depth."""
    return scene.frame == "image"


def _compute_extent_m(path_m: Floats) -> float:
    return float(np.linalg.norm(path_m - path_m[0], axis=1).max())


def _smooth_track(track: Track) -> _SmoothedTrack:
    times_s = np.arange(track.times_s[0], track.times_s[-1] + 1 / CONFIG.rate_hz, 1 / CONFIG.rate_hz)
    positions_m = interpolate_rows(times_s, track.times_s, track.positions_m)
    first, last = _find_moving_interval(_apply_median_filter(positions_m, 5))
    moving_frames = last - first + 1
    odd_window = int(moving_frames * CONFIG.median_filter_fraction) // 2 * 2 + 1
    positions_m = _apply_median_filter(positions_m, odd_window)
    sigma = moving_frames * CONFIG.gaussian_sigma_fraction
    positions_m = gaussian_filter1d(positions_m, sigma, axis=0, mode="nearest")
    median_position_m = np.median(positions_m, axis=0)
    # Jitter at rest would count as arc length, so the rest at each end is collapsed to one point.
    first, last = max(first - moving_frames // 3, 0), min(last + moving_frames // 3, len(times_s) - 1)
    start_m, end_m = np.median(positions_m[: first + 1], axis=0), np.median(positions_m[last:], axis=0)
    return _SmoothedTrack(
        path_m=resample_by_arc_length(
            np.vstack([start_m, positions_m[first + 1 : last], end_m]), POINT_COUNT
        ),
        median_position_m=median_position_m,
        duration_s=(last - first + 1) / CONFIG.rate_hz,
        travel_m=max(float(np.linalg.norm(positions_m - median_position_m, axis=1).mean()), 1e-9),
    )


def _apply_median_filter(positions_m: Floats, window_frames: int) -> Floats:
    return np.column_stack([median_filter(axis, window_frames, mode="nearest") for axis in positions_m.T])


def _find_moving_interval(positions_m: Floats) -> tuple[int, int]:
    """Return the first frame away from the start position and the last away from the end, in order."""
    radius_m = CONFIG.rest_radius_fraction * _compute_extent_m(positions_m)
    is_away_from_start = np.linalg.norm(positions_m - positions_m[0], axis=1) > radius_m
    is_away_from_end = np.linalg.norm(positions_m - positions_m[-1], axis=1) > radius_m
    first = int(is_away_from_start.argmax())
    last = len(positions_m) - 1 - int(is_away_from_end[::-1].argmax())
    return min(first, last), max(first, last)
