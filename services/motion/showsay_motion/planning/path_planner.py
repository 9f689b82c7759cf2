"""Instantiates a motion's path template in a new scene."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay.scene import Scene
from showsay_motion.models.path_template import PATH_PHASES, CoordinateSystem, GoalType, PathTemplate
from showsay_motion.object_shapes import ObjectShape, estimate_scene_shapes, estimate_table_height_m
from showsay_motion.path_geometry import (
    Complexes,
    compute_path_lengths_m,
    interpolate_rows,
    project_to_plane,
    resample_by_arc_length,
)
from showsay_motion.planning.config import CONFIG
from showsay_motion.planning.obstacle_avoidance import (
    compute_collision_cost,
    compute_penetrations_m,
    lift_over_obstacles,
)
from showsay_motion.planning.support import explain_unstable_support, extend_past_supports, find_final_support
from showsay_motion.preprocessing.candidates import is_image_plane

_DENSE_PHASES = np.linspace(0, 1, 200)


@dataclass(frozen=True, eq=False)
class Plan:
    times_s: Floats  # (T,)
    path_m: Floats  # (T, 3) positions of the trajector's center
    blocked_by: int | None
    """A track that occupies the goal or rests on the trajector, or a landmark it cannot enter."""
    support_problem: str = ""
    """If the path ends on a landmark that would not hold the trajector, a sentence that names the cause."""


def plan_path(template: PathTemplate, scene: Scene, trajector_id: int, landmark_id: int | None) -> Plan:
    """Plan a timed path that avoids the scene's objects.

    Args:
        template: The motion's path template.
        scene: Only each track's first position is used.
        trajector_id: The track to move.
        landmark_id: The landmark's track, or None if the motion has no landmark.

    Raises:
        BadInputError: The path would be longer than `CONFIG.max_path_length_m`.
    """
    table_height_m = estimate_table_height_m(scene, template.table_height_m)
    shapes = estimate_scene_shapes(scene, table_height_m)
    distractors = dict(shapes)
    trajector = distractors.pop(trajector_id)
    landmark = distractors.pop(landmark_id) if landmark_id is not None else None
    routes_m = [
        _add_heights(template, route_m, trajector, landmark, table_height_m)
        for route_m in _generate_planar_routes(template, trajector, landmark)
    ]
    if (
        is_image_plane(scene)
        and template.allows_reflection
        and template.coordinates is CoordinateSystem.LANDMARK
    ):
        # In an image, passing over an object appears as passing nearer the top edge.
        path_m = max(routes_m[:2], key=lambda route_m: route_m[:, 1].mean())
    else:
        # An object of unknown size is located well enough to go around it, but not to go over it.
        path_m = min(
            routes_m, key=lambda route_m: compute_collision_cost(route_m, trajector, distractors.values())
        )
    collisions_m = {
        track_id: depths_m
        for track_id, shape in distractors.items()
        if _is_solid(shape, trajector)
        and (depths_m := compute_penetrations_m(path_m, trajector, shape)).any()
    }
    obstacles = [
        shape
        for track_id, shape in distractors.items()
        if track_id in collisions_m or shape.contains(trajector)
    ]
    if landmark:
        hits_landmark = (
            _is_solid(landmark, trajector) and compute_penetrations_m(path_m, trajector, landmark).any()
        )
        if template.crosses_landmark or hits_landmark:
            obstacles.append(landmark)
    if trajector.support and path_m[-1, 2] < path_m[0, 2]:
        obstacles.append(trajector.support)  # the descent starts only past its edge
    if template.enters_landmark and landmark:
        # The arch ends above the rim, and the descent through the opening is vertical.
        hover_m = np.append(path_m[-1, :2], landmark.top_m + trajector.height_m / 2 + CONFIG.clearance_m)
        arch_m = lift_over_obstacles(np.vstack([path_m[:-1], hover_m]), trajector, obstacles)
        path_m = np.vstack([arch_m, path_m[-1]])
    else:
        path_m = lift_over_obstacles(path_m, trajector, obstacles)
    path_m = _smooth_corners(resample_by_arc_length(path_m, len(_DENSE_PHASES)))

    blocker_ids = [track_id for track_id, depths_m in collisions_m.items() if depths_m[-1] > 0]
    blocker_ids += [track_id for track_id, shape in shapes.items() if shape.support is trajector]
    if (
        template.enters_landmark
        and landmark
        and landmark_id is not None
        and not landmark.can_contain(trajector)
    ):
        blocker_ids.append(landmark_id)
    support_problem = ""
    if template.ends_on_landmark and not template.enters_landmark and landmark_id is not None:
        support_problem = explain_unstable_support(scene.track(trajector_id), scene.track(landmark_id))
    timed_path_m = _sample_minimum_jerk(path_m, template.duration_s)
    return Plan(
        times_s=np.arange(len(timed_path_m)) / CONFIG.rate_hz,
        path_m=timed_path_m,
        blocked_by=blocker_ids[0] if blocker_ids else None,
        support_problem=support_problem,
    )


def _is_solid(shape: ObjectShape, trajector: ObjectShape) -> bool:
    """Return whether `shape` is located well enough for an overlap with it to count as a collision."""
    return shape.has_known_size or shape.support is not None or shape is trajector.support


def _generate_planar_routes(
    template: PathTemplate, trajector: ObjectShape, landmark: ObjectShape | None
) -> Iterator[Complexes]:
    """Yield the alternative table-plane routes, the most typical first."""
    start_m = complex(project_to_plane(trajector.centre_m))
    if template.coordinates is CoordinateSystem.TABLE:
        origin_m = 0j
    elif landmark:
        origin_m = complex(project_to_plane(landmark.centre_m))
    else:
        origin_m = start_m
    axis_angles_rad: Floats = np.zeros(1)
    detour_angles_rad: Floats = np.zeros(1)
    if template.coordinates is CoordinateSystem.LANDMARK:
        axis_angles_rad = np.array([np.angle(start_m - origin_m)])
        if not template.ends_on_landmark:
            detour_angles_rad = np.radians(CONFIG.detour_angles_deg)
    elif template.coordinates is CoordinateSystem.START:
        # Toward the table's center first, where there is most free space.
        axis_angles_rad = np.angle(-start_m) + np.radians(CONFIG.free_heading_angles_deg)
    for axis in np.exp(1j * axis_angles_rad):
        waypoints_m = template.compute_planar_path_m((start_m - origin_m) / axis)
        local_m: Complexes = CubicSpline(PATH_PHASES, waypoints_m)(_DENSE_PHASES)
        if landmark:
            local_m = _adapt_goal_to_sizes(template, local_m, trajector, landmark)
        for detour_rad in detour_angles_rad:
            route_m = local_m * np.exp(1j * detour_rad * _DENSE_PHASES)
            yield origin_m + axis * route_m
            if template.allows_reflection:
                yield origin_m + axis * route_m.conj()


def _adapt_goal_to_sizes(
    template: PathTemplate, local_m: Complexes, trajector: ObjectShape, landmark: ObjectShape
) -> Complexes:
    """Move the end of a landmark-centered path radially, to suit the two objects' sizes."""
    start_distance_m, end_distance_m = abs(local_m[0]), abs(local_m[-1])
    contact_distance_m = trajector.radius_m + landmark.radius_m
    goal_distance_m = end_distance_m
    is_approach = (
        template.goal_type is GoalType.POSITION
        and template.coordinates is CoordinateSystem.LANDMARK
        and template.goal_x > abs(template.goal_y)
    )
    if template.ends_on_landmark:
        goal_distance_m = 0.0
    elif template.crosses_landmark:
        goal_distance_m = max(goal_distance_m, contact_distance_m + 2 * CONFIG.overlap_tolerance_m)
    else:
        min_distance_m = min(contact_distance_m, start_distance_m)
        if is_approach:
            if template.contact_distance_m > 0 and trajector.has_known_size and landmark.has_known_size:
                # Preserve the demonstrated gap between the objects, not the distance between their centers.
                goal_distance_m += contact_distance_m - template.contact_distance_m
            # From a start nearer than any demonstration's, approaching must still reduce the distance.
            goal_distance_m = min(goal_distance_m, (start_distance_m + min_distance_m) / 2)
        if landmark.has_known_size:
            goal_distance_m = max(goal_distance_m, min_distance_m)
        if trajector.support is landmark and not is_approach:
            goal_distance_m = max(goal_distance_m, contact_distance_m)
    end_direction = np.exp(1j * np.angle(local_m[-1]))
    return np.asarray(local_m + _DENSE_PHASES * (goal_distance_m - end_distance_m) * end_direction)


