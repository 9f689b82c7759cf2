"""Content-addressed files: media as recorded, named by their SHA-256."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cachetools import LRUCache

from showsay.config.limits import MAX_FILE_BYTES, MAX_MESSAGE_BYTES
from showsay.errors import BadInputError, MissingContentError, ShowsayError
from showsay.rpc.episode_messages import iter_files
from showsay.utils.atomic_file import fsync_path, write_atomically
from showsay.v1.episode_pb2 import Audio, Episode, File
from showsay_ptmove.domain.digest import is_sha256

_UPLOAD_TTL_S = 24 * 3600
_MAX_VERIFIED_FILES = 50_000
_DIGEST_MISMATCH = "A file changed while it was being sent: its SHA-256 does not match. Send it again."


class _FileSignature(NamedTuple):
    inode: int
    size: int
    modified_ns: int


class BlobStore:
    """The `incoming/` and `media/` directories of a home.

    Uploads stay in `incoming/` until an episode is stored, so a rejected lesson leaves nothing in `media/`.
    A file is verified against its digest on first use. A corrupt one counts as absent, so teaching its
    lesson again repairs it.
    """

    def __init__(self, home: Path) -> None:
        self._media_directory = home / "media"
        self._upload_directory = home / "incoming"
        self._verified: LRUCache[str, _FileSignature] = LRUCache(_MAX_VERIFIED_FILES)  # by digest
        self._verified_lock = threading.Lock()
        self._upload_directory.mkdir(exist_ok=True)
        self.delete_expired_uploads()

    def has_blob(self, sha256: str) -> bool:
        """Return whether an intact file has this digest. If so, it stays for at least another day."""
        if self._is_intact(self._get_media_path(sha256)):
            return True
        upload_path = self._upload_directory / sha256
        with suppress(FileNotFoundError):
            if self._is_intact(upload_path):
                os.utime(upload_path)
                self._mark_verified(upload_path)
                return True
        return False

    def get_source(self, file: File) -> Path | BinaryIO:
        """Return the path of an uploaded `file`, or a stream of an inline one.

        Raises:
            MissingContentError: The file was never uploaded, or has expired.
            ShowsayError: The stored copy is corrupt.
        """
        if file.HasField("sha256"):
            return self._find_path(file.sha256, file.name)
        return BytesIO(file.content)

    def get_path(self, file: File) -> Path:
        """Return a path for `file`, for readers that need one. An inline file is written to disk."""
        sha256 = file.sha256 if file.HasField("sha256") else self.add_bytes(file.content)
        return self._find_path(sha256, file.name)

    def open_file(self, file: File) -> BinaryIO:
        """Open `file` for reading. Raises as `get_source` does."""
        source = self.get_source(file)
        return source.open("rb") if isinstance(source, Path) else source

    def read_bytes(self, file: File, max_bytes: int = MAX_MESSAGE_BYTES) -> bytes:
        """Return up to `max_bytes` of `file`. Raises as `get_source` does."""
        with self.open_file(file) as stream:
            return stream.read(max_bytes)

    def verify_blob(self, sha256: str) -> bool:
        """Hash a media file again, and return whether it is intact. Bit rot leaves its mtime unchanged."""
        with self._verified_lock:
            self._verified.pop(sha256, None)
        return self._is_intact(self._get_media_path(sha256))

    def get_free_bytes(self) -> int:
        """Return the free space of the store's disk."""
        return shutil.disk_usage(self._upload_directory).free

    def add_upload(
        self, sha256: str, chunks: Iterable[bytes], mismatch_message: str = _DIGEST_MISMATCH
    ) -> None:
        """Write a file to `incoming/`.

        Args:
            sha256: The expected digest.
            chunks: The content.
            mismatch_message: The error's message if the content has another digest.

        Raises:
            BadInputError: `sha256` is malformed or does not match, or the file exceeds `MAX_FILE_BYTES`.
        """
        _validate_sha256(sha256)
        upload_path = self._upload_directory / sha256
        hasher = hashlib.sha256()
        with write_atomically(upload_path) as file:
            for chunk in chunks:
                hasher.update(chunk)
                file.write(chunk)
                if file.tell() > MAX_FILE_BYTES:
                    raise BadInputError(f"A file is over the limit of {MAX_FILE_BYTES // 2**30} GiB.")
            if hasher.hexdigest() != sha256:
                raise BadInputError(mismatch_message)
        with suppress(FileNotFoundError):
            self._mark_verified(upload_path)

    def add_bytes(self, content: bytes) -> str:
        """Write `content` to `incoming/`, and return its digest."""
        sha256 = hashlib.sha256(content).hexdigest()
        self.add_upload(sha256, [content])
        return sha256

    def add_inline_files[Message: (Episode, Audio)](self, message: Message) -> Message:
        """Write the inline files of `message` to `incoming/`, and return a copy that has their digests."""
        by_digest = deepcopy(message)
        for file in iter_files(by_digest):
            if not file.HasField("sha256"):
                file.sha256 = self.add_bytes(file.content)
        # Copied again, because a message keeps the memory of a field that was replaced.
        return deepcopy(by_digest)

    def commit_uploads(self, digests: Iterable[str]) -> None:
        """Move the uploads with these `digests` to `media/`, and return once they are durable."""
        changed_directories = set()
        for sha256 in digests:
            media_path = self._get_media_path(sha256)
            upload_path = self._upload_directory / sha256
            if not media_path.exists() or (upload_path.exists() and not self._is_intact(media_path)):
                media_path.parent.mkdir(parents=True, exist_ok=True)
                fsync_path(upload_path)
                upload_path.replace(media_path)
                changed_directories |= {
                    media_path.parent,
                    self._media_directory,
                    self._media_directory.parent,
                }
            else:
                upload_path.unlink(missing_ok=True)
        for directory in changed_directories:
            fsync_path(directory)

    def delete_blobs(self, digests: Iterable[str]) -> None:
        """Delete the media files with these `digests`."""
        for sha256 in digests:
            self._get_media_path(sha256).unlink(missing_ok=True)

    def soft_delete_blobs(self, digests: Iterable[str]) -> None:
        """Move the media files with these `digests` back to `incoming/`, where they expire after a day."""
        for sha256 in digests:
            media_path = self._get_media_path(sha256)
            with suppress(FileNotFoundError):
                os.utime(media_path)
                media_path.replace(self._upload_directory / sha256)

    def delete_expired_uploads(self) -> None:
        """Delete the uploads that nothing has used for a day."""
        for path in self._upload_directory.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _UPLOAD_TTL_S:
                    path.unlink()

    def _find_path(self, sha256: str, file_name: str) -> Path:
        media_path = self._get_media_path(sha256)
        # media/ is tried twice, because another thread may commit the upload between the first two checks.
        for path in media_path, self._upload_directory / sha256, media_path:
            if self._is_intact(path):
                return path
        if media_path.exists():
            raise ShowsayError(
                f"The stored copy of {file_name} is damaged. Teach its lesson again to repair it, or forget"
                " the episode. `showsay doctor` lists all such episodes."
            )
        raise MissingContentError(f"The server does not have {file_name}. Upload it.")

    def _get_media_path(self, sha256: str) -> Path:
        _validate_sha256(sha256)
        return self._media_directory / sha256[:2] / sha256

    def _is_intact(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            with self._verified_lock:
                verified_signature = self._verified.get(path.name)
            if verified_signature == _read_signature(path):
                return True
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == path.name:
                    self._mark_verified(path)
                    return True
        return False

    def _mark_verified(self, path: Path) -> None:
        with self._verified_lock:
            self._verified[path.name] = _read_signature(path)


def _validate_sha256(sha256: str) -> None:
    if not is_sha256(sha256):
        raise BadInputError(
            f"A file's sha256 must be 64 lower-case hexadecimal digits, but is {sha256!r:.80}."
        )


def _read_signature(path: Path) -> _FileSignature:
    status = path.stat()
    return _FileSignature(status.st_ino, status.st_size, status.st_mtime_ns)
