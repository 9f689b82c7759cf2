"""Plans the joint commands of a whole move: approach, grasp, transport, release and retreat."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import RATE_HZ, Build, RefusalError
from showsay.edge.robots.collision_shapes import CollisionShape
from showsay.edge.robots.grasp_planning import GraspCandidate, iter_grasp_candidates, resample_path
from showsay.edge.robots.kinematics import transform_points, turn
from showsay.edge.robots.trajectory_validation import MAX_JOINT_SPEED_FRACTION, TrajectoryValidator

_PEAK_SPEED_RATIO = 15 / 8  # of a minimum-jerk movement's speed, over its mean
_UNREACHABLE_MESSAGE = "The arm cannot reach all of the path."


@dataclass(frozen=True)
class TrajectoryConfig:
    """Parameters of trajectory planning."""

    hover_height_m: float = 0.06  # above the tallest object
    max_joint_jump_rad: float = 0.35  # between waypoints 1 cm apart; more indicates a singularity
    max_grasp_count: int = 4
    smoothing_ticks: int = 7
    transit_waypoint_count: int = 30  # of a straight line in joint space
    max_solver_steps: int = 80  # from a distant seed
    duration_margin: float = 1.05  # over the duration at the speed limits


CONFIG = TrajectoryConfig()


@dataclass(frozen=True, eq=False)
class TrajectorySegment:
    """A run of joint commands, optionally followed by a gripper command."""

    name: str
    joints: Floats  # (T, J), one row for each command
    is_loaded: bool = False
    opening_m: float | None = None  # the gripper command that follows; 0 is a grasp


def plan_trajectory(
    build: Build,
    table_to_base: Floats,
    start: Floats,
    path: Floats,
    trajector: CollisionShape,
    obstacles: Sequence[CollisionShape],
) -> list[TrajectorySegment]:
    """Return the segments of a move, with every command validated.

    Args:
        build: The arm's kinematics and limits.
        table_to_base: The table's (4, 4) pose in the base frame.
        start: (J,) current joint angles.
        path: (T, 4) rows of t, x, y and z of the object's center.
        trajector: The object to carry.
        obstacles: All other objects.

    Raises:
        RefusalError: No grasp gives a valid trajectory. The reason is that of the best grasp.
    """
    planner = _TrajectoryPlanner(build, table_to_base, start, trajector, obstacles)
    refusals = []
    for grasp in islice(
        iter_grasp_candidates(path[:, 1:], trajector, obstacles, build.hand), CONFIG.max_grasp_count
    ):
        try:
            return planner.plan_segments(grasp, float(path[-1, 0] - path[0, 0]))
        except RefusalError as refusal:
            refusals.append(refusal)
    raise refusals[0]


@dataclass(frozen=True, eq=False)
class _TrajectoryPlanner:
    build: Build
    table_to_base: Floats
    start: Floats
    trajector: CollisionShape
    obstacles: Sequence[CollisionShape]

    def plan_segments(self, grasp: GraspCandidate, duration_s: float) -> list[TrajectorySegment]:
        validator = TrajectoryValidator(self.build, self.table_to_base, grasp.opening_m)
        validator.check_workspace(transform_points(self.table_to_base, grasp.tips_m))
        all_objects = [self.trajector, *self.obstacles]
        hover_m = max(shape.top_m for shape in all_objects) + CONFIG.hover_height_m
        start_pose = np.linalg.inv(self.table_to_base) @ self.build.chain.compute_tool_pose(self.start)
        rise = (
            self._solve_path(_build_vertical_path(start_pose[:3, 3], hover_m), start_pose, self.start)
            if start_pose[2, 3] < hover_m
            else [self.start]
        )

        descent_m = _build_vertical_path(grasp.tips_m[0], hover_m)[::-1]
        orientation, hover_joints = self._solve_hover_pose(descent_m[0], grasp.orientation, rise[-1])
        descent = self._solve_path(descent_m, orientation, hover_joints)
        transport = self._solve_path(grasp.tips_m, orientation, descent[-1])
        segments = [
            TrajectorySegment("rise", self._time_parameterize(rise)),
            TrajectorySegment(
                "approach",
                self._time_parameterize(np.linspace(rise[-1], hover_joints, CONFIG.transit_waypoint_count)),
                opening_m=grasp.opening_m,
            ),
            TrajectorySegment("descent", self._time_parameterize(descent), opening_m=0.0),
            TrajectorySegment(
                "path",
                self._time_parameterize(transport, duration_s),
                is_loaded=True,
                opening_m=grasp.opening_m if grasp.is_supported else None,
            ),
        ]
        for segment in segments:
            validator.check_commands(
                segment.joints, all_objects if segment.name == "approach" else self.obstacles
            )
        validator.check_load(segments[-1].joints, grasp.load, self.obstacles)
        if grasp.is_supported:
            placed = replace(
                self.trajector, centre_m=self.trajector.centre_m + grasp.tips_m[-1] - grasp.tips_m[0]
            )
            clear_m = max(hover_m, placed.top_m + CONFIG.hover_height_m)
            ascent = self._solve_path(
                _build_vertical_path(grasp.tips_m[-1], clear_m), orientation, transport[-1]
            )
            segments.append(TrajectorySegment("retreat", self._time_parameterize(ascent)))
            validator.check_commands(segments[-1].joints, self.obstacles)
            # If the return path is blocked, the hand stays above the table.
            return_joints = self._time_parameterize(
                np.linspace(ascent[-1], rise[-1], CONFIG.transit_waypoint_count)
            )
            with suppress(RefusalError):
                validator.check_commands(return_joints, [placed, *self.obstacles])
                segments.append(TrajectorySegment("return", return_joints))
        return segments

    def _solve_hover_pose(
        self, tips_m: Floats, orientation: Floats, preferred_seed: Floats
    ) -> tuple[Floats, Floats]:
        """Return the orientation and joints of whichever of two symmetric grasps is nearer to rest."""
        chain, solutions = self.build.chain, []
        for seed in preferred_seed, chain.rest:
            for candidate in orientation, orientation @ turn(2, np.pi):
                if (
                    joints := chain.solve_inverse_kinematics(
                        self._build_base_pose(tips_m, candidate), seed, steps=CONFIG.max_solver_steps
                    )
                ) is not None:
                    solutions.append((candidate, joints))
            if solutions:
                return min(solutions, key=lambda solution: float(np.linalg.norm(solution[1] - chain.rest)))
        raise RefusalError(_UNREACHABLE_MESSAGE)

    def _solve_path(self, tips_m: Floats, orientation: Floats, start_joints: Floats) -> list[Floats]:
        joints = [start_joints]
        for point_m in tips_m[1:]:
            solution = self.build.chain.solve_inverse_kinematics(
                self._build_base_pose(point_m, orientation), joints[-1]
            )
            if solution is None or np.abs(solution - joints[-1]).max() > CONFIG.max_joint_jump_rad:
                raise RefusalError(_UNREACHABLE_MESSAGE)
            joints.append(solution)
        return joints

    def _build_base_pose(self, tips_m: Floats, orientation: Floats) -> Floats:
        pose = orientation.copy()
        pose[:3, 3] = tips_m
        return np.asarray(self.table_to_base @ pose)

    def _time_parameterize(self, waypoints: Sequence[Floats] | Floats, min_duration_s: float = 0) -> Floats:
        """Return commands that follow `waypoints` with a minimum-jerk profile, within the speed limits."""
        joints, chain = np.array(waypoints), self.build.chain
        if len(joints) == 1:
            return joints
        step_lengths_m = np.linalg.norm(np.diff(chain.compute_tool_pose(joints)[:, :3, 3], axis=0), axis=1)
        joint_durations_s = (np.abs(np.diff(joints, axis=0)) / (MAX_JOINT_SPEED_FRACTION * chain.speeds)).max(
            axis=1
        )
        earliest_times_s = np.append(
            0, np.maximum(step_lengths_m / self.build.speed_m_s, joint_durations_s).cumsum()
        )
        phase = np.linspace(
            0,
            1,
            int(
                max(CONFIG.duration_margin * _PEAK_SPEED_RATIO * earliest_times_s[-1], min_duration_s)
                * RATE_HZ
            )
            + 2,
        )
        progress_s = (10 * phase**3 - 15 * phase**4 + 6 * phase**5) * earliest_times_s[-1]
        progress_s = np.pad(progress_s, CONFIG.smoothing_ticks - 1, "edge")
        window = np.ones(CONFIG.smoothing_ticks) / CONFIG.smoothing_ticks
        return np.column_stack(
            [
                np.convolve(np.interp(progress_s, earliest_times_s, angles), window, "valid")
                for angles in joints.T
            ]
        )


def _build_vertical_path(from_m: Floats, height_m: float) -> Floats:
    return resample_path(np.array([from_m, [*from_m[:2], max(height_m, from_m[2])]]))
