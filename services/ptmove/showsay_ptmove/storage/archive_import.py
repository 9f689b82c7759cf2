"""Creating a learner from an untrusted archive, atomically."""

from collections.abc import Iterable
from copy import deepcopy

from google.protobuf.message import DecodeError

from showsay.errors import BadInputError, error_context
from showsay.formats.episode_validation import validate_episode
from showsay.rpc.auth.model_allowlist import ModelAllowlist
from showsay.v1.episode_pb2 import Settings
from showsay.v1.upkeep_pb2 import Snapshot
from showsay_ptmove.domain.digest import is_sha256
from showsay_ptmove.storage import records
from showsay_ptmove.storage.archive import ArchiveReader, list_media
from showsay_ptmove.storage.blob_store import BlobStore
from showsay_ptmove.storage.database import STALE_DERIVED_VERSION, Database


def import_learner(
    learner_name: str, chunks: Iterable[bytes], overrides: Settings, database: Database, blobs: BlobStore
) -> int:
    """Create a learner from an archive, and return its episode count.

    Args:
        learner_name: Must have no episode or agent yet.
        chunks: The archive's content.
        overrides: Replace the archive's settings. If one differs, the learner is retrained on first use.
        database: Receives the snapshot.
        blobs: Receives the media.

    Raises:
        BadInputError: The learner exists, or the archive is corrupt or names a model that is not allowed.
    """
    with database.lock_learner(learner_name):
        if database.has_learner(learner_name):
            raise BadInputError(
                f'The learner "{learner_name}" exists already. Import under another --learner.'
            )
        reader = ArchiveReader(chunks)
        snapshot = reader.read_snapshot()
        _validate_inherited_settings(snapshot.settings, overrides)
        if any(getattr(snapshot.settings, field.name) != value for field, value in overrides.ListFields()):
            snapshot.derived_version = STALE_DERIVED_VERSION
        snapshot.settings.MergeFrom(overrides)
        validate_snapshot(snapshot)
        media = list_media(snapshot)
        reader.read_media(media, blobs)
        with database.lock_media():
            blobs.commit_uploads(media)
            database.restore_snapshot(learner_name, snapshot)
    return len(snapshot.episodes)


def validate_snapshot(snapshot: Snapshot) -> None:
    """Raise `BadInputError` if an episode of `snapshot` is invalid, or its parts are inconsistent."""
    for entry in snapshot.episodes:
        with error_context(f"The archive's {entry.episode.origin}"):
            validate_episode(entry.episode)
    try:
        is_consistent = _is_consistent(snapshot)
    except ValueError, KeyError, TypeError, AttributeError, DecodeError, RecursionError:
        is_consistent = False
    if not is_consistent:
        raise BadInputError("The archive's records are inconsistent with each other. Export it again.")


def _is_consistent(snapshot: Snapshot) -> bool:
    """Decode every part, which raises if one is malformed, and compare their ids."""
    registry = records.decode_registry(snapshot.ledger)
    for episode_id in registry.annotations:
        registry.get_episode_meaning(episode_id)
    records.decode_concepts(snapshot.concepts)
    for agent in snapshot.agents:
        records.decode_segments(agent.segments)
    episode_ids = {entry.id for entry in snapshot.episodes}
    return (
        len(episode_ids) == len(snapshot.episodes)
        and registry.annotations.keys() <= episode_ids
        and 0 <= snapshot.revision < 2**53
        and all(map(is_sha256, [*episode_ids, *list_media(snapshot)]))
        and all(name.isidentifier() for name in snapshot.models)
    )


def _validate_inherited_settings(archived: Settings, overrides: Settings) -> None:
    """An archive may be anyone's, so even an embedded learner accepts only allowed models from one."""
    inherited = deepcopy(archived)
    for field, _ in overrides.ListFields():
        inherited.ClearField(field.name)  # type: ignore[arg-type]
    try:
        ModelAllowlist.from_environment().validate_message(inherited)
    except BadInputError as error:
        raise BadInputError(f"{error} Or import with --encoder or --image-encoder.") from error
