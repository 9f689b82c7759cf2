"""Learners' episodes, models and agents, in SQLite."""

import errno
import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache
from filelock import BaseFileLock, FileLock, Timeout
from google.protobuf.message import DecodeError

from showsay.errors import DISK_FULL_MESSAGE, ShowsayError
from showsay.v1.episode_pb2 import Episode, Settings
from showsay.v1.upkeep_pb2 import Snapshot
from showsay_ptmove.domain.digest import compute_digest
from showsay_ptmove.domain.episode_identity import collect_file_digests
from showsay_ptmove.domain.learner_state import LearnerState, ModelBlob
from showsay_ptmove.domain.word_discovery import Segment
from showsay_ptmove.proto_conversion import settings_from_proto, settings_to_proto
from showsay_ptmove.storage import records

FORMAT_VERSION = 1
STALE_DERIVED_VERSION = 0  # no release has it, so a learner with it is retrained on its next use
_LAZY_MODEL_PREFIX = "@"
_CACHED_LEARNER_COUNT = 16
_BUSY_TIMEOUT_S = 60
_ID_FILTER = "id IN (SELECT value FROM json_each(?))"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS learners (
    name TEXT PRIMARY KEY,
    settings BLOB NOT NULL,  -- showsay.v1.Settings
    revision INTEGER NOT NULL,
    derived_version INTEGER NOT NULL,
    ledger TEXT NOT NULL,  -- JSON: concepts' ids and names, and what each episode was taken to mean
    concepts BLOB NOT NULL  -- derived
) STRICT;
CREATE TABLE IF NOT EXISTS episodes (
    position INTEGER PRIMARY KEY,
    learner TEXT NOT NULL,
    id TEXT NOT NULL,
    record BLOB NOT NULL,  -- showsay.v1.Episode
    UNIQUE (learner, id)
) STRICT;
CREATE TABLE IF NOT EXISTS models (
    learner TEXT NOT NULL,
    name TEXT NOT NULL,
    content BLOB NOT NULL,  -- derived
    checksum TEXT NOT NULL,  -- its SHA-256
    PRIMARY KEY (learner, name)
) STRICT;
CREATE TABLE IF NOT EXISTS agents (
    learner TEXT NOT NULL,
    id TEXT NOT NULL,  -- a digest of its recordings and settings
    segments BLOB NOT NULL,  -- showsay.v1.DiscoverWordsResponse
    model BLOB NOT NULL,
    PRIMARY KEY (learner, id)
) STRICT;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class StoredAgent:
    """An agent's checkpoint, and the segments that are its actions."""

    segments: Sequence[Segment]
    model: bytes


