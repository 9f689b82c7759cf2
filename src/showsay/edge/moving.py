"""Plan execution. Every move of every robot is validated and confirmed here."""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

import numpy as np

from showsay.arrays import Floats
from showsay.client.answers import Plan
from showsay.client.requests.inputs import StrPath
from showsay.domain.meaning import SCENE_ROLES, TRAJECTOR, Status
from showsay.edge.robots.arm import RATE_HZ, Arm, Grip, RefusalError
from showsay.edge.robots.calibration import read_robot
from showsay.edge.robots.collision_shapes import build_collision_shapes
from showsay.edge.robots.kinematics import transform_points
from showsay.edge.robots.trajectory_executor import MotionAbortedError, TrajectoryExecutor
from showsay.edge.robots.trajectory_planning import TrajectorySegment, plan_trajectory
from showsay.errors import BadInputError, UnreachableError
from showsay.scene import Scene

if TYPE_CHECKING:
    from showsay.edge.live import Live

SIMULATED = "sim"
_RESULT_MESSAGES = {
    "done": "Done.",
    "holding": "Done. Nothing is under the object, so the robot keeps holding it.",
    "refused": "The robot will not move.",
    "declined": "The move was not confirmed.",
    "stopped": "The robot stopped, and keeps what it holds.",
    "failed": "The move ended, but the object is not at its goal.",
}


@dataclass(frozen=True)
class ExecutionConfig:
    """Tolerances of the checks before and after a move."""

    position_tolerance_m: float = 0.02
    joint_tolerance_rad: float = 0.03
    goal_tolerance_m: float = 0.035  # an object is set down up to `SUPPORT_TOLERANCE_M` from its goal


CONFIG = ExecutionConfig()


@runtime_checkable
class _ObjectLocator(Protocol):
    """An arm that knows where objects are, as the simulated one does."""

    def get_frame_position(self, track_id: int) -> Floats: ...


@dataclass(frozen=True)
class Outcome:
    """The result of a move, and the reason if it did not succeed. Field names are JSON keys."""

    result: Literal["done", "holding", "refused", "declined", "stopped", "failed"]
    reason: str | None = None

    @property
    def words(self) -> str:
        """The result and the reason, as a message for the user."""
        return f"{_RESULT_MESSAGES[self.result]} {self.reason or ''}".strip()


def check_robot(robot: StrPath | None, film: Path | None = None) -> None:
    """Validate `robot` and `film`, as `carry_out` takes them, before the first move.

    Raises:
        BadInputError: The robot file is invalid, or `film` is not an MP4 of the simulated robot.
        ImportError: The robot's optional dependency is missing.
    """
    if film and (robot != SIMULATED or film.suffix.lower() != ".mp4"):
        raise BadInputError(f"--film takes the name of an .mp4 file, and needs --robot {SIMULATED}.")
    if robot is not None:
        import_module("mujoco" if robot == SIMULATED else "roslibpy")
    if robot not in {None, SIMULATED}:
        read_robot(Path(robot or ""))


def carry_out(
    plan: Plan,
    robot: StrPath | Arm,
    *,
    confirm: Callable[[str], bool],
    stop: threading.Event | None = None,
    live: Live | None = None,
    film: Path | None = None,
) -> Outcome:
    """Validate the whole move, request confirmation, and execute it without retries.

    Args:
        plan: An understood command with a 3D path.
        robot: "sim", the path of a robot file, or an `Arm`.
        confirm: Takes a description of the move, and returns whether to execute it.
        stop: Stops the arm when it is set.
        live: If given, the scene must be unchanged in this camera just before the arm starts.
        film: The MP4 file to render a simulated move to.

    Returns:
        The outcome. A failed safety check is a "refused" outcome, not an exception.

    Raises:
        BadInputError: The robot file is invalid.
        UnreachableError: The robot does not respond.
    """
    stop = stop or threading.Event()
    try:
        scene, path = _validate_plan(plan)
        with ExitStack() as resources:
            if robot == SIMULATED:
                arm, scene = resources.enter_context(_open_simulated_arm(scene, path, film))
            else:
                arm = resources.enter_context(real_arm(robot)) if isinstance(robot, str | PathLike) else robot
            segments = _plan_validated_trajectory(arm, scene, path, plan.objects[TRAJECTOR].id)
            meaning = " ".join(name for role in SCENE_ROLES if (name := (plan.meaning or {}).get(role)))
            if not confirm(
                f"{meaning}, in {sum(len(segment.joints) for segment in segments) / RATE_HZ:.0f} s"
            ):
                return Outcome("declined")
            if live:
                _check_scene_unchanged(scene, live)
            if np.abs(_require_ready_joints(arm) - segments[0].joints[0]).max() > CONFIG.joint_tolerance_rad:
                raise RefusalError("The arm was moved after its path was checked.")
            try:
                TrajectoryExecutor(arm, stop).execute(segments)
            except MotionAbortedError as error:
                return Outcome("stopped", str(error))
            if isinstance(arm, _ObjectLocator):
                error_m = np.linalg.norm(arm.get_frame_position(plan.objects[TRAJECTOR].id) - path[-1, 1:])
                if error_m > CONFIG.goal_tolerance_m:
                    return Outcome("failed", f"It is {100 * error_m:.0f} cm from the end of the path.")
            return Outcome("holding" if segments[-1].is_loaded else "done")
    except RefusalError as refusal:
        return Outcome("refused", str(refusal))


