"""A learner as one tar file: a manifest, a snapshot and its media, each verified by its SHA-256.

An archive is read as a stream and never extracted, so no member's name becomes a path.
"""

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING

from google.protobuf.message import DecodeError

from showsay.config.limits import MAX_FILE_BYTES
from showsay.errors import BadInputError, MissingContentError, ShowsayError
from showsay.rpc.episode_messages import iter_files
from showsay.v1.episode_pb2 import File
from showsay.v1.upkeep_pb2 import Snapshot
from showsay_ptmove.storage.blob_store import BlobStore

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FORMAT_VERSION = 1
_MANIFEST_NAME = "manifest.json"
_SNAPSHOT_NAME = "learner.binpb"
_MAX_MANIFEST_BYTES = 2**16
_MAX_SNAPSHOT_BYTES = 2**30
_CHUNK_BYTES = 2**20
_CORRUPT_MESSAGE = "The archive is damaged or cut short. Export or copy it again."


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    chunks: Iterator[bytes]


def list_media(snapshot: Snapshot) -> dict[str, File]:
    """Return the files that the episodes of `snapshot` refer to, by digest."""
    return {file.sha256: file for entry in snapshot.episodes for file in iter_files(entry.episode)}


def stream_archive(snapshot: Snapshot, blobs: BlobStore) -> Iterator[bytes]:
    """Yield the chunks of an archive of `snapshot`, with its media from `blobs`.

    Raises:
        ShowsayError: The snapshot is too large, or a media file is missing or corrupt.
    """
    if snapshot.ByteSize() > _MAX_SNAPSHOT_BYTES:
        raise ShowsayError(
            f"Without its media the learner has {snapshot.ByteSize():,} bytes, over an archive's limit of"
            " 1 GiB. Copy the home directory instead."
        )
    content = snapshot.SerializeToString()
    manifest = {"showsay_archive": _FORMAT_VERSION, "sha256": hashlib.sha256(content).hexdigest()}
    yield from _stream_member(_MANIFEST_NAME, io.BytesIO(json.dumps(manifest).encode()))
    yield from _stream_member(_SNAPSHOT_NAME, io.BytesIO(content))
    for sha256, file in list_media(snapshot).items():
        try:
            stream = blobs.open_file(file)
        except MissingContentError, FileNotFoundError:
            raise ShowsayError(
                f"{file.name} is no longer in the store. If it was just forgotten, export again."
                " Otherwise run `showsay doctor`."
            ) from None
        with stream:
            yield from _stream_member(f"media/{sha256}", stream)
    yield bytes(2 * tarfile.BLOCKSIZE)


class ArchiveReader:
    """Reads an archive in order, so that a snapshot can be rejected before its media are sent."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._members = _read_members(io.BufferedReader(_ChunkStream(iter(chunks))))

    def read_snapshot(self) -> Snapshot:
        """Return the snapshot. A corrupt archive, or one of a later format, raises `BadInputError`."""
        try:
            manifest = json.loads(self._read_next_member(_MANIFEST_NAME, _MAX_MANIFEST_BYTES))
            if manifest["showsay_archive"] > _FORMAT_VERSION:
                raise BadInputError(
                    f"The archive is from a later showsay: its format is {manifest['showsay_archive']}, and"
                    f" this release reads {_FORMAT_VERSION}. Upgrade to import it."
                )
            content = self._read_next_member(_SNAPSHOT_NAME, _MAX_SNAPSHOT_BYTES)
            if hashlib.sha256(content).hexdigest() != manifest["sha256"]:
                raise BadInputError(_CORRUPT_MESSAGE)
            return Snapshot.FromString(content)
        except ValueError, KeyError, TypeError, DecodeError, RecursionError:
            raise BadInputError(_CORRUPT_MESSAGE) from None

    def read_media(self, expected_digests: Iterable[str], blobs: BlobStore) -> None:
        """Add the media to `blobs`. Anything but exactly the `expected_digests` raises `BadInputError`."""
        pending = {f"media/{sha256}": sha256 for sha256 in expected_digests}
        for member in self._members:
            if member.name not in pending:
                raise BadInputError(
                    f"The archive contains {member.name}, which no episode references. Export it again."
                )
            blobs.add_upload(pending.pop(member.name), member.chunks, mismatch_message=_CORRUPT_MESSAGE)
        if pending:
            raise BadInputError(_CORRUPT_MESSAGE)

    def _read_next_member(self, expected_name: str, max_bytes: int) -> bytes:
        member = next(self._members, None)
        if member is None or member.name != expected_name or member.size > max_bytes:
            raise BadInputError(_CORRUPT_MESSAGE)
        return b"".join(member.chunks)


def _stream_member(name: str, source: IO[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = source.seek(0, io.SEEK_END)
    header.mode = 0o600
    source.seek(0)
    yield header.tobuf(tarfile.GNU_FORMAT)  # the only format that fits any size in a single header
    yield from iter(partial(source.read, _CHUNK_BYTES), b"")
    yield bytes(-header.size % tarfile.BLOCKSIZE)


def _read_members(stream: IO[bytes]) -> Iterator[_Member]:
    """Parse headers directly, because TarFile would read extended headers of any size into memory."""

    def read_chunks(size: int) -> Iterator[bytes]:
        for offset in range(0, size, _CHUNK_BYTES):
            expected_size = min(_CHUNK_BYTES, size - offset)
            chunk = stream.read(expected_size)
            if len(chunk) < expected_size:
                raise BadInputError(_CORRUPT_MESSAGE)
            yield chunk
        stream.read(-size % tarfile.BLOCKSIZE)

    while (block := stream.read(tarfile.BLOCKSIZE)) != bytes(tarfile.BLOCKSIZE):
        try:
            header = tarfile.TarInfo.frombuf(block, "ascii", "replace")
        except tarfile.HeaderError:
            raise BadInputError(f"This is not a complete showsay archive. {_CORRUPT_MESSAGE}") from None
        is_media = re.fullmatch("media/[0-9a-f]{64}", header.name) is not None
        has_valid_name = is_media or header.name in {_MANIFEST_NAME, _SNAPSHOT_NAME}
        if not (has_valid_name and header.type == tarfile.REGTYPE and 0 <= header.size <= MAX_FILE_BYTES):
            raise BadInputError(
                f"The archive contains the unexpected member {header.name!a}. Export it again."
            )
        yield _Member(header.name, header.size, read_chunks(header.size))
    while trailer := stream.read(_CHUNK_BYTES):
        if trailer.strip(b"\0"):
            raise BadInputError("The archive has data after its end marker. Export it again.")


class _ChunkStream(io.RawIOBase):
    """A readable stream over an iterator of chunks."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._current_chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        if byte_count := self._current_chunk.readinto(buffer):
            return byte_count
        self._current_chunk = io.BytesIO(next(self._chunks, b""))
        return self._current_chunk.readinto(buffer)
