"""A fake rosbridge server with a Baxter, written from Rethink's message definitions and URDF.

It shares no code with the client. Requests that a real robot would reject or mishandle are recorded in
`violations`.
"""

import json
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
from scipy.spatial.transform import Rotation
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

QUARTER_TURN = np.pi / 2
# Each joint's origin (xyz, rpy), limits and top speed.
URDF = {
    "s0": ([0.055695, 0, 0.011038], [0, 0, 0], -1.70168, 1.70168, 1.5),
    "s1": ([0.069, 0, 0.27035], [-QUARTER_TURN, 0, 0], -2.147, 1.047, 1.5),
    "e0": ([0.102, 0, 0], [QUARTER_TURN, 0, QUARTER_TURN], -3.05418, 3.05418, 1.5),
    "e1": ([0.069, 0, 0.26242], [-QUARTER_TURN, -QUARTER_TURN, 0], -0.05, 2.618, 1.5),
    "w0": ([0.10359, 0, 0], [QUARTER_TURN, 0, QUARTER_TURN], -3.059, 3.059, 4.0),
    "w1": ([0.01, 0, 0.2707], [-QUARTER_TURN, -QUARTER_TURN, 0], -1.5708, 2.094, 4.0),
    "w2": ([0.115975, 0, 0], [QUARTER_TURN, 0, QUARTER_TURN], -3.059, 3.059, 4.0),
}
LOWER_LIMITS, UPPER_LIMITS, MAX_SPEEDS = np.array([joint[2:] for joint in URDF.values()]).T
ORIGINS = [(xyz, Rotation.from_euler("xyz", rpy).as_matrix()) for xyz, rpy, *_ in URDF.values()]
TOOL_M = 0.17
FIELDS = {
    "baxter_core_msgs/JointCommand": {"mode": int, "command": list, "names": list},
    "baxter_core_msgs/EndEffectorCommand": {
        "id": int,
        "command": str,
        "args": str,
        "sender": str,
        "sequence": int,
    },
    "std_msgs/Float64": {"data": float},
}


def _build_z_rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def compute_endpoint(side, joints):
    """Return the fingertip position and rotation matrix in the base frame."""
    sign = 1 if side == "left" else -1
    position_m, orientation = (
        np.array([0.024645, sign * 0.219645, 0.118588]),
        _build_z_rotation(sign * 0.7854),
    )
    for (xyz, rotation), angle in zip(ORIGINS, joints, strict=True):
        position_m, orientation = (
            position_m + orientation @ xyz,
            orientation @ rotation @ _build_z_rotation(angle),
        )
    return position_m + orientation @ [0, 0, 0.11355 + TOOL_M], orientation


