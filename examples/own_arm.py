"""An arm that only records its commands. A real one sends them to its driver, and reports its sensors."""

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import ArmState, Build, Grip, Hand
from showsay.edge.robots.kinematics import baxter_chain, shift, turn
from showsay.scene import Scene


class PaperArm:
    build = Build(
        baxter_chain("left", tool_m=0.15),
        Hand(closed_m=0.0, open_m=0.2, finger_m=0.1),
        workspace_m=np.array([[0.2, -0.9, -0.5], [1.2, 0.9, 0.6]]),
        speed_m_s=0.25,
    )

    def __init__(self) -> None:
        self.commands = [self.build.chain.rest]
        self._grip = Grip.EMPTY

    def table_to_base(self, scene: Scene) -> Floats:
        """A real arm has this from calibration. Here the objects are simply put in front of it."""
        x_m, y_m, _ = np.mean([track.positions_m[0] for track in scene.tracks], axis=0)
        return shift(0.65, 0.25, -0.2) @ turn(2, -np.pi / 2) @ shift(-x_m, -y_m)

    def state(self) -> ArmState:
        return ArmState(self.commands[-1], self._grip, fault=None)

    def send(self, joints: Floats) -> None:
        self.commands.append(joints)

    def set_gripper(self, opening_m: float) -> None:
        self._grip = Grip.EMPTY if opening_m else Grip.HOLDING
