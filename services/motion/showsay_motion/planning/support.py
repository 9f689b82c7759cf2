"""What holds the trajector up at the end of a path."""

import numpy as np

from showsay.scene import Track
from showsay_motion.object_shapes import CONFIG as SHAPE_CONFIG
from showsay_motion.object_shapes import ObjectShape
from showsay_motion.path_geometry import Complexes, project_to_plane
from showsay_motion.planning.config import CONFIG


def explain_unstable_support(trajector: Track, landmark: Track) -> str:
    """Return why `trajector` would not stay on top of `landmark`, or "". An unknown shape is no cause."""
    if landmark.has_flat_top is False:
        return "The top of the landmark is not flat, so the object would roll or slide off."
    if landmark.opening and trajector.width_m and trajector.width_m < landmark.opening.diameter_m:
        return "The landmark is open at the top, so the object would fall in."
    support_width_m, load_width_m = _get_narrower_side_m(landmark), _get_narrower_side_m(trajector)
    if support_width_m and load_width_m:
        min_width_m = max(CONFIG.min_support_width_m, CONFIG.min_support_width_ratio * load_width_m)
        if support_width_m < min(min_width_m, load_width_m):
            return (
                f"The landmark is {100 * support_width_m:.1f} cm wide, too small to hold an object that is"
                f" {100 * load_width_m:.1f} cm wide."
            )
    return ""


def find_final_support(trajector: ObjectShape, goal_m: complex) -> ObjectShape | None:
    """Return the highest object of the stack under `trajector` that is also under the planar `goal_m`."""
    support = trajector.support
    while support:
        center_m = complex(project_to_plane(support.centre_m))
        start_offset_m = abs(complex(project_to_plane(trajector.centre_m)) - center_m)
        max_offset_m = max(SHAPE_CONFIG.centered_radius_fraction * support.radius_m, start_offset_m)
        if abs(goal_m - center_m) <= max_offset_m:
            return support
        support = support.support
    return None


def extend_past_supports(route_m: Complexes, trajector: ObjectShape) -> Complexes:
    """Return `route_m`, lengthened if needed so that it ends clear of the supports that it leaves."""
    final_support, support = find_final_support(trajector, route_m[-1]), trajector.support
    while support and support is not final_support:
        offset_m = route_m[-1] - project_to_plane(support.centre_m)
        overlap_m = max(trajector.radius_m + support.radius_m - abs(offset_m), 0)
        route_m = route_m + np.linspace(0, overlap_m, len(route_m)) * np.exp(1j * np.angle(offset_m))
        support = support.support
    return route_m


def _get_narrower_side_m(track: Track) -> float | None:
    """A footprint without a width is a silhouette in the image plane, which is no measurement."""
    return track.footprint.width_m if track.footprint and track.width_m else track.width_m
