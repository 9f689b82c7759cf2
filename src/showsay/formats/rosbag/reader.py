"""Opening a bag's files, and reading the messages of a topic."""

from collections.abc import Iterator, Sequence
from compression import zstd
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from heapq import merge
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.rosbag1 import Reader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from showsay.config.limits import MAX_FILE_BYTES
from showsay.errors import BadInputError

type Storage = Reader | McapReader | Sqlite3Reader

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # ROS 2 may compress each file, or each message
# Stored files have no names, so their first bytes tell them apart.
_STORAGES_BY_MAGIC: dict[bytes, type[Storage]] = {
    b"#ROS": Reader,
    b"\x89MCA": McapReader,
    b"SQLi": Sqlite3Reader,
}
_REPAIR_ADVICE = "If its recording was cut short, run `rosbag reindex` or `mcap recover`"
_TRANSFORMS = "geometry_msgs/TransformStamped[] transforms"
_OTHER_TYPES = {
    "tf/msg/tfMessage": _TRANSFORMS,
    "tf2_msgs/msg/TFMessage": _TRANSFORMS,
    "audio_common_msgs/msg/AudioData": "uint8[] data",
    "audio_common_msgs/msg/AudioDataStamped": "std_msgs/Header header\naudio_common_msgs/AudioData audio",
    "audio_common_msgs/msg/AudioInfo": (
        "uint8 channels\nuint32 sample_rate\nstring sample_format\nuint32 bitrate\nstring coding_format"
    ),
}


@cache
def get_known_types(ros1: bool) -> Typestore:
    """A bag's own definitions are never used, since `rosbags` would turn them into code and run it."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    for name, definition in _OTHER_TYPES.items():
        store.register(get_types_from_msg(definition, name))
    return store


class Bag:
    """The files of one recording. A corrupt one raises `BadInputError` when it is read."""

    def __init__(self, storages: Sequence[Storage]) -> None:
        self._storages = storages
        self.types = {
            connection.topic: connection.msgtype
            for storage in storages
            for connection in storage.connections
            if connection.msgcount
        }
        self.start_ns = min(
            storage.start_time if isinstance(storage, Reader) else storage.metadata.start_time
            for storage in storages
        )

    def list_topics(self, *types: str) -> list[str]:
        """Return the sorted topics whose message type, without its package, is one of `types`."""
        return sorted(
            topic for topic, message_type in self.types.items() if message_type.rpartition("/")[2] in types
        )

    def iter_messages(self, topic: str, from_ns: int | None = None) -> Iterator[tuple[int, Any]]:
        """Yield (recording time, message) for `topic` in order, starting at `from_ns` if it is given."""
        streams = (_iter_storage_messages(storage, topic, from_ns) for storage in self._storages)
        return iter(merge(*streams, key=lambda timed_message: timed_message[0]))

    def read_first_message(self, topic: str) -> Any:
        """Return the first message of `topic`."""
        return get_next_message(self.iter_messages(topic))


def get_next_message(messages: Iterator[tuple[int, Any]]) -> Any:
    """Return the next of `messages`, which the bag's index lists. If it is missing, raise `BadInputError`."""
    if not (timed_message := next(messages, None)):
        raise BadInputError(f"cannot be read as a bag (it lacks messages that it lists). {_REPAIR_ADVICE}")
    return timed_message[1]


@contextmanager
def open_bag(paths: Sequence[Path]) -> Iterator[Bag]:
    """Open the files of one recording: there are several if it was split."""
    with ExitStack() as resources:
        with _translate_parser_errors():
            storages = [_open_storage(path, resources) for path in paths]
        yield Bag(storages)


def _open_storage(path: Path, resources: ExitStack) -> Storage:
    if _read_magic(path) == _ZSTD_MAGIC:
        path = _decompress_file(path, Path(resources.enter_context(TemporaryDirectory()), "bag"))
    if not (storage_class := _STORAGES_BY_MAGIC.get(_read_magic(path))):
        raise BadInputError("is not a ROS bag or an MCAP file")
    if storage_class is Sqlite3Reader and set("#?%") & set(str(path)):  # SQLite is given the path as a URI
        link = Path(resources.enter_context(TemporaryDirectory()), "bag")
        link.symlink_to(path.absolute())
        path = link
    storage = storage_class(path)
    storage.open()
    return resources.enter_context(closing(storage))


def _read_magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _decompress_file(compressed_path: Path, target: Path) -> Path:
    with zstd.open(compressed_path) as source, target.open("wb") as file:
        while chunk := source.read(2**20):
            file.write(chunk)
            if file.tell() > MAX_FILE_BYTES:
                raise BadInputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GiB")
    return target


def _iter_storage_messages(storage: Storage, topic: str, from_ns: int | None) -> Iterator[tuple[int, Any]]:
    if not (connections := [connection for connection in storage.connections if connection.topic == topic]):
        return
    ros1 = isinstance(storage, Reader)
    types = get_known_types(ros1)
    with _translate_parser_errors():
        for connection, time_ns, data in storage.messages(connections, from_ns):
            if ros1:
                yield time_ns, types.deserialize_ros1(data, connection.msgtype)
            else:
                decompressed = (
                    zstd.ZstdDecompressor().decompress(data, 2**29) if data[:4] == _ZSTD_MAGIC else data
                )
                yield time_ns, types.deserialize_cdr(decompressed, connection.msgtype)


@contextmanager
def _translate_parser_errors() -> Iterator[None]:
    try:
        yield
    except BadInputError:
        raise
    except Exception as error:  # a damaged file fails in any of the parsers and decompressors under rosbags
        cause = str(error).rstrip(".") or type(error).__name__
        raise BadInputError(f"cannot be read as a bag ({cause}). {_REPAIR_ADVICE}") from error
