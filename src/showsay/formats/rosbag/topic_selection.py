"""Selects a bag's color and depth topics, when the lesson names none."""

import re
from collections.abc import Sequence
from itertools import takewhile

from showsay.errors import BadInputError
from showsay.formats.rosbag.images import IMAGE_TYPES, is_depth_image
from showsay.formats.rosbag.reader import Bag

_INFRARED = re.compile(r"(^|[/_])(ir|infra|infrared)([/_\d]|$)", re.IGNORECASE)


def get_frame_id(bag: Bag, topic: str) -> str:
    """Return the tf frame of the first message of `topic`."""
    return str(bag.read_first_message(topic).header.frame_id.lstrip("/"))


def find_nearest_topic(candidates: Sequence[str], topic: str) -> str:
    """Return the one of `candidates` that shares the longest namespace with `topic`."""

    def measure_similarity(other: str) -> tuple[int, int]:
        names = zip(topic.split("/"), other.split("/"), strict=False)
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], names)), -other.count("/")

    return max(candidates, key=measure_similarity)


def require_topic(bag: Bag, name: str, types: Sequence[str]) -> str:
    """Return the topic of one of `types` that `name` spells, or raise `BadInputError`."""
    available = bag.list_topics(*types)
    for topic in available:
        if topic.strip("/") == name.replace("\\", "/").strip("/"):
            return topic
    raise BadInputError(f"has no topic {name} of {types[0]}. It has {', '.join(available) or 'none'}")


def select_color_topic(bag: Bag) -> str:
    """Return the color topic of `bag`. No camera, or several, raise `BadInputError`."""
    if not (candidates := _list_image_topics(bag, depth=False)):
        raise BadInputError(f"has no colour images. Its topics are {', '.join(sorted(bag.types)) or 'none'}")
    return _select_best_variant(bag, candidates, "colour")


def select_depth_topic(bag: Bag, color_topic: str) -> str | None:
    """Return the depth topic for `color_topic`, if any, preferring its device and then its frame."""
    candidates = _list_image_topics(bag, depth=True)
    candidates = [
        topic for topic in candidates if _get_device_name(topic) == _get_device_name(color_topic)
    ] or candidates
    candidates = [
        topic for topic in candidates if get_frame_id(bag, topic) == get_frame_id(bag, color_topic)
    ] or candidates
    return _select_best_variant(bag, candidates, "depth") if candidates else None


def _list_image_topics(bag: Bag, *, depth: bool) -> list[str]:
    topics = (topic for topic in bag.list_topics(*IMAGE_TYPES) if not _INFRARED.search(topic))
    return [topic for topic in topics if is_depth_image(bag.read_first_message(topic)) == depth]


def _get_device_name(topic: str) -> str:
    return topic.strip("/").partition("/")[0]


def _select_best_variant(bag: Bag, topics: Sequence[str], description: str) -> str:
    """One camera may publish several forms of its picture. Two cameras leave the choice to the user."""
    if len({(_get_device_name(topic), get_frame_id(bag, topic) or topic) for topic in topics}) > 1:
        raise BadInputError(
            f"has {description} in {', '.join(topics)}. Name one after the bag, as in BAG#{topics[0]}"
        )

    def rank_topic(topic: str) -> tuple[bool, ...]:
        is_gray = getattr(bag.read_first_message(topic), "encoding", "") == "mono8"
        return not is_gray, "rect" in topic, "compressed" not in topic

    return max(topics, key=rank_topic)