def release(robot: StrPath, *, confirm: Callable[[str], bool]) -> Outcome:
    """Open the gripper without moving the arm, for a user who has taken hold of the object.

    Args:
        robot: The path of a robot file.
        confirm: Takes a description of the action, and returns whether to execute it.

    Returns:
        A "done", "declined" or "refused" outcome.
    """
    try:
        with real_arm(robot) as arm:
            if not confirm("open the gripper, which lets its object fall"):
                return Outcome("declined")
            segment = TrajectorySegment("release", arm.state().joints[None], opening_m=arm.build.hand.open_m)
            TrajectoryExecutor(arm, threading.Event()).execute([segment])
    except (RefusalError, MotionAbortedError) as error:
        return Outcome("refused", str(error))
    return Outcome("done")


@contextmanager
def real_arm(path: StrPath) -> Iterator[Arm]:
    """Lock the robot file at `path`, and yield a connection to its arm.

    Raises:
        RefusalError: Another command holds the lock.
        BadInputError: The robot file is invalid.
        UnreachableError: The robot does not respond.
    """
    from showsay.edge.robots.baxter import connect_baxter

    robot = read_robot(Path(path))
    with Path(path).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RefusalError("Another command is using the robot.") from error
        with connect_baxter(robot) as arm:
            yield arm


@contextmanager
def _open_simulated_arm(
    observed_scene: Scene, path: Floats, film: Path | None
) -> Iterator[tuple[Arm, Scene]]:
    from showsay.edge.robots.mujoco_arm import SimulatedArm, build_rigid_bodies, fill_missing_sizes
    from showsay.edge.robots.video_renderer import record_video

    scene = fill_missing_sizes(observed_scene)
    to_table = np.linalg.inv(scene.table_to_frame)
    path_m = transform_points(to_table, path[:, 1:])
    path_center_m = (path_m.min(axis=0) + path_m.max(axis=0)) / 2
    arm = SimulatedArm(build_rigid_bodies(scene), path_center_m, to_table)
    with record_video(arm, path_center_m, film) if film else nullcontext():
        yield arm, scene


def _validate_plan(plan: Plan) -> tuple[Scene, Floats]:
    if plan.status != Status.UNDERSTOOD:
        raise RefusalError("The command is not understood with enough confidence to move.")
    if plan.path is None or plan.scene is None:
        raise RefusalError("The command moves nothing.")
    if "image" in {plan.frame, plan.scene.frame}:
        raise RefusalError("The path is in the image plane. A robot needs a camera with depth.")
    if len(plan.path) < 2 or not np.isfinite(plan.path).all():
        raise RefusalError("The path is not a series of at least 2 finite positions.")
    return plan.scene, plan.path


def _plan_validated_trajectory(
    arm: Arm, scene: Scene, path: Floats, trajector_id: int
) -> list[TrajectorySegment]:
    table_to_base, obstacles = arm.table_to_base(scene), build_collision_shapes(scene)
    trajector = obstacles.pop(trajector_id)
    path = np.column_stack([path[:, 0], transform_points(np.linalg.inv(scene.table_to_frame), path[:, 1:])])
    if np.linalg.norm(path[0, 1:] - trajector.centre_m) > CONFIG.position_tolerance_m:
        raise RefusalError(f"The path does not start at the {trajector.name}.")
    if np.ptp(path[:, 1:], axis=0).max() > np.linalg.norm(np.ptp(arm.build.workspace_m, axis=0)):
        raise RefusalError("The path is longer than the workspace.")
    return plan_trajectory(
        arm.build, table_to_base, _require_ready_joints(arm), path, trajector, list(obstacles.values())
    )


def _require_ready_joints(arm: Arm) -> Floats:
    state = arm.state()
    if state.fault:
        raise RefusalError(state.fault)
    if state.grip is not Grip.EMPTY:
        raise RefusalError(
            "The gripper still holds an object. Support the object, and run `showsay release`."
        )
    return state.joints


def _check_scene_unchanged(planned_scene: Scene, live: Live) -> None:
    try:
        scene, is_handled = live.look()
    except (BadInputError, UnreachableError) as error:
        raise RefusalError(f"The current scene is unavailable. {error}") from error
    if is_handled:
        raise RefusalError("Someone is handling the objects.")
    planned_m, current_m = (
        np.reshape([snapshot.to_user_frame(track.positions_m[0]) for track in snapshot.tracks], (-1, 3))
        for snapshot in (planned_scene, scene)
    )
    matches = np.linalg.norm(planned_m[:, None] - current_m, axis=2) < CONFIG.position_tolerance_m
    if not (matches.any(axis=0).all() and matches.any(axis=1).all()):
        raise RefusalError("The table has changed since the command. Say it again.")
