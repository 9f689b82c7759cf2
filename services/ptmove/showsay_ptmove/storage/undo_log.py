"""Undo records. They are stored among the uploads, and so expire after a day."""

from collections.abc import Sequence
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from showsay.config.limits import MAX_FILE_BYTES
from showsay.errors import MissingContentError
from showsay.v1.episode_pb2 import File
from showsay.v1.review_pb2 import Undo
from showsay.v1.upkeep_pb2 import Snapshot
from showsay_ptmove.storage.archive_import import validate_snapshot
from showsay_ptmove.storage.blob_store import BlobStore


@dataclass(frozen=True)
class UndoRecord:
    """What is needed to revert one edit."""

    learner_name: str
    snapshot_before: Snapshot
    registry_digest_after: str
    removed_ids: Sequence[str]


def save_undo_record(record: UndoRecord, blobs: BlobStore) -> str:
    """Store `record` in `blobs`, and return its token."""
    message = Undo(
        learner=record.learner_name,
        before=record.snapshot_before.SerializeToString(),
        after=record.registry_digest_after,
        forgotten=record.removed_ids,
    )
    return blobs.add_bytes(message.SerializeToString())


def find_undo_record(token: str, blobs: BlobStore) -> UndoRecord | None:
    """Return the record of `token`, or None if it has expired. An invalid one raises `BadInputError`."""
    try:
        message = Undo.FromString(blobs.read_bytes(File(sha256=token), MAX_FILE_BYTES))
        snapshot = Snapshot.FromString(message.before)
    except MissingContentError, DecodeError:
        return None
    # Any client can upload a record, so it is trusted no more than an archive.
    validate_snapshot(snapshot)
    return UndoRecord(message.learner, snapshot, message.after, list(message.forgotten))
