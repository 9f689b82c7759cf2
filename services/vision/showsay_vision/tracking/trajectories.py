"""Conversion of an object's masks over time into positions."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import median_filter

from showsay.arrays import Floats
from showsay_vision.geometry.object_shape import ObjectShape
from showsay_vision.geometry.table_plane import Table
from showsay_vision.masks import count_pixels, get_interior, get_window
from showsay_vision.tracking.change_detection import compare_frames
from showsay_vision.tracking.clip import Clip
from showsay_vision.tracking.mask_propagation import Observation

_MIN_FOREGROUND_FRACTION = 0.25  # of a mask's depth readings, for the others to be discarded as lagging
_MAX_HIDDEN_AREA_RATIO = 0.5  # of its initial area, in the last view of an object that enters a container
_ENTRY_MARGIN_M = 0.04


def lift_observations(
    observations: Mapping[int, Observation], anchor: Observation, clip: Clip, table: Table
) -> Floats:
    """Return the (T, 3) displacement from the anchor in the table's frame, in order of frame index."""
    frame_indices = sorted(observations)
    depths_by_observation = {
        observation: _measure_depth(observation, anchor, clip) for observation in set(observations.values())
    }
    depths_m: Floats = np.array([depths_by_observation[observations[index]] for index in frame_indices])
    pixels = np.array([[*observations[index].centroid_px, 1] for index in frame_indices])
    rays = np.linalg.solve(clip.frames[0].camera.matrix, pixels.T)
    if (is_measured := np.isfinite(depths_m)).any():
        times_s = clip.times_s[frame_indices]
        depths_m = median_filter(
            np.interp(times_s, times_s[is_measured], depths_m[is_measured]), 3, mode="nearest"
        )
    else:  # an object without depth is assumed to slide
        depths_m = table.intersect_rays(rays).clip(max=3)
    points_m = table.transform_from_camera(rays * depths_m).T
    return np.asarray(points_m - points_m[frame_indices.index(anchor.frame_index)], float)


def find_entered_container(
    last_position_m: Floats, area_ratio: float, mover: ObjectShape, others: Sequence[ObjectShape]
) -> Floats | None:
    """Return where an object that disappeared now lies, if it was last seen entering another.

    Args:
        last_position_m: (3,) center of its visible part when it was last seen.
        area_ratio: The area of that part, as a fraction of its initial area.
        mover: Its shape.
        others: The shapes of the stationary objects.
    """
    containers = [
        shape
        for shape in others
        if shape.compute_outside_distance(last_position_m) < _ENTRY_MARGIN_M
        and last_position_m[2] < shape.top_m + mover.height_m / 2
        and shape.footprint.width_m > 0.7 * mover.footprint.width_m
        and shape.height_m > 0.7 * mover.height_m
    ]
    if not containers or area_ratio > _MAX_HIDDEN_AREA_RATIO:
        return None
    container = min(containers, key=lambda shape: shape.compute_outside_distance(last_position_m))
    floor_m = container.top_m - (container.opening.depth_m if container.opening else container.height_m)
    return np.append(container.center_m[:2], floor_m + mover.height_m / 2)


def _measure_depth(observation: Observation, anchor: Observation, clip: Clip) -> float:
    """Return the median depth under the mask, or NaN. Where depth lags color, part of it is background."""
    window = get_window(observation.mask, 1)
    frame = clip.frames[observation.frame_index]
    readings = get_interior(observation.mask[window]) & frame.valid[window]
    change = compare_frames(frame, clip.frames[anchor.frame_index], window)
    foreground = readings & (
        change.nearer | anchor.mask[window] | ~clip.frames[anchor.frame_index].valid[window]
    )
    if count_pixels(foreground) > _MIN_FOREGROUND_FRACTION * count_pixels(readings):
        readings = foreground
    return float(np.median(frame.depth_m[window][readings])) if count_pixels(readings) > 3 else np.nan
