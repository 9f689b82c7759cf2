"""The `Arm` protocol, which each robot implements."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from showsay.arrays import Floats
from showsay.edge.robots.kinematics import Chain
from showsay.scene import Scene

RATE_HZ = 100  # of joint commands, as in Baxter's SDK
FINGER_RADIUS_M = 0.012
PALM_RADIUS_M = 0.04


class RefusalError(Exception):
    """A safety check failed before the move started. The message gives the reason."""


class Grip(Enum):
    """The state of the gripper."""

    MOVING = auto()
    EMPTY = auto()
    HOLDING = auto()


@dataclass(frozen=True, eq=False)
class ArmState:
    """Measured joint angles in radians, gripper state and fault."""

    joints: Floats
    grip: Grip
    fault: str | None = None  # the reason that the arm must not move


@dataclass(frozen=True)
class Hand:
    """A parallel gripper."""

    closed_m: float  # between the fingers
    open_m: float
    finger_m: float  # from the palm to the tips


@dataclass(frozen=True, eq=False)
class Build:
    """An arm's kinematics, gripper and limits."""

    chain: Chain
    hand: Hand
    workspace_m: Floats  # (2, 3) corners of the box that the fingertips stay in, in the base's frame
    speed_m_s: float  # the maximum fingertip speed


class Arm(Protocol):
    build: Build

    def table_to_base(self, scene: Scene) -> Floats:
        """Return the (4, 4) pose of `scene`'s table in the base frame, or raise `RefusalError`."""

    def state(self) -> ArmState:
        """Return the latest measured state."""

    def send(self, joints: Floats) -> None:
        """Command (J,) `joints` in radians, and block until the next command is due."""

    def set_gripper(self, opening_m: float) -> None:
        """Start moving the fingers to `opening_m`. They stop at, and hold, any object between them."""
