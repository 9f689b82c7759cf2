"""Calibration from a bag's camera_info and tf."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import takewhile
from typing import Any

import numpy as np

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay.formats.rosbag.images import decode_image
from showsay.formats.rosbag.reader import Bag
from showsay.formats.rosbag.topic_selection import find_nearest_topic, get_frame_id
from showsay.scene import Camera, DepthCamera

_TF_WINDOW_NS = 5 * 10**9  # a fixed transform on /tf is repeated well within this
_TOLERANCE_PX = 1.0


def read_calibration(
    bag: Bag, color_topic: str, depth_topic: str
) -> tuple[Camera | None, DepthCamera | None]:
    """Return the color camera if `bag` describes it, and the depth camera if depth is not registered.

    Raises:
        BadInputError: `depth_topic` is not registered to `color_topic`, and the bag lacks what would register
            it.
    """
    camera, depth_camera = _read_intrinsics(bag, color_topic), _read_intrinsics(bag, depth_topic)
    target, source = get_frame_id(bag, color_topic), get_frame_id(bag, depth_topic)
    if source == target or not (source and target):
        if not (camera and depth_camera):
            return camera or depth_camera, None
        if np.allclose(
            astuple(depth_camera.resize(camera.width, camera.height)), astuple(camera), atol=_TOLERANCE_PX
        ):
            return camera, None if depth_camera.width == camera.width else DepthCamera(
                depth_camera, np.eye(4)
            )
    elif camera and depth_camera and (pose := _look_up_transform(bag, source, target)) is not None:
        return camera, DepthCamera(depth_camera, pose)
    raise BadInputError(
        f"has depth in {depth_topic} that is not registered to {color_topic}, and lacks the"
        " camera_info or the tf that would register it."
        ' Give a camera file, with "depth" in it unless the two do line up'
    )


def _read_intrinsics(bag: Bag, topic: str) -> Camera | None:
    frame = get_frame_id(bag, topic)
    info_topics = [
        info_topic
        for info_topic in bag.list_topics("CameraInfo")
        if get_frame_id(bag, info_topic) in {frame, ""} or not frame
    ]
    if not info_topics:
        return None
    info = bag.read_first_message(find_nearest_topic(info_topics, topic))
    raw, rectified = (info.K, info.P) if hasattr(info, "K") else (info.k, info.p)
    matrix = rectified.reshape(3, 4) if "rect" in topic and rectified[0] else raw.reshape(3, 3)
    if not (matrix[0, 0] and info.width and info.height):  # how ROS marks a camera as uncalibrated
        return None
    height, width = decode_image(bag.read_first_message(topic)).shape[:2]
    return Camera(info.width, info.height, *matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()).resize(width, height)


def _look_up_transform(bag: Bag, source: str, target: str) -> Floats | None:
    """The (4, 4) transform that takes points from one frame to another."""
    parents: dict[str, tuple[str, Floats]] = {}
    for link in _iter_transforms(bag):
        parent = link.header.frame_id.lstrip("/"), _to_matrix(link.transform)
        parents.setdefault(link.child_frame_id.lstrip("/"), parent)

    def find_ancestors(frame: str) -> dict[str, Floats]:
        transforms: dict[str, Floats] = {frame: np.eye(4)}
        while frame in parents and parents[frame][0] not in transforms:
            parent, step = parents[frame]
            transforms[parent], frame = step @ transforms[frame], parent
        return transforms

    from_source, from_target = find_ancestors(source), find_ancestors(target)
    common_frame = next((frame for frame in from_source if frame in from_target), None)
    return (
        None if common_frame is None else np.linalg.inv(from_target[common_frame]) @ from_source[common_frame]
    )


def _iter_transforms(bag: Bag) -> Iterator[Any]:
    for topic in bag.list_topics("TFMessage", "tfMessage"):
        messages = bag.iter_messages(topic)
        if not topic.endswith("static"):
            messages = takewhile(
                lambda timed_message: timed_message[0] < bag.start_ns + _TF_WINDOW_NS, messages
            )
        for _, message in messages:
            yield from message.transforms


def _to_matrix(transform: Any) -> Floats:
    rotation, translation = transform.rotation, transform.translation
    cross_matrix = np.cross(
        np.eye(3), [rotation.x, rotation.y, rotation.z]
    )  # the matrix of the cross product
    pose = np.eye(4)
    pose[:3, :3] += 2 * (rotation.w * cross_matrix + cross_matrix @ cross_matrix)
    pose[:3, 3] = translation.x, translation.y, translation.z
    return pose