class FakeBaxter:
    def __init__(self, side="left"):
        self.side, self.names = side, [f"{side}_{joint}" for joint in URDF]
        self.joints = np.array([-0.7 if side == "left" else 0.7, -0.95, 0, 1.6, 0, 0.92, 0])
        self.target, self.speed_ratio, self.timeout_s = None, 0.3, 0.2
        self.enabled, self.stopped, self.jammed, self.drops_outgoing, self.drops_incoming = (
            True,
            False,
            False,
            False,
            False,
        )
        self.opening, self.opening_goal, self.object_opening = 100.0, 100.0, 40.0
        self.last_gripper_command = {"command": "", "sender": "", "sequence": 0}
        self.commands = []  # (monotonic time, target joint angles)
        self.gripper_commands = []  # (target opening, fingertip position)
        self.violations = []
        self.last_motion_s = 0.0
        self.on_command = lambda: None
        self.clients = {}  # connection -> {topic: message type}
        self._limb, self._gripper = f"/robot/limb/{side}", f"/robot/end_effector/{side}_gripper"
        self._handlers = {
            f"{self._limb}/joint_command": ("baxter_core_msgs/JointCommand", self._handle_joint_command),
            f"{self._limb}/set_speed_ratio": (
                "std_msgs/Float64",
                lambda message: setattr(self, "speed_ratio", message["data"]),
            ),
            f"{self._limb}/joint_command_timeout": (
                "std_msgs/Float64",
                lambda message: setattr(self, "timeout_s", message["data"]),
            ),
            f"{self._gripper}/command": ("baxter_core_msgs/EndEffectorCommand", self._handle_gripper_command),
        }

    @property
    def tips_m(self):
        return compute_endpoint(self.side, self.joints)[0]

    @property
    def gripping(self):
        return self.object_opening is not None and self.opening_goal < self.opening <= self.object_opening

    def handle_connection(self, connection):
        advertised, self.clients[connection] = {}, {}
        with suppress(ConnectionClosed):
            for text in connection:
                request = json.loads(text)
                topic = request.get("topic")
                if request["op"] == "subscribe":
                    self.clients[connection][topic] = request["type"]
                elif request["op"] == "advertise":
                    advertised[topic] = request["type"]
                elif request["op"] != "publish" or topic not in self._handlers:
                    self.violations.append(f"unsupported operation or topic: {text}")
                else:
                    (message_type, handler), message = self._handlers[topic], request["msg"]
                    if (
                        advertised.get(topic) != message_type
                        or {k: type(v) for k, v in message.items()} != FIELDS[message_type]
                    ):
                        self.violations.append(f"not a {message_type}: {text}")
                    elif not self.drops_incoming:
                        handler(message)
        del self.clients[connection]

    def publish(self, topic, message_type, message):
        for connection, subscriptions in list(self.clients.items()):
            if subscriptions.get(topic, message_type) != message_type:
                self.violations.append(f"subscription to {topic} must have type {message_type}")
            elif topic in subscriptions and not self.drops_outgoing:
                with suppress(ConnectionClosed):
                    connection.send(json.dumps({"op": "publish", "topic": topic, "msg": message}))

    def disconnect_clients(self):
        for connection in list(self.clients):
            connection.socket.shutdown(2)

    def step(self, tick, step_s):
        if self.commands and time.monotonic() > self.commands[-1][0] + self.timeout_s:
            self.target = None
        if (target := self.target) is not None and self.enabled and not self.jammed:
            max_step = self.speed_ratio * MAX_SPEEDS * step_s
            change = np.clip(np.clip(target, LOWER_LIMITS, UPPER_LIMITS) - self.joints, -max_step, max_step)
            self.joints = self.joints + change
            self.last_motion_s = time.monotonic() if np.abs(change).max() > 1e-4 else self.last_motion_s
        min_opening = (
            self.object_opening if self.object_opening and self.opening >= self.object_opening else 0
        )
        self.opening += np.clip(
            max(self.opening_goal, min_opening) - self.opening, -300 * step_s, 300 * step_s
        )
        self._publish_state(tick)

    def _handle_joint_command(self, message):
        target = np.array(
            [dict(zip(message["names"], message["command"], strict=True))[n] for n in self.names]
        )
        if message["mode"] != 1 or (target < LOWER_LIMITS).any() or (target > UPPER_LIMITS).any():
            self.violations.append(f"unsafe command {message}")
        self.target = target
        self.commands.append((time.monotonic(), target))
        self.on_command()

    def _handle_gripper_command(self, message):
        if message["id"] != 65538 or message["command"] != "go":
            self.violations.append(f"the gripper ignores {message}")
        elif message != self.last_gripper_command:
            self.last_gripper_command, self.opening_goal = message, json.loads(message["args"])["position"]
            self.gripper_commands.append((self.opening_goal, self.tips_m))

    def _publish_state(self, tick):
        header = {"seq": tick, "stamp": {"secs": tick // 100, "nsecs": tick % 100 * 10**7}, "frame_id": ""}
        # As on the robot, joints are sorted by name, and the gripper's joint has a separate message.
        angles = dict(sorted([("head_pan", 0.0), *zip(self.names, self.joints.tolist(), strict=True)]))
        joint_groups = [angles]
        if tick % 5 == 0:
            joint_groups.append({"l_gripper_l_finger_joint": 0.0})
        for positions in joint_groups:
            zeros = [0.0] * len(positions)
            joints = {
                "name": list(positions),
                "position": list(positions.values()),
                "velocity": zeros,
                "effort": zeros,
            }
            self.publish("/robot/joint_states", "sensor_msgs/JointState", {"header": header, **joints})
        state = {"ready": self.enabled, "enabled": self.enabled, "stopped": self.stopped, "error": False}
        state |= {"estop_button": int(self.stopped), "estop_source": int(self.stopped)}
        self.publish("/robot/state", "baxter_core_msgs/AssemblyState", state)
        if tick % 5:
            return
        position_m, orientation = compute_endpoint(self.side, self.joints)
        pose = {
            "position": dict(zip("xyz", position_m.tolist(), strict=True)),
            "orientation": dict(
                zip("xyzw", Rotation.from_matrix(orientation).as_quat().tolist(), strict=True)
            ),
        }
        self.publish(
            f"{self._limb}/endpoint_state", "baxter_core_msgs/EndpointState", {"header": header, "pose": pose}
        )
        moving = not self.gripping and abs(self.opening - self.opening_goal) > 1e-6
        gripper = {"timestamp": header["stamp"], "id": 65538, "enabled": 1, "calibrated": 1, "error": 0}
        gripper |= {
            "ready": int(not moving),
            "moving": int(moving),
            "gripping": int(self.gripping),
            "reverse": 0,
        }
        gripper |= {
            "missed": int(self.opening == 0),
            "position": float(self.opening),
            "force": 0.0,
            "state": "",
        }
        gripper |= {
            "command": self.last_gripper_command["command"],
            "command_sender": self.last_gripper_command["sender"],
        }
        gripper |= {"command_sequence": self.last_gripper_command["sequence"]}
        self.publish(f"{self._gripper}/state", "baxter_core_msgs/EndEffectorState", gripper)


@contextmanager
def serve_fake_baxter(side="left"):
    """Yield a `FakeBaxter` that serves rosbridge on the loopback address in its `url`."""
    baxter, stop_event = FakeBaxter(side), threading.Event()

    def run_simulation():
        tick, last_s = 0, time.monotonic()
        while not stop_event.wait(0.01):
            tick, step_s, last_s = tick + 1, time.monotonic() - last_s, time.monotonic()
            if baxter.clients or baxter.target is not None:
                baxter.step(tick, step_s)

    with serve(baxter.handle_connection, "127.0.0.1", 0, compression=None) as server:
        baxter.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        for task in server.serve_forever, run_simulation:
            threading.Thread(target=task, daemon=True).start()
        try:
            yield baxter
        finally:
            stop_event.set()
