"""Streams a trajectory to an arm, and aborts it on a fault or a stop request."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import RATE_HZ, Arm, ArmState, Grip
from showsay.edge.robots.trajectory_planning import TrajectorySegment


@dataclass(frozen=True)
class ExecutorConfig:
    """Tracking tolerances and timeouts. One tick is one joint command."""

    max_lag_m: float = 0.02  # commands wait for a hand further behind, to keep it on the validated path
    arrival_tolerance_m: float = 0.008  # Baxter is accurate to about 5 mm
    tracking_timeout_ticks: int = RATE_HZ
    gripper_timeout_ticks: int = 4 * RATE_HZ


CONFIG = ExecutorConfig()


class MotionAbortedError(Exception):
    """A move ended early. The message gives the reason."""


@dataclass
class TrajectoryExecutor:
    """Commands `arm`, checking its state and the `stop` event before every command."""

    arm: Arm
    stop: threading.Event
    _is_loaded: bool = False

    def execute(self, segments: Sequence[TrajectorySegment]) -> None:
        """Execute `segments` in order.

        On any exception, including Ctrl-C, the arm holds its position and the gripper is unchanged.

        Raises:
            MotionAbortedError: On a fault, a stop request, a timeout, a missed grasp or a dropped object.
        """
        try:
            for segment in segments:
                self._is_loaded = segment.is_loaded
                for joints in segment.joints:
                    self._move_to(joints, CONFIG.max_lag_m)
                self._move_to(segment.joints[-1], CONFIG.arrival_tolerance_m)
                if segment.opening_m is not None:
                    self._is_loaded = False
                    self._move_gripper(segment.joints[-1], segment.opening_m)
        except BaseException:
            self.arm.send(self.arm.state().joints)
            raise

    def _move_to(self, joints: Floats, tolerance_m: float) -> None:
        for _ in range(CONFIG.tracking_timeout_ticks):
            measured = self._send_command(joints).joints
            target_m, actual_m = self.arm.build.chain.compute_tool_pose(np.array([joints, measured]))[
                :, :3, 3
            ]
            if np.linalg.norm(target_m - actual_m) < tolerance_m:
                return
        raise MotionAbortedError(
            f"The arm is not following its commands: its position error exceeds {1000 * tolerance_m:.0f} mm."
            " Check for an obstacle."
        )

    def _move_gripper(self, joints: Floats, opening_m: float) -> None:
        self._check_abort_conditions()
        self.arm.set_gripper(opening_m)
        expected_grip = Grip.EMPTY if opening_m else Grip.HOLDING
        for _ in range(CONFIG.gripper_timeout_ticks):
            grip = self._send_command(joints).grip
            if grip is Grip.EMPTY and not opening_m:
                raise MotionAbortedError("The grasp missed.")
            if grip is expected_grip:
                return
        raise MotionAbortedError("The gripper did not finish moving.")

    def _send_command(self, joints: Floats) -> ArmState:
        self._check_abort_conditions()
        self.arm.send(joints)
        return self.arm.state()

    def _check_abort_conditions(self) -> None:
        state = self.arm.state()
        if state.fault:
            raise MotionAbortedError(state.fault)
        if self.stop.is_set():
            raise MotionAbortedError("A stop was requested.")
        if self._is_loaded and state.grip is not Grip.HOLDING:
            raise MotionAbortedError("The object slipped from the gripper.")
