"""Reverting an edit, within a day of it."""

from showsay.errors import BadInputError
from showsay.v1.upkeep_pb2 import Snapshot
from showsay_ptmove.context import Resources
from showsay_ptmove.domain.digest import compute_digest
from showsay_ptmove.domain.learner_state import LearnerState
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.proto_conversion import settings_from_proto
from showsay_ptmove.storage.archive import list_media
from showsay_ptmove.storage.records import encode_registry
from showsay_ptmove.storage.undo_log import UndoRecord, find_undo_record, save_undo_record
from showsay_ptmove.training.ingestion import Trainer

_EXPIRED_MESSAGE = "This change cannot be undone any more."


def record_undo(resources: Resources, learner_name: str, snapshot_before: Snapshot) -> str:
    """Return a token that reverts the edit that was just committed, to `snapshot_before`."""
    learner = resources.database.load_learner(learner_name)
    removed_ids = [
        entry.id for entry in snapshot_before.episodes if entry.id not in learner.registry.annotations
    ]
    record = UndoRecord(learner_name, snapshot_before, _compute_registry_digest(learner), removed_ids)
    return save_undo_record(record, resources.blobs)


def undo_edit(trainer: Trainer, learner_name: str, token: str, report_progress: ProgressCallback) -> None:
    """Revert the edit of `token`. If the learner has changed since, teach its removed episodes again.

    Raises:
        BadInputError: `token` has expired, or the learner has changed and the edit removed no episode.
    """
    database, blobs = trainer.resources.database, trainer.resources.blobs
    with database.lock_learner(learner_name):
        learner = database.load_learner(learner_name)
        record = find_undo_record(token, blobs)
        if record is None or record.learner_name != learner_name:
            raise BadInputError(_EXPIRED_MESSAGE)
        snapshot = record.snapshot_before
        media = list_media(snapshot)
        is_unchanged = (
            record.registry_digest_after == _compute_registry_digest(learner)
            and settings_from_proto(snapshot.settings) == learner.settings
        )
        if is_unchanged and all(map(blobs.has_blob, media)):
            with database.lock_media():
                blobs.commit_uploads(media)
                database.restore_snapshot(learner_name, snapshot)
            return
    removed_episodes = [entry.episode for entry in snapshot.episodes if entry.id in record.removed_ids]
    if not removed_episodes:
        raise BadInputError(f"{_EXPIRED_MESSAGE} The learner has changed since.")
    trainer.teach_lesson(learner_name, removed_episodes, report_progress)


def _compute_registry_digest(learner: LearnerState) -> str:
    return compute_digest(encode_registry(learner.registry))
