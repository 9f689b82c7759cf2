"""Sends the files that a request names to the server."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import Message

from showsay.config.limits import MAX_FILE_BYTES, MAX_MESSAGE_BYTES
from showsay.errors import BadInputError
from showsay.rpc.episode_messages import iter_files
from showsay.rpc.error_mapping import capture_request_errors
from showsay.v1.episode_pb2 import File
from showsay.v1.ptmove_pb2 import FindMissingFilesRequest, UploadFilesRequest
from showsay.v1.ptmove_pb2_grpc import PtmoveServiceStub

_MAX_INLINE_BYTES = 32 * 2**20
_CHUNK_BYTES = 2**20


class FileAttachments:
    """The files of one request. They are read only after all of them are known to exist."""

    def __init__(self) -> None:
        self._paths: dict[str, Path] = {}
        self._total_bytes = 0
        self._requires_upload = False

    def add_file(self, path: Path, name: str, *, upload: bool = False) -> File:
        """Register a file, and return a message that holds only its name.

        Args:
            path: The file.
            name: What error messages call it; unique within the request.
            upload: Whether the request's files must be uploaded, however small they are.

        Raises:
            BadInputError: `path` is not a readable file, or is empty or too large.
        """
        name = os.fsencode(name).decode(errors="replace")
        if not path.is_file():
            raise BadInputError(f"{name} is not a file")
        if not os.access(path, os.R_OK):
            raise BadInputError(f"{name} cannot be read (Permission denied)")
        size = path.stat().st_size
        if not 0 < size <= MAX_FILE_BYTES:
            raise BadInputError(
                f"{name} is over the limit of {MAX_FILE_BYTES >> 30} GiB" if size else f"{name} is empty"
            )
        self._paths[name] = path
        self._total_bytes += size
        self._requires_upload |= upload
        return File(name=name)

    def get_source(self, file: File) -> Path | BinaryIO:
        """Return a stream of an inline `file`, or the path of a registered one."""
        return BytesIO(file.content) if file.HasField("content") else self.get_path(file)

    def get_path(self, file: File) -> Path:
        """Return the path of a registered `file`."""
        return self._paths[file.name]

    def attach_files[Request: Message](
        self, request: Request, stub: PtmoveServiceStub, *, upload: bool = False
    ) -> Request:
        """Set the content or the digest of each registered file in `request`, and return it.

        Args:
            request: Modified in place. Small files go inline.
            stub: Uploads the others, unless the server has them already.
            upload: Whether to upload even small files.

        Raises:
            BadInputError: A file is unreadable, or the request is too large.
        """
        files = [file for file in iter_files(request) if not file.WhichOneof("source")]
        uploads = {}
        for file in files:
            path = self._paths[file.name]
            with _translate_os_errors(path):
                if upload or self._requires_upload or self._total_bytes > _MAX_INLINE_BYTES:
                    status = path.stat()
                    file.sha256 = _compute_sha256(path.absolute(), status.st_ctime_ns, status.st_size)
                    uploads[file.sha256] = path
                else:
                    file.content = path.read_bytes()
        if request.ByteSize() > MAX_MESSAGE_BYTES:
            raise BadInputError(
                f"The request has {request.ByteSize():,} bytes, over the limit of {MAX_MESSAGE_BYTES >> 20}"
                " MiB. Split it."
            )
        if uploads and (missing := stub.FindMissingFiles(FindMissingFilesRequest(sha256s=uploads)).sha256s):
            with capture_request_errors(
                message for sha256 in missing for message in _iter_upload_requests(sha256, uploads[sha256])
            ) as stream:
                stub.UploadFiles(stream)
        return request


@lru_cache(maxsize=64)  # many rows may be cut from one long recording
def _compute_sha256(path: Path, changed_ns: int, size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _iter_upload_requests(sha256: str, path: Path) -> Iterator[UploadFilesRequest]:
    with _translate_os_errors(path), path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield UploadFilesRequest(sha256=sha256, piece=chunk)


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{path} cannot be read ({error.strerror})") from error
