"""A read-only check of the whole store."""

from collections.abc import Callable
from dataclasses import dataclass

from showsay.rpc.episode_messages import iter_files
from showsay_ptmove.storage.blob_store import BlobStore
from showsay_ptmove.storage.database import Database


@dataclass(frozen=True)
class IntegrityReport:
    """What was checked, and what is corrupt or missing."""

    episode_count: int
    file_count: int
    problems: list[str]


def check_store(database: Database, blobs: BlobStore, is_active: Callable[[], bool]) -> IntegrityReport:
    """Check the database, then hash every media file. Hashing stops once `is_active` returns False."""
    if problems := [f"store.db: {problem}" for problem in database.check_integrity()]:
        return IntegrityReport(0, 0, problems)
    episode_count = 0
    is_intact: dict[str, bool] = {}  # by digest
    for learner_name in database.list_learners():
        for episode_id, episode in database.load_episodes(learner_name).items():
            episode_count += 1
            for file in iter_files(episode):
                if file.sha256 not in is_intact and is_active():
                    is_intact[file.sha256] = blobs.verify_blob(file.sha256)
                if not is_intact.get(file.sha256):
                    problems.append(
                        f'{file.name} is damaged or lost (episode {episode_id[:12]} of "{learner_name}")'
                    )
    return IntegrityReport(episode_count, len(is_intact), problems)
