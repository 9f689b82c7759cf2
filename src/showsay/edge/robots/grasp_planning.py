"""Grasp selection, and the fingertip path that carries an object along its planned path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import Hand, RefusalError
from showsay.edge.robots.collision_shapes import (
    SUPPORT_TOLERANCE_M,
    CollisionShape,
    CylinderSet,
    compute_hand_cylinders,
)
from showsay.edge.robots.kinematics import turn

_HEADINGS = np.radians(np.arange(0, 180, 10))


@dataclass(frozen=True)
class GraspConfig:
    """Clearances and scoring weights of grasp planning."""

    waypoint_spacing_m: float = 0.01
    allowed_overlap_m: float = 0.015  # bounding circles may overlap this much without contact
    finger_slacks_m: tuple[float, float] = 0.012, 0.025  # from each open finger to the object
    sufficient_clearance_m: float = 0.015  # more hand clearance does not raise the score
    tip_height_m: float = 0.015  # above the object's bottom
    table_clearance_m: float = 0.01  # of a carried object
    lateral_clearance_m: float = 0.008
    vertical_clearance_m: float = 0.02
    lift_slope: float = 1.5  # of a path over an obstacle
    gap_tolerance_m: float = 0.002
    slack_weight: float = 0.5
    heading_bonus_m: float = 0.004  # for closing along the camera's line of sight


CONFIG = GraspConfig()


@dataclass(frozen=True, eq=False)
class GraspCandidate:
    """A hand orientation and opening, with the fingertip path that they need."""

    tips_m: Floats  # (T, 3) fingertip path, starting at the grasp
    orientation: Floats  # (4, 4) rotation of the hand
    opening_m: float
    load: CylinderSet  # the object, relative to the fingertips
    is_supported: bool  # at the end of the path, so that the object may be released


class _HandPose(NamedTuple):
    score_m: float
    opening_m: float
    orientation: Floats
    parts: CylinderSet


def iter_grasp_candidates(
    path_m: Floats, trajector: CollisionShape, obstacles: Sequence[CollisionShape], hand: Hand
) -> Iterator[GraspCandidate]:
    """Yield the feasible grasps, highest score first.

    Args:
        path_m: (T, 3) path of the object's center.
        trajector: The object to carry.
        obstacles: All other objects.
        hand: The gripper's dimensions.

    Raises:
        RefusalError: The object cannot be grasped, or the path crosses the table or ends in an obstacle.
    """
    grip_height_m = _compute_grip_height_m(trajector, obstacles, hand)
    feet_m = resample_path(path_m - [0, 0, trajector.height_m / 2])
    if feet_m[:, 2].min() < -SUPPORT_TOLERANCE_M:
        raise RefusalError("The path goes through the table.")
    feet_m[:, 2] = np.maximum(feet_m[:, 2], min(feet_m[0, 2], 0))
    support_heights_m = [
        support_m
        for obstacle in obstacles
        if (support_m := obstacle.get_support_height(feet_m[-1], trajector)) is not None
    ]
    if feet_m[-1, 2] < SUPPORT_TOLERANCE_M:
        support_heights_m.append(0.0)
    if support_heights_m:
        feet_m[-1, 2] = max(support_heights_m)
    container = next((obstacle for obstacle in obstacles if obstacle.encloses_point(feet_m[-1])), None)
    if container and not container.can_contain(trajector):
        raise RefusalError(
            f"The {trajector.name} is {2000 * trajector.radius_m:.0f} mm across, and the opening of the"
            f" {container.name} is {2000 * container.inner_radius_m:.0f} mm."
        )
    tips_m = feet_m + np.array([0, 0, grip_height_m])
    load = CylinderSet(np.array([[0, 0, -grip_height_m]]), np.array([trajector.radius_m]))
    if collision := find_first_collision(load, tips_m[[0, -1]], obstacles):
        raise RefusalError(f"The path ends in the {collision.name}.")

    hand_poses, can_grasp = [], False
    containers = [
        obstacle for obstacle in obstacles if obstacle.encloses_point(feet_m[0]) or obstacle is container
    ]
    for slack_m, heading in product(CONFIG.finger_slacks_m, _HEADINGS):
        opening_m, orientation = (
            min(2 * (trajector.radius_m + slack_m), hand.open_m),
            turn(2, heading) @ turn(0, np.pi),
        )
        parts = _build_hand_parts(hand, opening_m, orientation)
        # Open fingers may straddle a narrow container, whose wall they would strike while closed.
        closed_parts = _build_hand_parts(hand, 2 * trajector.radius_m, orientation)
        has_grasp_clearance, has_release_clearance = (
            parts.compute_clearance_m(end_m, obstacles) >= 0
            and closed_parts.compute_clearance_m(end_m, containers) >= 0
            for end_m in (tips_m[:1], tips_m[-1:])
        )
        can_grasp = can_grasp or has_grasp_clearance
        if has_grasp_clearance and has_release_clearance:
            clearance_m = parts.compute_clearance_m(tips_m[[0, -1]], obstacles)
            # Position error is mostly along y, the line of sight. Closing along y centers the object.
            score_m = (
                min(clearance_m, CONFIG.sufficient_clearance_m)
                + CONFIG.slack_weight * slack_m
                + CONFIG.heading_bonus_m * abs(np.cos(heading))
            )
            hand_poses.append(_HandPose(score_m, opening_m, orientation, parts))
    if not hand_poses and can_grasp and container:
        raise RefusalError(
            f"The gripper does not fit into the {container.name} while it holds the {trajector.name}: the"
            f" opening is {2000 * container.inner_radius_m:.0f} mm across and"
            f" {1000 * (container.top_m - container.floor_m):.0f} mm deep."
        )
    if not hand_poses:
        raise RefusalError(f"The fingers have no clearance around the {trajector.name}.")
    for _, opening_m, orientation, parts in sorted(hand_poses, key=lambda pose: -pose.score_m):
        yield GraspCandidate(
            resample_path(_lift_over_obstacles(tips_m, [load, parts], obstacles)),
            orientation,
            opening_m,
            load,
            bool(support_heights_m),
        )


def find_first_collision(
    load: CylinderSet, tips_m: Floats, obstacles: Sequence[CollisionShape]
) -> CollisionShape | None:
    """Return the first obstacle that `load` penetrates along (T, 3) `tips_m`, beyond its initial overlap."""
    for obstacle in obstacles:
        lateral_gaps_m, vertical_gaps_m = load.compute_gaps_m(tips_m, obstacle)
        stands_beside = vertical_gaps_m[0] < -obstacle.support_tolerance_m
        min_lateral_m = (
            np.where(stands_beside, np.minimum(lateral_gaps_m[0], 0), 0) - CONFIG.allowed_overlap_m
        )
        min_vertical_m = (
            np.where(stands_beside, 0, np.minimum(vertical_gaps_m[0], 0)) - CONFIG.gap_tolerance_m
        )
        if ((lateral_gaps_m < min_lateral_m) & (vertical_gaps_m < min_vertical_m)).any():
            return obstacle
    return None


def resample_path(path_m: Floats) -> Floats:
    """Resample (T, 3) `path_m` at equal arc lengths of at most `CONFIG.waypoint_spacing_m`."""
    arc_lengths_m = _compute_arc_lengths_m(path_m)
    sample_lengths_m = np.linspace(
        0, arc_lengths_m[-1], int(arc_lengths_m[-1] / CONFIG.waypoint_spacing_m) + 2
    )
    return np.column_stack([np.interp(sample_lengths_m, arc_lengths_m, axis) for axis in path_m.T])


def _build_hand_parts(hand: Hand, opening_m: float, orientation: Floats) -> CylinderSet:
    ends_m, radii_m = compute_hand_cylinders(hand, opening_m)
    return CylinderSet(ends_m @ orientation[:3, :3].T, radii_m)


def _compute_arc_lengths_m(path_m: Floats) -> Floats:
    return np.append(0, np.linalg.norm(np.diff(path_m, axis=0), axis=1).cumsum())


def _compute_grip_height_m(
    trajector: CollisionShape, obstacles: Sequence[CollisionShape], hand: Hand
) -> float:
    """Return the fingertips' height above the object's bottom, or refuse an ungraspable object."""
    width_m = 2 * trajector.radius_m
    if not hand.closed_m < width_m <= hand.open_m - CONFIG.finger_slacks_m[0]:
        raise RefusalError(
            f"The {trajector.name} is {width_m * 1000:.0f} mm across, and the gripper takes"
            f" {hand.closed_m * 1000:.0f} to {(hand.open_m - CONFIG.finger_slacks_m[0]) * 1000:.0f} mm."
        )
    for obstacle in obstacles:
        foot_m = np.append(obstacle.centre_m[:2], obstacle.bottom_m)
        if obstacle.bottom_m > trajector.centre_m[2] and trajector.supports_point(foot_m):
            raise RefusalError(f"The {obstacle.name} stands on the {trajector.name}.")
    return max(
        min(CONFIG.tip_height_m, trajector.height_m / 2),
        trajector.height_m + CONFIG.vertical_clearance_m - hand.finger_m,
    )


def _lift_over_obstacles(
    tips_m: Floats, moving_parts: Sequence[CylinderSet], obstacles: Sequence[CollisionShape]
) -> Floats:
    """Raise a path to clear `obstacles`. It leaves and reaches its endpoints vertically."""
    required_heights_m = np.full(len(tips_m), -np.inf)
    for parts in moving_parts:
        for obstacle in obstacles:
            lateral_gaps_m, vertical_gaps_m = parts.compute_gaps_m(tips_m, obstacle)
            is_too_close = lateral_gaps_m < CONFIG.lateral_clearance_m
            # Departing from or arriving beside an adjacent object needs no lift.
            for order in slice(None), slice(None, None, -1):
                is_neighbor = vertical_gaps_m[order][0] < -obstacle.support_tolerance_m
                is_receding = np.logical_and.accumulate(
                    lateral_gaps_m[order] > lateral_gaps_m[order][0] - CONFIG.gap_tolerance_m
                )
                is_too_close[order] &= ~(is_receding & is_neighbor)
            clear_heights_m = np.where(
                is_too_close, tips_m[:, 2:] + CONFIG.vertical_clearance_m - vertical_gaps_m, -np.inf
            )
            required_heights_m = np.maximum(required_heights_m, clear_heights_m.max(axis=1))
    arc_lengths_m = _compute_arc_lengths_m(tips_m[:, :2])
    separations_m = np.abs(arc_lengths_m[:, None] - arc_lengths_m)
    ramp_lengths_m = np.maximum(separations_m - CONFIG.waypoint_spacing_m, 0)
    envelope_m = (required_heights_m - CONFIG.lift_slope * ramp_lengths_m).max(axis=1)
    raised_heights_m = np.maximum(tips_m[:, 2] + CONFIG.table_clearance_m, envelope_m)
    raised_m = np.column_stack([tips_m[:, :2], raised_heights_m])
    return np.vstack([tips_m[:1], raised_m, tips_m[-1:]])
