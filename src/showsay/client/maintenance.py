"""The calls behind `export`, `import` and `doctor`."""

import hashlib
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import grpc

from showsay.errors import BadInputError, ShowsayError, error_context
from showsay.rpc.error_mapping import capture_request_errors, translate_rpc_errors
from showsay.rpc.progress_stream import iter_responses
from showsay.utils.atomic_file import write_atomically
from showsay.v1 import upkeep_pb2 as pb
from showsay.v1.episode_pb2 import Settings
from showsay.v1.upkeep_pb2_grpc import UpkeepServiceStub

_CHUNK_BYTES = 2**20
_DESCRIBE_TIMEOUT_S = 15


@dataclass(frozen=True)
class Archive:
    """An archive that was written or read: its path, episode count and size."""

    file: str
    episodes: int
    bytes: int


class MaintenanceClient:
    """The client of one learner's UpkeepService."""

    def __init__(self, learner: str, channel: grpc.Channel, peer: str) -> None:
        self._learner, self._stub, self._peer = learner, UpkeepServiceStub(channel), peer

    def export(self, path: Path, *, force: bool) -> Archive:
        """Write the learner to `path`, atomically.

        Without `force`, an existing file raises `BadInputError`.
        """
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise BadInputError(f"{path} cannot be written. Give a file path in an existing directory.")
        if path.exists() and not force:
            raise BadInputError(f"{path} exists. Give another path, or --force.")
        hasher = hashlib.sha256()
        with write_atomically(path, durable=True) as file, translate_rpc_errors(self._peer):
            for response in iter_responses(
                self._stub.ExportLearner(pb.ExportLearnerRequest(learner=self._learner))
            ):
                hasher.update(response.piece)
                file.write(response.piece)
            if hasher.hexdigest() != response.sha256:
                raise ShowsayError("The archive's SHA-256 changed in transit. Export it again.")
        return Archive(str(path), response.episodes, path.stat().st_size)

    def import_(self, path: Path, settings: Settings) -> Archive:
        """Create the learner from the archive at `path`, with `settings` in place of the archive's own."""
        try:
            file = path.open("rb")
        except OSError as error:
            raise BadInputError(f"{path} cannot be read ({error.strerror})") from error
        header = pb.ImportLearnerRequest(learner=self._learner, settings=settings)
        chunks = (
            pb.ImportLearnerRequest(piece=chunk) for chunk in iter(partial(file.read, _CHUNK_BYTES), b"")
        )
        with (
            file,
            capture_request_errors(chain([header], chunks)) as stream,
            error_context(str(path)),
            translate_rpc_errors(self._peer),
        ):
            return Archive(str(path), self._stub.ImportLearner(stream).episodes, path.stat().st_size)

    def describe(self) -> pb.DescribeServerResponse:
        """Return the server's version, its clock and its workers' health."""
        with translate_rpc_errors(self._peer):
            return self._stub.DescribeServer(pb.DescribeServerRequest(), timeout=_DESCRIBE_TIMEOUT_S)

    def check_encoders(self) -> list[str]:
        """Have the workers load the learner's encoders, and return the errors."""
        with translate_rpc_errors(self._peer):
            return list(self._stub.CheckEncoders(pb.CheckEncodersRequest(learner=self._learner)).problems)

    def check_store(self) -> pb.CheckStoreResponse:
        """Have the server verify its whole store."""
        with translate_rpc_errors(self._peer):
            return self._stub.CheckStore(pb.CheckStoreRequest())
