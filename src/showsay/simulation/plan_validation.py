"""Checks geometrically that a planned path performs a scenario's meaning."""

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR
from showsay.simulation.scenario import Scenario

_START_TOLERANCE_M = 0.04  # a camera sees one side of an object, so its center is an estimate
_HEIGHT_TOLERANCE_M = 0.025
_OPENING_TOLERANCE_M = 0.01  # an object that overlaps the rim by less slides in


def find_plan_violation(scenario: Scenario, path_m: Floats) -> str | None:
    """Return the first rule that a path violates, or None if it performs the meaning of `scenario`.

    Args:
        scenario: The ground truth of the scene and the command.
        path_m: (T, 3) planned positions of the trajector's center, in the table's frame.
    """
    meaning = scenario.meaning
    start_m, trajector = scenario.starts_m[meaning[TRAJECTOR]], scenario.props[meaning[TRAJECTOR]]
    if np.linalg.norm(path_m[0] - start_m) > _START_TOLERANCE_M:
        return "does not start at the object"
    path_m = path_m - path_m[0] + start_m  # the path of the true center
    xy_m, lifts_m = (path_m[:, 0] + 1j * path_m[:, 1]), path_m[:, 2] - start_m[2]
    checks = {"goes through the table": lifts_m.min() > -0.01}
    if meaning[MOTION] not in {"up", "onto", "into"}:
        checks["does not end on the table"] = abs(lifts_m[-1]) < _HEIGHT_TOLERANCE_M
    if meaning[MOTION] == "up":
        checks["does not rise"] = lifts_m[-1] > max(0.08, 2 * abs(xy_m[-1] - xy_m[0]))
    elif meaning[MOTION] == "circle":
        radial_offsets_m = xy_m - complex(*(path_m.max(axis=0) + path_m.min(axis=0))[:2] / 2)
        checks["does not go round"] = np.ptp(np.unwrap(np.angle(radial_offsets_m))) > 1.7 * np.pi
        checks["is not round"] = np.abs(radial_offsets_m).min() > max(
            0.03, np.abs(radial_offsets_m).max() / 2
        )
    else:
        landmark = scenario.props[meaning[LANDMARK]]
        offsets_m = xy_m - complex(*scenario.starts_m[meaning[LANDMARK]][:2])
        distances_m, contact_distance_m = np.abs(offsets_m), trajector.radius_m + landmark.radius_m
        # Radii are of circles around the objects, so they meet only well within their sum.
        overlaps = distances_m < 0.7 * contact_distance_m
        surface_m = landmark.get_rest_height(inside=False)
        is_centered = distances_m < 0.7 * landmark.radius_m
        # The edge of a flat landmark gets less tolerance, or sliding through it would pass.
        min_lifts_m = surface_m - np.where(
            is_centered, _HEIGHT_TOLERANCE_M, min(_HEIGHT_TOLERANCE_M, surface_m / 2)
        )
        in_opening = np.zeros(len(path_m), bool)
        if meaning[MOTION] == "into" and landmark.opening:
            in_opening = (
                distances_m + trajector.radius_m < landmark.opening.diameter_m / 2 + _OPENING_TOLERANCE_M
            )
        checks["hits the landmark"] = bool((lifts_m > min_lifts_m)[overlaps & ~in_opening].all())
        match meaning[MOTION]:
            case "closer":
                checks["does not end near"] = distances_m[-1] < min(
                    distances_m[0] - 0.05, contact_distance_m + 0.08
                )
            case "away":
                checks["does not leave"] = distances_m[-1] > distances_m[0] + 0.1
            case "onto":
                checks["does not end above it"] = is_centered[-1]
                checks["does not rest on it"] = abs(lifts_m[-1] - surface_m) < _HEIGHT_TOLERANCE_M
            case "into":
                floor_m = landmark.get_rest_height(inside=True)
                checks["does not end in the opening"] = in_opening[-1]
                checks["does not rest inside it"] = abs(lifts_m[-1] - floor_m) < _HEIGHT_TOLERANCE_M
            case "over":
                is_above = distances_m < landmark.radius_m
                checks["does not clear it"] = is_above.any() and lifts_m[is_above].min() > landmark.height_m
                checks["does not end beyond it"] = (offsets_m[-1] / offsets_m[0]).real < 0
    return next((violation for violation, passed in checks.items() if not passed), None)