class Database:
    """The `store.db` of a home. Every method raises `ShowsayError` if the file cannot be used."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._learner_cache: LRUCache[tuple[str, int], LearnerState] = LRUCache(_CACHED_LEARNER_COUNT)
        self._reader_lock = threading.Lock()
        self._writer_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lazy_model_locks: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
        with self._translate_errors():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "locks").mkdir(exist_ok=True)
            # Unlike a write, enabling WAL does not wait for other connections.
            with FileLock(home / "locks" / "opening"):
                self._reader = self._connect()
                (version,) = self._reader.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    self._reader.close()
                    raise ShowsayError(
                        f"The store in {home} is from a later showsay: its format is {version}, and this"
                        f" release reads {FORMAT_VERSION}. Upgrade to open it."
                    )
                if not version:
                    self._reader.execute("PRAGMA journal_mode = WAL")
                    self._reader.executescript(_SCHEMA)

    def close(self) -> None:
        with self._reader_lock:
            self._reader.close()

    def load_learner(self, learner_name: str) -> LearnerState:
        """Return the latest revision of a learner. An unknown `learner_name` gives an empty one."""
        with self._reader_lock, self._translate_errors(), self._reader as connection:
            connection.execute("BEGIN")
            row = connection.execute(
                "SELECT revision FROM learners WHERE name = ?", [learner_name]
            ).fetchone()
            if not row:
                return LearnerState(name=learner_name)
            cache_key = learner_name, row[0]
            if cache_key not in self._learner_cache:
                self._learner_cache[cache_key] = _select_learner(connection, learner_name)
            return self._learner_cache[cache_key]

    def load_episodes(
        self, learner_name: str, episode_ids: Iterable[str] | None = None
    ) -> dict[str, Episode]:
        """Return a learner's episodes by id, oldest first: all, or those of `episode_ids` that exist."""
        with self._open_connection() as connection:
            return _select_episodes(connection, learner_name, episode_ids)

    def list_learners(self) -> list[str]:
        """Return the learners' names, sorted."""
        with self._open_connection() as connection:
            return [name for (name,) in connection.execute("SELECT name FROM learners ORDER BY name")]

    def has_learner(self, learner_name: str) -> bool:
        """Return whether a learner has any episode or agent."""
        with self._open_connection() as connection:
            return _has_learner(connection, learner_name)

    def list_referenced_digests(self) -> set[str]:
        """Return the digests of the files that any learner's episodes refer to."""
        with self._open_connection() as connection:
            rows = connection.execute("SELECT record FROM episodes")
            return collect_file_digests(Episode.FromString(record) for (record,) in rows)

    def get_or_build_lazy_model(
        self, learner: LearnerState, model_name: str, build: Callable[[], ModelBlob]
    ) -> ModelBlob:
        """Return a model that is built on first use, and stored until the learner's next revision.

        Args:
            learner: The revision that the model belongs to.
            model_name: Identifies the model within that revision.
            build: Called if the model is not stored. Concurrent callers wait for one call.
        """
        if model_name in learner.lazy_models:
            return learner.lazy_models[model_name]
        with self._lazy_model_locks[learner.name, model_name]:
            model = self.find_lazy_model(learner, model_name)
            if model is None:
                model = build()
                row = [learner.name, _format_lazy_name(learner, model_name), model.content, model.sha256]
                with self._open_connection() as connection:
                    connection.execute("REPLACE INTO models VALUES (?, ?, ?, ?)", row)
            return learner.lazy_models.setdefault(model_name, model)

    def find_lazy_model(self, learner: LearnerState, model_name: str) -> ModelBlob | None:
        """Return the model that `get_or_build_lazy_model` stored, or None if it is absent or corrupt."""
        with self._open_connection() as connection:
            row = connection.execute(
                "SELECT content, checksum FROM models WHERE learner = ? AND name = ?",
                [learner.name, _format_lazy_name(learner, model_name)],
            ).fetchone()
        if not row:
            return None
        content, checksum = row
        model = ModelBlob.from_bytes(content)
        return model if model.sha256 == checksum else None

    @contextmanager
    def lock_learner(self, learner_name: str) -> Iterator[None]:
        """Hold a learner's write lock. Threads wait for it; another process gets a `ShowsayError`."""
        with self._writer_locks[learner_name], self._translate_errors():
            try:
                lock = FileLock(self._home / "locks" / compute_digest(learner_name)).acquire(blocking=False)
            except Timeout:
                message = f'Another process is teaching "{learner_name}". Try again when it ends.'
                raise ShowsayError(message) from None
            with lock:
                yield

    def lock_media(self) -> BaseFileLock:
        """Return the lock to hold from committing files until their episodes are stored, or to delete any."""
        return FileLock(self._home / "locks" / "media")

    def commit_learner(
        self, learner: LearnerState, episodes: Mapping[str, Episode], removed_ids: Iterable[str] = ()
    ) -> None:
        """Store the next revision of a learner, in one transaction.

        Args:
            learner: Its settings, concepts and models, which replace the stored ones.
            episodes: The new and changed episodes, by id.
            removed_ids: The episodes to delete.
        """
        values = [
            learner.name,
            settings_to_proto(learner.settings).SerializeToString(),
            learner.derived_version,
            records.encode_registry(learner.registry),
            records.encode_concepts(learner.concepts),
        ]
        with self._open_connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(
                "INSERT INTO learners VALUES (?, ?, 1, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " settings = excluded.settings, revision = revision + 1, ledger = excluded.ledger,"
                " derived_version = excluded.derived_version, concepts = excluded.concepts",
                values,
            )
            connection.execute(
                f"DELETE FROM episodes WHERE learner = ? AND {_ID_FILTER}",
                [learner.name, json.dumps(list(removed_ids))],
            )
            _upsert_episodes(connection, learner.name, episodes)
            _replace_models(connection, learner.name, learner.models)

    def create_snapshot(self, learner_name: str) -> Snapshot:
        """Return a consistent copy of a learner, without its media. An empty one raises `UntaughtError`."""
        with self._open_connection() as connection, connection:
            connection.execute("BEGIN")
            if not _has_learner(connection, learner_name):
                raise LearnerState(name=learner_name).build_untaught_error("episodes", "anything in it")
            learner = _select_learner(connection, learner_name)
            snapshot = Snapshot(
                settings=settings_to_proto(learner.settings),
                ledger=records.encode_registry(learner.registry),
                revision=learner.revision,
                derived_version=learner.derived_version,
                concepts=records.encode_concepts(learner.concepts),
                models={name: model.content for name, model in learner.models.items()},
            )
            for episode_id, episode in _select_episodes(connection, learner_name).items():
                snapshot.episodes.add(id=episode_id, episode=episode)
            agents = connection.execute(
                "SELECT id, segments, model FROM agents WHERE learner = ?", [learner_name]
            )
            for agent_id, segments, model in agents:
                snapshot.agents.add(id=agent_id, segments=segments, model=model)
            return snapshot

    def restore_snapshot(self, learner_name: str, snapshot: Snapshot) -> None:
        """Replace a learner's episodes, concepts and models with those of `snapshot`, in one transaction."""
        # Discovered keys contain the revision, and states are cached by it, so it must never decrease.
        revision = max(snapshot.revision, self.load_learner(learner_name).revision + 1)
        settings = snapshot.settings.SerializeToString()
        models = {name: ModelBlob.from_bytes(content) for name, content in snapshot.models.items()}
        with self._open_connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(
                "REPLACE INTO learners VALUES (?, ?, ?, ?, ?, ?)",
                [
                    learner_name,
                    settings,
                    revision,
                    snapshot.derived_version,
                    snapshot.ledger,
                    snapshot.concepts,
                ],
            )
            connection.execute("DELETE FROM episodes WHERE learner = ?", [learner_name])
            _upsert_episodes(
                connection, learner_name, {entry.id: entry.episode for entry in snapshot.episodes}
            )
            _replace_models(connection, learner_name, models)
            connection.executemany(
                "INSERT OR IGNORE INTO agents VALUES (?, ?, ?, ?)",
                [(learner_name, agent.id, agent.segments, agent.model) for agent in snapshot.agents],
            )

    def check_integrity(self) -> list[str]:
        """Return the problems that SQLite's integrity check finds."""
        with self._open_connection() as connection:
            return [result for (result,) in connection.execute("PRAGMA integrity_check") if result != "ok"]

    def find_agent(self, learner_name: str, agent_id: str) -> StoredAgent | None:
        """Return a learner's agent, or None if `agent_id` is unknown."""
        with self._open_connection() as connection:
            row = connection.execute(
                "SELECT segments, model FROM agents WHERE learner = ? AND id = ?", [learner_name, agent_id]
            ).fetchone()
        if not row:
            return None
        segments, model = row
        return StoredAgent(records.decode_segments(segments), model)

    def save_agent(self, learner_name: str, agent_id: str, encoded_segments: bytes, model: bytes) -> None:
        """Insert or replace an agent. `encoded_segments` is from `records.encode_segments`."""
        with self._open_connection() as connection:
            row = [learner_name, agent_id, encoded_segments, model]
            connection.execute("REPLACE INTO agents VALUES (?, ?, ?, ?)", row)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._home / "store.db", timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    @contextmanager
    def _open_connection(self) -> Iterator[sqlite3.Connection]:
        with self._translate_errors(), closing(self._connect()) as connection:
            yield connection

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, DecodeError) as error:
            is_database_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            if is_database_full or getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT}:
                raise ShowsayError(DISK_FULL_MESSAGE) from error
            raise ShowsayError(f"The store in {self._home} cannot be used: {error}") from error


