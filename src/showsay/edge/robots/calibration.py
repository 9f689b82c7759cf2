"""The robot file: Baxter's address and limits, and the camera's calibration."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import RefusalError
from showsay.edge.robots.kinematics import transform_points
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.tables import read_text
from showsay.scene import Scene
from showsay.utils.atomic_file import write_atomically

_MAX_SPEED_M_S = 0.6  # Baxter's own limit with a load


@dataclass(frozen=True)
class CalibrationConfig:
    """Tolerances of a calibration."""

    max_residual_m: float = 0.015
    min_spread_m: float = 0.04  # of the points, across their best-fit line
    max_tilt_rad: float = np.radians(4)  # of the table
    max_drift_m: float = 0.015  # of the table's height, since calibration


CONFIG = CalibrationConfig()


@dataclass(frozen=True)
class Robot:
    """The contents of a robot file. Field names are its keys, which docs/robot.md describes."""

    bridge: str
    arm: str = "left"
    gripper_closed_m: float = 0.03
    gripper_open_m: float = 0.074
    finger_m: float = 0.07
    speed_m_s: float = 0.25
    workspace_m: list[list[float]] = field(default_factory=lambda: [[0.25, -0.95, -0.5], [1.1, 0.95, 0.6]])
    camera_to_base: list[list[float]] | None = None
    table_m: list[float] | None = None  # a point of the table top, in the base's frame

    def __post_init__(self) -> None:
        pose = np.array(self.camera_to_base or np.eye(4), float)
        is_homogeneous = pose.shape == (4, 4) and np.isfinite(pose).all() and (pose[3] == [0, 0, 0, 1]).all()
        workspace_m, table_m = np.array(self.workspace_m, float), np.array(self.table_m or [0, 0, 0], float)
        requirements = {
            "bridge must be an address": isinstance(self.bridge, str),
            "arm must be left or right": self.arm in {"left", "right"},
            "the gripper's widths must be in metres, with closed below open": (
                0 <= self.gripper_closed_m < self.gripper_open_m < 0.3
            ),
            "finger_m must be from 0.02 to 0.3": 0.02 <= self.finger_m <= 0.3,
            f"speed_m_s must be from 0.02 to {_MAX_SPEED_M_S}": 0.02 <= self.speed_m_s <= _MAX_SPEED_M_S,
            "workspace_m must be its lowest and its highest corner, in metres": (
                workspace_m.shape == (2, 3)
                and (workspace_m[0] < workspace_m[1]).all()
                and np.abs(workspace_m).max() < 3
            ),
            "camera_to_base must be a rigid 4 x 4 transform": is_homogeneous
            and np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-3)
            and np.linalg.det(pose) > 0,
            "table_m must be x, y and z": table_m.shape == (3,) and np.isfinite(table_m).all(),
        }
        if unmet := [requirement for requirement, met in requirements.items() if not met]:
            raise BadInputError("; ".join(unmet))

    def table_to_base(self, scene: Scene) -> Floats:
        """Return the (4, 4) pose of `scene`'s table in the base frame.

        Raises:
            RefusalError: There is no calibration, `scene` is not from a camera, or the table has moved.
        """
        if not (self.camera_to_base and self.table_m):
            raise RefusalError("The robot is not calibrated. Run `showsay calibrate`.")
        if scene.frame != "camera":
            raise RefusalError("A real robot moves only in a scene from its calibrated camera.")
        pose = np.array(self.camera_to_base) @ scene.table_to_frame
        drift_m = transform_points(np.linalg.inv(pose), np.array(self.table_m))[2]
        if pose[2, 2] < np.cos(CONFIG.max_tilt_rad) or abs(drift_m) > CONFIG.max_drift_m:
            raise RefusalError(
                f"The table's pose differs from the calibrated one: its height by {1000 * abs(drift_m):.0f}"
                f" mm (limit {1000 * CONFIG.max_drift_m:.0f}), or its tilt by over"
                f" {np.degrees(CONFIG.max_tilt_rad):.0f} degrees. If it or the camera has moved, calibrate"
                " again."
            )
        return np.asarray(pose)

    def fit_calibration(
        self, camera_points_m: Floats, base_points_m: Floats, scene: Scene
    ) -> tuple[Robot, float]:
        """Return a calibrated copy, and the largest residual in meters.

        Args:
            camera_points_m: (N, 3) points in the camera frame.
            base_points_m: The same points in the base frame.
            scene: Supplies the table's pose.

        Raises:
            BadInputError: The points are collinear or inconsistent, or imply a tilted table.
        """
        pose = fit_pose(camera_points_m, base_points_m)
        residuals_m = np.linalg.norm(transform_points(pose, camera_points_m) - base_points_m, axis=1)
        if residuals_m.max() > CONFIG.max_residual_m:
            raise BadInputError(
                f"Point {residuals_m.argmax() + 1} disagrees with the others"
                f" by {residuals_m.max() * 1000:.0f} mm."
                " Calibrate again, and touch the middle of the object's top."
            )
        if (pose @ scene.table_to_frame)[2, 2] < np.cos(CONFIG.max_tilt_rad):
            raise BadInputError(
                "The points imply that the table is not level: its tilt exceeds"
                f" {np.degrees(CONFIG.max_tilt_rad):.0f} degrees. Calibrate again, with the points further"
                " apart."
            )
        center_m = transform_points(np.linalg.inv(scene.table_to_frame), camera_points_m.mean(axis=0)) * [
            1,
            1,
            0,
        ]
        table_m = transform_points(pose @ scene.table_to_frame, center_m)
        calibrated = replace(self, camera_to_base=pose.round(6).tolist(), table_m=table_m.round(4).tolist())
        return calibrated, float(residuals_m.max())


def fit_pose(from_m: Floats, to_m: Floats) -> Floats:
    """Return the least-squares (4, 4) rigid transform from (N, 3) `from_m` to `to_m` (Kabsch, 1976).

    Raises:
        BadInputError: The points are nearly collinear.
    """
    centered_m = from_m - from_m.mean(axis=0)
    if np.linalg.svd(centered_m, compute_uv=False)[1] / np.sqrt(len(from_m)) < CONFIG.min_spread_m:
        raise BadInputError(
            f"The points are nearly collinear: their spread is under {1000 * CONFIG.min_spread_m:.0f} mm."
            " Spread them over the table."
        )
    left, _, right = np.linalg.svd((to_m - to_m.mean(axis=0)).T @ centered_m)
    pose = np.eye(4)
    pose[:3, :3] = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    pose[:3, 3] = to_m.mean(axis=0) - pose[:3, :3] @ from_m.mean(axis=0)
    return pose


def read_robot(path: Path) -> Robot:
    """Read the robot file at `path`, or raise `BadInputError` if it is invalid."""
    try:
        settings = json.loads(read_text(path, str(path)))
        if unknown := set(settings.keys()) - {setting.name for setting in fields(Robot)}:
            raise BadInputError(f"{path} has no setting called {', '.join(sorted(unknown))}.")
        with error_context(str(path)):
            return Robot(**settings)
    except (ValueError, TypeError, AttributeError) as error:
        raise BadInputError(
            f"{path} is not a robot file ({error}). `showsay calibrate` writes one."
        ) from error


def write_robot(path: Path, robot: Robot) -> None:
    """Write `robot` to `path` atomically, with one key on each line."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in asdict(robot).items()]
    with write_atomically(path, durable=True) as file:
        file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())