def _add_heights(
    template: PathTemplate,
    route_m: Complexes,
    trajector: ObjectShape,
    landmark: ObjectShape | None,
    table_height_m: float,
) -> Floats:
    rise_m = template.rise_m
    elevation_m = trajector.bottom_m - table_height_m if trajector.has_known_base else 0.0
    if template.ends_on_landmark and landmark:
        fits_inside = template.enters_landmark and landmark.can_contain(trajector)
        rise_m = (landmark.floor_m if fits_inside else landmark.top_m) - trajector.bottom_m
    elif trajector.support and rise_m < CONFIG.resting_tolerance_m:
        # A motion that does not lift ends on whatever is under its goal.
        support = find_final_support(trajector, route_m[-1])
        route_m = extend_past_supports(route_m, trajector)
        if support is trajector.support:
            rise_m = 0.0
        else:
            rise_m = support.top_m - trajector.bottom_m if support else -elevation_m
    elif abs(rise_m) < CONFIG.resting_tolerance_m:
        # A level motion of a held object ends on the table, unless it returns to its start.
        leaves_start = abs(route_m[-1] - route_m[0]) > trajector.radius_m
        rise_m = -elevation_m if leaves_start and elevation_m > CONFIG.resting_tolerance_m else 0.0
    elif trajector.has_known_base:
        rise_m = max(rise_m, -elevation_m)
    rises_m = CubicSpline(PATH_PHASES, template.compute_height_profile_m(rise_m))(_DENSE_PHASES)
    heights_m = trajector.centre_m[2] + np.maximum(rises_m, min(rise_m, 0))
    return np.column_stack([route_m.real, route_m.imag, heights_m])


def _smooth_corners(path_m: Floats) -> Floats:
    """Apply a Gaussian filter. Odd reflection at the ends keeps them fixed."""
    padded_m = np.pad(path_m, ((20, 20), (0, 0)), "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded_m, 4, axis=0)[20:-20])


def _sample_minimum_jerk(path_m: Floats, min_duration_s: float) -> Floats:
    """Sample a minimum-jerk profile (Flash and Hogan, 1985), whose peak speed is 15/8 of its mean."""
    length_m = float(compute_path_lengths_m(path_m))
    if not length_m <= CONFIG.max_path_length_m:
        raise BadInputError(
            f"The path would be {length_m:.3g} m long, over the limit of {CONFIG.max_path_length_m:g} m."
            " Check the scene's positions and their unit."
        )
    duration_s = max(min_duration_s, 15 / 8 * length_m / CONFIG.max_speed_m_s)
    phases = np.linspace(0, 1, int(np.ceil(duration_s * CONFIG.rate_hz)) + 1)
    return interpolate_rows(10 * phases**3 - 15 * phases**4 + 6 * phases**5, _DENSE_PHASES, path_m)
