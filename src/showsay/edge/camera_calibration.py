"""Camera-to-base calibration from an object that the camera detects and the arm touches."""

from collections.abc import Callable

import numpy as np

from showsay.arrays import Floats
from showsay.edge.live import Live
from showsay.edge.robots.arm import Arm
from showsay.edge.robots.calibration import Robot
from showsay.errors import BadInputError, ShowsayError


def calibrate(
    robot: Robot, arm: Arm, live: Live, point_count: int, prompt_user: Callable[[str], None]
) -> tuple[Robot, float]:
    """Collect point correspondences and fit the camera's pose. The arm is read, never commanded.

    Args:
        robot: The settings to update.
        arm: Reports the fingertip position.
        live: The camera to calibrate.
        point_count: The number of correspondences.
        prompt_user: Shows an instruction, and returns once the user has followed it.

    Returns:
        The calibrated settings, and the largest residual in meters.

    Raises:
        BadInputError: The camera has no depth, or the points are inconsistent.
        ShowsayError: The arm reports a fault.
    """
    camera_points_m, base_points_m, retry_reason = list[Floats](), list[Floats](), ""
    while True:
        prompt_user(
            f"{retry_reason}Point {len(camera_points_m) + 1} of {point_count}:"
            " put an object at a new place, alone in view."
        )
        scene, is_handled = live.look()
        if scene.frame != "camera":
            raise BadInputError("Calibration needs a camera with depth.")
        if is_handled or len(scene.tracks) != 1:
            retry_reason = (
                "Something was moving. " if is_handled else f"The camera sees {len(scene.tracks)} objects. "
            )
            continue
        (track,), retry_reason = scene.tracks, ""
        camera_points_m.append(scene.to_user_frame(track.positions_m[0] + [0, 0, (track.height_m or 0) / 2]))
        prompt_user(
            "Guide the arm by its cuff until the fingertips, pointing down, touch the middle of its top."
        )
        if (state := arm.state()).fault:
            raise ShowsayError(state.fault)
        base_points_m.append(arm.build.chain.compute_tool_pose(state.joints)[:3, 3])
        if len(camera_points_m) == point_count:
            return robot.fit_calibration(np.array(camera_points_m), np.array(base_points_m), scene)
