"""Collision checks between a path and stationary objects, and lifting a path over them."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from showsay.arrays import Floats
from showsay_motion.object_shapes import ObjectShape, compute_footprint_gaps_m
from showsay_motion.planning.config import CONFIG


def compute_penetrations_m(path_m: Floats, trajector: ObjectShape, obstacle: ObjectShape) -> Floats:
    """Return the (T,) overlap with `obstacle` along a (T, 3) `path_m`, beyond any overlap at its start."""
    gaps_m = compute_footprint_gaps_m(path_m, trajector, obstacle)
    top_m = obstacle.top_m - min(CONFIG.overlap_tolerance_m, obstacle.height_m / 2)
    is_below_top = path_m[:, 2] - trajector.height_m / 2 < top_m
    initial_gap_m = min(gaps_m[0], 0) if is_below_top[0] else 0
    min_gap_m = initial_gap_m - CONFIG.overlap_tolerance_m
    return np.where(is_below_top, np.maximum(min_gap_m - gaps_m, 0), 0)


def compute_collision_cost(path_m: Floats, trajector: ObjectShape, obstacles: Iterable[ObjectShape]) -> float:
    """Return the sum, over `obstacles`, of the deepest penetration and the weighted one at the goal."""
    penetrations_m = [compute_penetrations_m(path_m, trajector, obstacle) for obstacle in obstacles]
    return float(
        sum(depths_m.max() + CONFIG.goal_collision_weight * depths_m[-1] for depths_m in penetrations_m)
    )


def lift_over_obstacles(path_m: Floats, trajector: ObjectShape, obstacles: Sequence[ObjectShape]) -> Floats:
    """Return a (T, 3) `path_m` raised, except at its ends, to the lowest arch that clears `obstacles`."""
    if not obstacles:
        return path_m
    heights_m = path_m[:, 2].copy()
    for obstacle in obstacles:
        is_above = compute_footprint_gaps_m(path_m, trajector, obstacle) < CONFIG.clearance_m / 2
        is_above[[0, -1]] = False
        min_height_m = obstacle.top_m + trajector.height_m / 2 + CONFIG.clearance_m
        heights_m[is_above] = np.maximum(heights_m[is_above], min_height_m)
    # Isotonic regression of the slopes gives the least concave majorant of the heights.
    slopes_m = isotonic_regression(np.diff(heights_m), increasing=False).x
    return np.column_stack([path_m[:, :2], heights_m[0] + np.append(0, slopes_m.cumsum())])
