"""The true position and orientation of each object of a scenario, in the table's frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import TRAJECTOR
from showsay.simulation.scenario import RandomStream, Scenario

_YAW_CHANGE_STD_RAD = np.radians(35)
_PEAK_TILT_RANGE_RAD = np.radians([4, 20])


@dataclass(frozen=True, eq=False)
class Pose:
    """A rigid transform from a body's frame to the table's."""

    position_m: Floats  # (3,); of an object, its center
    rotation: Floats  # (3, 3) from the body's axes to the table's

    @classmethod
    def from_yaw(cls, position_m: Floats, yaw_rad: float) -> Pose:
        """Return an upright pose, rotated counterclockwise from above by `yaw_rad`."""
        cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
        return cls(position_m, np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))

    @property
    def yaw_rad(self) -> float:
        """The heading of the body's x axis, which is the long side of an elongated household object."""
        return float(np.arctan2(self.rotation[1, 0], self.rotation[0, 0]))

    def transform_points(self, points_m: Floats) -> Floats:
        """Map (..., 3) points from the body's frame to the table's."""
        return np.asarray(points_m @ self.rotation.T + self.position_m)


def compute_poses(scenario: Scenario, time_s: float, *, carried_by_hand: bool = True) -> dict[str, Pose]:
    """Return each object's pose by name.

    Args:
        scenario: The episode.
        time_s: Seconds from its first frame.
        carried_by_hand: Whether the trajector yaws while it moves and tilts while it is lifted.
    """
    rng = scenario.create_rng(RandomStream.POSES)
    yaw_change_rad, peak_tilt_rad = rng.normal(0, _YAW_CHANGE_STD_RAD), rng.uniform(*_PEAK_TILT_RANGE_RAD)
    tilt_heading_rad = rng.uniform(0, 2 * np.pi)
    poses = {
        name: Pose.from_yaw(center_m, rng.uniform(0, 2 * np.pi))
        for name, center_m in sorted(scenario.get_positions_m(time_s).items())
    }
    if not carried_by_hand:
        return poses

    name = scenario.meaning[TRAJECTOR]
    center_m, path_m = poses[name].position_m, scenario.path_m
    phase = np.interp(time_s, scenario.times_s[[0, -1]], [0, 1])
    yaw_rad = poses[name].yaw_rad + yaw_change_rad * phase**2 * (3 - 2 * phase)
    # The tilt saturates below clearance / radius, so the object's edge stays above the surface.
    rest_height_m = max(path_m[0, 2], path_m[-1, 2]) if scenario.releases_trajector else path_m[0, 2]
    max_tilt_rad = max(center_m[2] - rest_height_m, 0) / scenario.props[name].radius_m
    tilt_rad = peak_tilt_rad * np.tanh(max_tilt_rad / peak_tilt_rad)
    tilt = cv2.Rodrigues(tilt_rad * np.array([np.cos(tilt_heading_rad), np.sin(tilt_heading_rad), 0]))[0]
    return poses | {name: Pose(center_m, tilt @ Pose.from_yaw(center_m, yaw_rad).rotation)}
