"""The final check of joint commands against the arm's limits and for collisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import RATE_HZ, Build, RefusalError
from showsay.edge.robots.collision_shapes import CollisionShape, CylinderSet, compute_hand_cylinders
from showsay.edge.robots.grasp_planning import find_first_collision
from showsay.edge.robots.kinematics import transform_points

MAX_JOINT_SPEED_FRACTION = 0.4  # of each joint's limit
_SPHERE_FRACTIONS = np.linspace(0, 1, 8)[:, None]  # each link is modeled as a row of spheres


@dataclass(frozen=True)
class ValidationConfig:
    """Tolerances of trajectory validation."""

    table_free_radius_m: float = 0.25  # around the first joint, within which there is no table
    joint_limit_tolerance_rad: float = 0.01
    max_penetration_m: float = 0.002


CONFIG = ValidationConfig()


@dataclass(frozen=True, eq=False)
class TrajectoryValidator:
    """Checks commands for one arm and gripper opening. Every check raises `RefusalError` on failure."""

    build: Build
    table_to_base: Floats
    opening_m: float

    def check_commands(self, joints: Floats, obstacles: Sequence[CollisionShape]) -> None:
        """Check (T, J) `joints` against joint, workspace and speed limits, the table and `obstacles`."""
        chain = self.build.chain
        if not (
            (joints >= chain.limits[:, 0] - CONFIG.joint_limit_tolerance_rad)
            & (joints <= chain.limits[:, 1] + CONFIG.joint_limit_tolerance_rad)
        ).all():
            raise RefusalError("A joint would exceed its position limit.")
        frames = chain.compute_link_poses(joints)
        self.check_workspace(frames[:, -1, :3, 3])
        speeds_m_s = np.linalg.norm(np.diff(frames[:, -1, :3, 3], axis=0), axis=1) * RATE_HZ
        joint_speed_fractions = np.abs(np.diff(joints, axis=0)) * RATE_HZ / chain.speeds
        if (speeds_m_s > self.build.speed_m_s).any() or (
            joint_speed_fractions > MAX_JOINT_SPEED_FRACTION
        ).any():
            raise RefusalError("The arm would exceed its speed limit.")

        frames = np.linalg.inv(self.table_to_base) @ frames
        ends_m, radii_m = compute_hand_cylinders(self.build.hand, self.opening_m)
        hand_m = np.einsum("tij,pj->tpi", frames[:, -1, :3, :3], ends_m) + frames[:, -1, None, :3, 3]
        # The last link ends one radius behind the palm.
        link_ends_m = frames[..., :3, 3].copy()
        link_ends_m[:, -1] -= frames[:, -1, :3, 2] * (self.build.hand.finger_m + chain.radius_m)
        spheres_m = link_ends_m[:, :-1, None] + _SPHERE_FRACTIONS * np.diff(link_ends_m, axis=1)[:, :, None]
        spheres_m = spheres_m.reshape(len(joints), -1, 3) - [0, 0, chain.radius_m]
        feet_m = np.hstack([hand_m, spheres_m])
        radii_m = np.append(radii_m, np.full(spheres_m.shape[1], chain.radius_m))
        over_table = (
            np.linalg.norm((feet_m - link_ends_m[:, :1])[..., :2], axis=2) > CONFIG.table_free_radius_m
        )
        if (feet_m[..., 2][over_table] < 0).any():
            raise RefusalError("The arm would hit the table.")
        parts = CylinderSet(feet_m.reshape(-1, 3), np.tile(radii_m, len(joints)))
        for shape in obstacles:
            if parts.compute_clearance_m(np.zeros((1, 3)), [shape]) < -CONFIG.max_penetration_m:
                raise RefusalError(f"The arm would hit the {shape.name}.")

    def check_load(self, joints: Floats, load: CylinderSet, obstacles: Sequence[CollisionShape]) -> None:
        """Check that the carried `load` clears `obstacles` along (T, J) `joints`."""
        tips_m = transform_points(
            np.linalg.inv(self.table_to_base), self.build.chain.compute_tool_pose(joints)[:, :3, 3]
        )
        if collision := find_first_collision(load, tips_m, obstacles):
            raise RefusalError(f"The object would hit the {collision.name}.")

    def check_workspace(self, tips_m: Floats) -> None:
        """Check that (T, 3) `tips_m`, in the base frame, are inside the workspace."""
        low_m, high_m = self.build.workspace_m
        if not ((tips_m >= low_m) & (tips_m <= high_m)).all():
            raise RefusalError("The hand would be outside the workspace.")
