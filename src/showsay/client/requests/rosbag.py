"""Converts a row whose cells name ROS bags. The server decodes the images; the rest is read here."""

from functools import lru_cache
from pathlib import Path

from showsay.arrays import Floats
from showsay.client.file_upload import FileAttachments
from showsay.domain.time_span import Span
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.reader import NO_DEPTH, Row
from showsay.formats.lesson.tables import get_natural_sort_key
from showsay.formats.media.audio import RATE_HZ
from showsay.formats.media.file_types import list_bag_files
from showsay.formats.media.writers import encode_wav
from showsay.formats.rosbag.audio import AUDIO_TYPES, read_audio_topic, select_audio_topic
from showsay.formats.rosbag.calibration import read_calibration
from showsay.formats.rosbag.images import IMAGE_TYPES
from showsay.formats.rosbag.reader import open_bag
from showsay.formats.rosbag.topic_selection import require_topic, select_color_topic, select_depth_topic
from showsay.scene import Camera, DepthCamera
from showsay.v1 import episode_pb2 as pb

type BagFiles = tuple[
    tuple[Path, int], ...
]  # each with the time of its last change, which invalidates the caches


def has_audio_topic(row: Row, column: str) -> bool:
    """Return whether the bag in `column` of `row` has audio."""
    with error_context(row.cells[column], " "), open_bag(_get_paths(_list_files(row, column))) as bag:
        return bool(bag.list_topics(*AUDIO_TYPES))


def build_bag_audio(row: Row, column: str, span: Span) -> pb.Audio:
    """Return the `span` of the audio of the bag in `column` of `row`, as an inline WAV file."""
    with error_context(name := row.cells[column], " "):
        topic = row.resolve_cell(column)[1]
        samples = _read_samples(_list_files(row, column), "" if column == "video" else topic)
        if span.start_s * RATE_HZ >= len(samples):
            raise BadInputError(f"has no audio after {span.start_s:g} s")
    start, end = (round(min(bound_s * RATE_HZ, len(samples))) for bound_s in (span.start_s, span.end_s))
    return pb.Audio(file=pb.File(name=name, content=encode_wav(samples[start:end], RATE_HZ)))


def build_bag_recording(
    row: Row, attachments: FileAttachments
) -> tuple[pb.Recording, Camera | None, DepthCamera | None]:
    """Return the color and depth topics of `row`, and the bag's cameras unless the row has its own."""
    files, color = _list_files(row, "video"), row.resolve_cell("video")[1]
    depth: str | None = ""
    if row.cells.get("depth") == NO_DEPTH:
        depth = None
    elif "depth" in row.cells:
        if _list_files(row, "depth") != files:
            raise BadInputError(
                f'with a bag, depth must be a topic of that bag, as BAG#TOPIC, or "{NO_DEPTH}"'
            )
        depth = row.resolve_cell("depth")[1]
    with error_context(row.cells["video"], " "):
        topics, cameras = _resolve_image_topics(files, color, depth, "camera" not in row.cells)
    name = row.cells["video"].removesuffix(f"#{color}")
    is_split = row.path("video").is_dir()
    attached_files = [
        attachments.add_file(path, str(Path(name, path.name)) if is_split else name, upload=True)
        for path in _get_paths(files)
    ]
    footage = [
        pb.Footage(topic=pb.Topic(files=attached_files, name=topic)) if topic else None for topic in topics
    ]
    return pb.Recording(colour=footage[0], depth=footage[1]), *cameras


def _list_files(row: Row, column: str) -> BagFiles:
    paths = sorted(list_bag_files(row.path(column).absolute()), key=get_natural_sort_key)
    return tuple((path, path.stat().st_ctime_ns) for path in paths)


def _get_paths(files: BagFiles) -> list[Path]:
    return [path for path, _ in files]


@lru_cache(maxsize=2)  # many rows may be cut from one long bag
def _read_samples(files: BagFiles, name: str) -> Floats:
    with open_bag(_get_paths(files)) as bag:
        if not (topic := require_topic(bag, name, AUDIO_TYPES) if name else select_audio_topic(bag)):
            raise BadInputError("has no audio: no topic has the type audio_common_msgs/AudioData")
        return read_audio_topic(bag, topic)


@lru_cache(maxsize=2)
def _resolve_image_topics(
    files: BagFiles, color: str, depth: str | None, with_calibration: bool
) -> tuple[tuple[str, str | None], tuple[Camera | None, DepthCamera | None]]:
    """An empty topic is selected automatically. A `depth` of None is left out."""
    with open_bag(_get_paths(files)) as bag:
        color = require_topic(bag, color, IMAGE_TYPES) if color else select_color_topic(bag)
        if depth is not None:
            depth = require_topic(bag, depth, IMAGE_TYPES) if depth else select_depth_topic(bag, color)
        return (color, depth), read_calibration(bag, color, depth) if depth and with_calibration else (
            None,
            None,
        )