def _format_lazy_name(learner: LearnerState, model_name: str) -> str:
    return f"{_LAZY_MODEL_PREFIX}{learner.revision} {model_name}"


def _has_learner(connection: sqlite3.Connection, learner_name: str) -> bool:
    query = (
        "SELECT 1 FROM episodes WHERE learner = :name UNION ALL SELECT 1 FROM agents WHERE learner = :name"
    )
    return connection.execute(query, {"name": learner_name}).fetchone() is not None


def _select_episodes(
    connection: sqlite3.Connection, learner_name: str, episode_ids: Iterable[str] | None = None
) -> dict[str, Episode]:
    condition, parameters = "learner = ?", [learner_name]
    if episode_ids is not None:
        condition += f" AND {_ID_FILTER}"
        parameters.append(json.dumps(list(episode_ids)))
    rows = connection.execute(
        f"SELECT id, record FROM episodes WHERE {condition} ORDER BY position", parameters
    )
    return {episode_id: Episode.FromString(record) for episode_id, record in rows}


def _upsert_episodes(
    connection: sqlite3.Connection, learner_name: str, episodes: Mapping[str, Episode]
) -> None:
    connection.executemany(
        "INSERT INTO episodes (learner, id, record) VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET record = excluded.record",
        [(learner_name, episode_id, episode.SerializeToString()) for episode_id, episode in episodes.items()],
    )


def _replace_models(
    connection: sqlite3.Connection, learner_name: str, models: Mapping[str, ModelBlob]
) -> None:
    connection.execute("DELETE FROM models WHERE learner = ?", [learner_name])
    connection.executemany(
        "INSERT INTO models VALUES (?, ?, ?, ?)",
        [(learner_name, name, model.content, model.sha256) for name, model in models.items()],
    )


def _select_learner(connection: sqlite3.Connection, learner_name: str) -> LearnerState:
    row = connection.execute(
        "SELECT settings, derived_version, revision, ledger, concepts,"
        " (SELECT count(*) FROM episodes WHERE learner = name) FROM learners WHERE name = ?",
        [learner_name],
    ).fetchone()
    if not row:
        return LearnerState(name=learner_name)
    settings, derived_version, revision, registry, concepts, episode_count = row
    model_rows = connection.execute(
        "SELECT name, content, checksum FROM models WHERE learner = ? AND name NOT LIKE ?",
        [learner_name, f"{_LAZY_MODEL_PREFIX}%"],
    ).fetchall()
    models = {name: ModelBlob.from_bytes(content) for name, content, _ in model_rows}
    is_corrupt = any(models[name].sha256 != checksum for name, _, checksum in model_rows)
    return LearnerState(
        name=learner_name,
        settings=settings_from_proto(Settings.FromString(settings)),
        episode_count=episode_count,
        concepts=records.decode_concepts(concepts),
        models=models,
        registry=records.decode_registry(registry),
        derived_version=STALE_DERIVED_VERSION if is_corrupt else derived_version,
        revision=revision,
    )
