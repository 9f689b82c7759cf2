"""One of Baxter's arms, through rosbridge. Topics and messages are those of Rethink's SDK 1.2."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from showsay.arrays import Floats
from showsay.edge.robots.arm import RATE_HZ, ArmState, Build, Grip, Hand
from showsay.edge.robots.calibration import Robot
from showsay.edge.robots.kinematics import baxter_chain
from showsay.edge.rosbridge import Message, RosbridgeClient
from showsay.errors import ShowsayError, UnreachableError
from showsay.scene import Scene

_JOINT_NAMES = "s0", "s1", "e0", "e1", "w0", "w1", "w2"
_POSITION_MODE = 1  # unlike raw position mode, it keeps Baxter's own collision avoidance
_STATE_TRUE, _ESTOP_PRESSED = 1, 1  # EndEffectorState.STATE_TRUE and AssemblyState.ESTOP_BUTTON_PRESSED
_FEEDBACK_TIMEOUTS_S = {"joints": 0.14, "state": 0.14, "gripper": 1.0}  # the first two come at 100 Hz
_MIN_UNANSWERED_COMMANDS = 5  # with fewer, a feedback gap may be a pause of this process


@dataclass(frozen=True)
class BaxterConfig:
    """Controller settings and feedback tolerances."""

    speed_ratio: float = 0.5
    command_timeout_s: float = 0.15  # without a command for this long, Baxter holds its position
    gripper_dead_zone: float = 5  # percent of the gripper's travel
    startup_timeout_s: float = 5  # for the first message on each topic
    max_tool_offset_m: float = 0.015  # of the reported fingertips from the flange's axis
    max_tool_m: float = 0.4  # from the flange to the reported fingertips


CONFIG = BaxterConfig()


@contextmanager
def connect_baxter(robot: Robot) -> Iterator[Baxter]:
    """Yield the arm that `robot` describes, or raise `UnreachableError` if it does not respond."""
    with closing(RosbridgeClient(robot.bridge)) as bridge:
        yield Baxter(robot, bridge)


class Baxter:
    """The `Arm` implementation for Baxter, with position control."""

    def __init__(self, robot: Robot, bridge: RosbridgeClient) -> None:
        self._robot, self._bridge = robot, bridge
        self._joint_names = [f"{robot.arm}_{joint}" for joint in _JOINT_NAMES]
        self._latest_messages: dict[str, Message] = {}
        self._receive_times_s, self._send_times_s = (
            dict[str, float](),
            deque([-np.inf], _MIN_UNANSWERED_COMMANDS),
        )
        self._gripper_command: Message | None = None  # the latest one
        self._gripper_goal, self._next_command_s = 0.0, 0.0

        limb, gripper = f"/robot/limb/{robot.arm}", f"/robot/end_effector/{robot.arm}_gripper"
        topics = {
            "joints": ("/robot/joint_states", "sensor_msgs/JointState"),
            "state": ("/robot/state", "baxter_core_msgs/AssemblyState"),
            "endpoint": (f"{limb}/endpoint_state", "baxter_core_msgs/EndpointState"),
            "gripper": (f"{gripper}/state", "baxter_core_msgs/EndEffectorState"),
        }
        for key, topic in topics.items():
            bridge.subscribe(*topic, partial(self._store_message, key))
        self._publish_joints = bridge.create_publisher(
            f"{limb}/joint_command", "baxter_core_msgs/JointCommand"
        )
        self._publish_gripper = bridge.create_publisher(
            f"{gripper}/command", "baxter_core_msgs/EndEffectorCommand"
        )
        for setting, value in (
            ("set_speed_ratio", CONFIG.speed_ratio),
            ("joint_command_timeout", CONFIG.command_timeout_s),
        ):
            bridge.create_publisher(f"{limb}/{setting}", "std_msgs/Float64", latch=True)({"data": value})
        deadline_s = time.monotonic() + CONFIG.startup_timeout_s
        while missing_topics := [
            topic for key, (topic, _) in topics.items() if key not in self._latest_messages
        ]:
            if bridge.lost.wait(0.01) or time.monotonic() > deadline_s:
                raise UnreachableError(
                    f"No messages arrive on {', '.join(missing_topics)} from {bridge.url}."
                )
        hand = Hand(robot.gripper_closed_m, robot.gripper_open_m, robot.finger_m)
        chain = baxter_chain(robot.arm, self._measure_tool_length_m())
        self.build = Build(chain, hand, np.array(robot.workspace_m), robot.speed_m_s)

    def table_to_base(self, scene: Scene) -> Floats:
        return self._robot.table_to_base(scene)

    def state(self) -> ArmState:
        return ArmState(self._get_joints(), self._get_grip(), self._get_fault())

    def send(self, joints: Floats) -> None:
        self._publish_joints({"mode": _POSITION_MODE, "command": joints.tolist(), "names": self._joint_names})
        if self._gripper_command and not self._is_gripper_acknowledged():
            # Resend, as the SDK does: ROS drops messages until a subscriber has connected.
            self._publish_gripper(self._gripper_command)
        self._send_times_s.append(time.monotonic())
        # Do not catch up after a late command, which would exceed the planned speed.
        self._next_command_s = max(self._next_command_s + 1 / RATE_HZ, time.monotonic() + 0.8 / RATE_HZ)
        time.sleep(max(self._next_command_s - time.monotonic(), 0))

    def set_gripper(self, opening_m: float) -> None:
        hand = self.build.hand
        self._gripper_goal = float(np.interp(opening_m, [hand.closed_m, hand.open_m], [0, 100]))
        self._gripper_command = {
            "id": self._latest_messages["gripper"]["id"],
            "command": "go",
            "args": json.dumps({"position": self._gripper_goal}),
            "sender": f"showsay_{os.urandom(4).hex()}",
            "sequence": self._gripper_command["sequence"] + 1 if self._gripper_command else 1,
        }
        self._publish_gripper(self._gripper_command)

    def _store_message(self, key: str, message: Message) -> None:
        # The grippers publish their own joints on the same topic.
        if key != "joints" or set(self._joint_names) <= set(message["name"]):
            self._receive_times_s[key], self._latest_messages[key] = time.monotonic(), message

    def _get_joints(self) -> Floats:
        message = self._latest_messages["joints"]
        return np.array(
            [message["position"][message["name"].index(name)] for name in self._joint_names], float
        )

    def _measure_tool_length_m(self) -> float:
        """Return the reported flange-to-fingertip distance, which also verifies the kinematic model."""
        deadline_s = time.monotonic() + 2
        while time.monotonic() < deadline_s:  # while the arm moves, its two topics disagree
            flange, endpoint = (
                baxter_chain(self._robot.arm, 0).compute_tool_pose(self._get_joints()),
                self._latest_messages["endpoint"],
            )
            tips_m = np.array([endpoint["pose"]["position"][axis] for axis in "xyz"])
            offset_m = (tips_m - flange[:3, 3]) @ flange[:3, :3]
            if np.hypot(*offset_m[:2]) < CONFIG.max_tool_offset_m and 0 <= offset_m[2] < CONFIG.max_tool_m:
                return float(offset_m[2])
            time.sleep(0.02)
        raise ShowsayError(
            "The robot's reported endpoint does not match a Baxter's forward kinematics. Keep the arm still,"
            " and try again."
        )

    def _is_gripper_acknowledged(self) -> bool:
        return (
            self._gripper_command is None
            or self._latest_messages["gripper"]["command_sender"] == self._gripper_command["sender"]
        )

    def _get_grip(self) -> Grip:
        if not self._is_gripper_acknowledged():
            return Grip.MOVING
        gripper = self._latest_messages["gripper"]
        if gripper["gripping"] == _STATE_TRUE:
            return Grip.HOLDING
        arrived = (
            not self._gripper_command
            or abs(gripper["position"] - self._gripper_goal) < CONFIG.gripper_dead_zone
        )
        return Grip.EMPTY if arrived and gripper["moving"] != _STATE_TRUE else Grip.MOVING

    def _get_fault(self) -> str | None:
        state, gripper = self._latest_messages["state"], self._latest_messages["gripper"]
        is_feedback_stale = any(
            self._receive_times_s[key] < min(time.monotonic() - timeout_s, self._send_times_s[0])
            for key, timeout_s in _FEEDBACK_TIMEOUTS_S.items()
        )
        faults = {
            "The connection to Baxter is lost.": self._bridge.lost.is_set() or is_feedback_stale,
            "Baxter's emergency stop is on.": state["stopped"] or state["estop_button"] == _ESTOP_PRESSED,
            "Baxter reports an error.": state["error"],
            "Baxter is not enabled. Run `rosrun baxter_tools enable_robot.py -e`.": not state["enabled"],
            "The gripper reports an error.": gripper["error"] == _STATE_TRUE,
            "The gripper is not calibrated. Calibrate it with Baxter's SDK.": gripper["calibrated"]
            != _STATE_TRUE,
        }
        return next((fault for fault, present in faults.items() if present), None)
