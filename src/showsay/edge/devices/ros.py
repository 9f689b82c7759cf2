"""Any camera on ROS 1 or ROS 2 topics, through rosbridge."""

import base64
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
from numpy.typing import NDArray

from showsay.edge.devices import Shot
from showsay.edge.devices.frame_sync import FrameSynchronizer
from showsay.edge.rosbridge import Message, RosbridgeClient
from showsay.errors import BadInputError, UnreachableError, error_context
from showsay.formats.rosbag.images import decode_image
from showsay.scene import Camera

# As freenect_launch and openni2_launch name them, with depth_registration:=true.
_DEFAULT_TOPICS = {
    "colour": "/camera/rgb/image_raw",
    "depth": "/camera/depth_registered/image_raw",
    "info": "/camera/rgb/camera_info",
}
_FRAME_TIMEOUT_S = 5


class RosCamera:
    """A `VideoSource` at a rosbridge `url`, whose query may name topics: ?colour=/a&depth=/b&info=/c."""

    def __init__(self, url: str) -> None:
        self._url, _, query = url.partition("?")
        self._topics = _DEFAULT_TOPICS | dict(parse_qsl(query, keep_blank_values=True))
        if self._topics.keys() != _DEFAULT_TOPICS.keys():
            raise BadInputError(
                f"Unknown topic keys: {', '.join(sorted(self._topics.keys() - _DEFAULT_TOPICS.keys()))}. A"
                f" ROS camera's topic keys are {', '.join(_DEFAULT_TOPICS)}."
            )

    def shots(self) -> Generator[Shot]:
        """Yield synchronized frames, or color alone if the depth topic is empty.

        Raises:
            BadInputError: The camera is uncalibrated, or its depth is not registered.
            UnreachableError: The connection closed, or no frame arrived for 5 s.
        """
        inbox: deque[tuple[str, float, Message]] = deque(maxlen=12)
        arrived = threading.Event()

        def enqueue_message(key: str, message: Message) -> None:
            inbox.append((key, time.monotonic(), message))
            arrived.set()

        topics = self._topics if self._topics["depth"] else {"colour": self._topics["colour"]}
        synchronizer, camera, clock_offset_s, last_shot_s = (
            FrameSynchronizer[Message](),
            None,
            np.inf,
            time.monotonic(),
        )
        with closing(RosbridgeClient(self._url)) as bridge:
            for key, topic in topics.items():
                is_compressed = topic.endswith(("/compressed", "/compressedDepth"))
                message_type = (
                    "CameraInfo" if key == "info" else "CompressedImage" if is_compressed else "Image"
                )
                bridge.subscribe(topic, f"sensor_msgs/{message_type}", partial(enqueue_message, key))
            while not bridge.lost.is_set() and time.monotonic() < last_shot_s + _FRAME_TIMEOUT_S:
                if not inbox:
                    arrived.wait(0.1)
                    arrived.clear()
                    continue
                key, arrived_s, message = inbox.popleft()
                if "depth" not in topics:
                    last_shot_s = arrived_s
                    yield Shot(arrived_s, self._decode_image(key, message))
                elif key == "info":
                    camera = _parse_camera_info(message, topics[key])
                else:
                    stamp_s = _parse_stamp_s(message) or arrived_s
                    # The minimum delay estimates the clock offset. A jump of 1 s means a clock reset.
                    delay_s = arrived_s - stamp_s
                    if not 0 < delay_s - clock_offset_s < 1:
                        clock_offset_s = delay_s
                    (synchronizer.color_frames if key == "colour" else synchronizer.depth_frames).append(
                        (stamp_s, message)
                    )
                for stamp_s, color, depth in synchronizer.pop_pairs() if camera else ():
                    self._check_registered(color, depth)
                    last_shot_s = time.monotonic()
                    yield Shot(
                        stamp_s + clock_offset_s,
                        self._decode_image("colour", color),
                        self._decode_image("depth", depth),
                        camera,
                    )
        raise UnreachableError(f"No frames with matching stamps arrive on {', '.join(topics.values())}.")

    def _decode_image(self, key: str, message: Message) -> NDArray[Any]:
        data = np.frombuffer(base64.b64decode(message["data"]), np.uint8)
        with error_context(self._topics[key], " "):
            return decode_image(SimpleNamespace({**message, "data": data}))

    def _check_registered(self, color: Message, depth: Message) -> None:
        if len({message["header"]["frame_id"].lstrip("/") for message in (color, depth)} - {""}) > 1:
            raise BadInputError(
                f"{self._topics['depth']} is not in the colour camera's frame. Name registered depth."
            )


def _parse_stamp_s(message: Message) -> float:
    stamp = message["header"]["stamp"]
    return float(
        stamp["secs"] + stamp["nsecs"] / 1e9 if "secs" in stamp else stamp["sec"] + stamp["nanosec"] / 1e9
    )


def _parse_camera_info(info: Message, topic: str) -> Camera:
    fx, _, cx, _, fy, cy, *_ = info.get("K") or info["k"]
    if not min(fx, fy) > 0:
        raise BadInputError(
            f"{topic} reports that the camera is not calibrated. Calibrate its intrinsics in ROS."
        )
    return Camera(info["width"], info["height"], fx, fy, cx, cy)
