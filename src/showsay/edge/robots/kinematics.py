"""Forward and inverse kinematics of a serial chain of revolute joints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from showsay.arrays import Floats


@dataclass(frozen=True)
class InverseKinematicsConfig:
    """Parameters of the damped least-squares solver."""

    limit_margin_rad: float = 0.04
    tolerance_m: float = 2e-4  # of position, and of rotation times rotation_weight_m
    rotation_weight_m: float = 0.3  # converts radians of error to meters
    damping: float = 0.02
    max_step_rad: float = 0.2
    rest_gain: float = 0.02  # of the null-space pull toward the rest posture, in early iterations
    limit_zone_rad: float = 0.3  # a joint's weight falls within this distance of a limit
    min_joint_weight: float = 0.05


CONFIG = InverseKinematicsConfig()


def shift(x_m: float = 0, y_m: float = 0, z_m: float = 0) -> Floats:
    """Return the (4, 4) translation by `x_m`, `y_m` and `z_m`."""
    pose = np.eye(4)
    pose[:3, 3] = x_m, y_m, z_m
    return pose


def turn(axis: int, angles: float | Floats) -> Floats:
    """Return (..., 4, 4) rotations by `angles` in radians about `axis`: 0 for x, 1 for y, 2 for z."""
    poses = np.broadcast_to(np.eye(4), (*np.shape(angles), 4, 4)).copy()
    i, j = (axis + 1) % 3, (axis + 2) % 3
    poses[..., i, i] = poses[..., j, j] = np.cos(angles)
    poses[..., j, i] = np.sin(angles)
    poses[..., i, j] = -poses[..., j, i]
    return poses


def transform_points(pose: Floats, points_m: Floats) -> Floats:
    """Apply the (4, 4) `pose` to (..., 3) `points_m`."""
    return np.asarray(points_m @ pose[:3, :3].T + pose[:3, 3])


@dataclass(frozen=True, eq=False)
class Chain:
    """Each joint turns about its frame's z. The fingers point along the tool's z, and close along its y."""

    links: Floats  # (J + 1, 4, 4): base to first joint, joint to joint, last joint to fingertips
    limits: Floats  # (J, 2) radians
    speeds: Floats  # (J,) maximum speeds in rad/s
    rest: Floats  # (J,) a posture to stay near, with the hand down
    radius_m: float  # of its links

    def compute_link_poses(self, joints: Floats) -> Floats:
        """Return the (..., J + 1, 4, 4) poses of the joints and then the tool, for (..., J) `joints`."""
        transforms = turn(2, joints) @ self.links[1:]
        poses = [np.broadcast_to(self.links[0], (*transforms.shape[:-3], 4, 4))]
        for transform in np.moveaxis(transforms, -3, 0):
            poses.append(poses[-1] @ transform)
        return np.stack(poses, axis=-3)

    def compute_tool_pose(self, joints: Floats) -> Floats:
        """Return the tool's (..., 4, 4) pose in the base frame, for (..., J) `joints`."""
        return self.compute_link_poses(joints)[..., -1, :, :]

    def solve_inverse_kinematics(self, pose: Floats, seed: Floats, steps: int = 12) -> Floats | None:
        """Solve for joint angles by damped least squares (Wampler, 1986).

        Args:
            pose: The tool's (4, 4) target in the base frame.
            seed: (J,) initial angles.
            steps: The maximum number of iterations.

        Returns:
            (J,) angles near `seed`, or None if the solver did not converge.
        """
        joints, (low, high) = seed, self._joint_bounds
        for step in range(steps):
            frames = self.compute_link_poses(joints)
            axes, tool = frames[:-1, :3, 2], frames[-1]
            rotation_error = np.cross(tool[:3, :3].T, pose[:3, :3].T).sum(axis=0) / 2
            error = np.concatenate([pose[:3, 3] - tool[:3, 3], CONFIG.rotation_weight_m * rotation_error])
            # The rotation error also vanishes at 180 degrees, which the trace excludes.
            if step and np.abs(error).max() < CONFIG.tolerance_m and np.sum(tool[:3, :3] * pose[:3, :3]) > 2:
                return joints
            jacobian = np.hstack(
                [np.cross(axes, tool[:3, 3] - frames[:-1, :3, 3]), CONFIG.rotation_weight_m * axes]
            ).T
            # Joints near their limits are weighted down.
            joint_weights = np.clip(
                np.minimum(joints - low, high - joints) / CONFIG.limit_zone_rad, CONFIG.min_joint_weight, 1
            )
            weighted = joint_weights[:, None] * jacobian.T
            inverse = weighted @ np.linalg.inv(jacobian @ weighted + CONFIG.damping**2 * np.eye(6))
            rest_gain = CONFIG.rest_gain if step < max(steps // 2 - 5, 1) else 0.0
            rest_step = rest_gain * (self.rest - joints)
            joint_step = rest_step + inverse @ (error - jacobian @ rest_step)
            joints = np.clip(
                joints + joint_step / max(np.abs(joint_step).max() / CONFIG.max_step_rad, 1), low, high
            )
        return None

    @cached_property
    def _joint_bounds(self) -> tuple[Floats, Floats]:
        return self.limits[:, 0] + CONFIG.limit_margin_rad, self.limits[:, 1] - CONFIG.limit_margin_rad


def baxter_chain(side: str, tool_m: float) -> Chain:
    """Return the chain of a Baxter arm, from Rethink Robotics' baxter.urdf.

    Args:
        side: "left" or "right".
        tool_m: The distance from the flange to the fingertips.
    """
    sign, quarter_turn = 1 if side == "left" else -1, np.pi / 2
    roll_negative, roll_positive = turn(0, -quarter_turn), turn(0, quarter_turn)
    links = [
        shift(0.024645, sign * 0.219645, 0.118588) @ turn(2, sign * 0.7854) @ shift(0.055695, 0, 0.011038),
        shift(0.069, 0, 0.27035) @ roll_negative,
        turn(2, quarter_turn) @ roll_positive,
        shift(0.069, 0, 0.36442) @ roll_negative,
        roll_positive,
        shift(0.01, 0, 0.37429) @ roll_negative,
        roll_positive,
        shift(z_m=0.229525 + tool_m),
    ]
    limits = [[-1.7016, 1.7016], [-2.147, 1.047], [-3.0541, 3.0541], [-0.05, 2.618]]
    limits += [[-3.059, 3.059], [-1.5707, 2.094], [-3.059, 3.059]]
    rest = [-sign * 0.6, -0.9, 0, 1.5, 0, 0.97, 0]
    return Chain(np.array(links), np.array(limits), np.array([1.5] * 4 + [4.0] * 3), np.array(rest), 0.065)
