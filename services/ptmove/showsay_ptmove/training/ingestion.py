"""Adds a lesson to a learner, atomically."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from showsay import defaults
from showsay.config.limits import MAX_EPISODES
from showsay.config.versions import DERIVED_VERSION
from showsay.errors import BadInputError, error_context
from showsay.formats.episode_validation import validate_episode
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.context import LearnerContext, Resources
from showsay_ptmove.domain.episode_identity import assign_episode_ids, collect_file_digests, has_same_content
from showsay_ptmove.domain.learner_state import LearnerSettings, LearnerState
from showsay_ptmove.domain.progress import ProgressCallback, ignore_progress
from showsay_ptmove.perception import PerceptionClient
from showsay_ptmove.training.config import CONFIG
from showsay_ptmove.training.pipeline import train_from_scratch, train_incrementally
from showsay_ptmove.training.protocols import TrainingBackend
from showsay_ptmove.training.retraining_scheduler import RetrainingScheduler
from showsay_ptmove.training.session_splitting import split_session


@dataclass(frozen=True, kw_only=True)
class IngestionResult:
    """What teaching a lesson changed."""

    added_count: int
    updated_count: int
    total_count: int
    warnings: Sequence[str]
    episode_ids: Sequence[str]  # of the lesson, in order


class Trainer:
    """Teaches the learners of one store, and keeps their models current."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._database = resources.database
        self._scheduler = RetrainingScheduler(self._retrain_in_background)

    def close(self) -> None:
        self._scheduler.close()

    def open_learner(self, learner_name: str) -> LearnerContext:
        """Return a learner, or the default one for an empty name. Stale models are retrained first."""
        learner = self._database.load_learner(learner_name or defaults.LEARNER)
        if learner.derived_version != DERIVED_VERSION:
            self.teach_lesson(learner.name, [])
            learner = self._database.load_learner(learner.name)
        return LearnerContext(learner, self.resources)

    def teach_lesson(
        self,
        learner_name: str,
        lesson: Sequence[Episode],
        report_progress: ProgressCallback = ignore_progress,
        overrides: LearnerSettings | None = None,
    ) -> IngestionResult:
        """Train on a lesson's new and changed episodes, and store them with the models in one transaction.

        Args:
            learner_name: The learner, which is created if need be.
            lesson: Episodes whose files are inline or uploaded.
            report_progress: Raises to cancel, which changes nothing.
            overrides: Settings to change. Any change retrains from scratch.

        Raises:
            BadInputError: An episode is invalid, or there are more than `MAX_EPISODES`.
        """
        if len(lesson) > MAX_EPISODES:
            raise BadInputError(
                f"The lesson has {len(lesson):,} episodes, over the limit of {MAX_EPISODES:,}."
            )
        with self._database.lock_learner(learner_name):
            previous = self._database.load_learner(learner_name)
            settings = previous.settings.override(overrides or LearnerSettings())
            perception = self.resources.create_perception(settings)
            episodes, warnings = _prepare_episodes(lesson, perception, report_progress)
            stored = self._database.load_episodes(learner_name, episodes)
            changed = {
                episode_id: episode
                for episode_id, episode in episodes.items()
                if episode_id not in stored or not has_same_content(stored[episode_id], episode)
            }
            added_count = len(changed.keys() - stored.keys())
            updated_count = len(changed) - added_count
            is_stale = settings != previous.settings or previous.derived_version != DERIVED_VERSION
            if changed or is_stale:
                backend = TrainingBackend.from_perception(perception)
                learner = None
                if not is_stale and not updated_count and can_train_incrementally(previous, added_count):
                    learner = train_incrementally(previous, changed, backend, report_progress)
                if learner is None:
                    all_episodes = self._database.load_episodes(learner_name) | changed
                    learner = train_from_scratch(previous, all_episodes, backend, report_progress)
                warnings += [
                    f"{episode.origin}: {warning}"
                    for episode_id, episode in changed.items()
                    for warning in learner.registry.annotations[episode_id].warnings
                ]
                report_progress("Storing", 0)
                self._commit(learner, changed)
            self.resources.blobs.delete_expired_uploads()
        return IngestionResult(
            added_count=added_count,
            updated_count=updated_count,
            total_count=previous.episode_count + added_count,
            warnings=warnings,
            episode_ids=list(episodes),
        )

    def repair_media(self, learner_name: str, episode_ids: Sequence[str]) -> None:
        """Replace the corrupt files of stored episodes with the copies that were uploaded again."""
        with self._database.lock_media():
            episodes = self._database.load_episodes(learner_name, episode_ids)
            self.resources.blobs.commit_uploads(collect_file_digests(episodes.values()))

    def _commit(self, learner: LearnerState, changed: Mapping[str, Episode]) -> None:
        with self._database.lock_media():
            self.resources.blobs.commit_uploads(collect_file_digests(changed.values()))
            self._database.commit_learner(learner, changed)
        if needs_background_retraining(learner):
            self._scheduler.schedule(learner.name)

    def _retrain_in_background(self, learner_name: str, report_progress: ProgressCallback) -> None:
        """Train from scratch without the write lock, then add the episodes that arrived meanwhile."""
        initial = self._database.load_learner(learner_name)
        initial_episodes = self._database.load_episodes(learner_name)
        if not needs_background_retraining(initial):
            return
        backend = TrainingBackend.from_perception(self.resources.create_perception(initial.settings))
        retrained = train_from_scratch(initial, initial_episodes, backend, report_progress)
        with self._database.lock_learner(learner_name):
            current = self._database.load_learner(learner_name)
            episodes = self._database.load_episodes(learner_name)
            added = {
                episode_id: episode
                for episode_id, episode in episodes.items()
                if episode_id not in initial_episodes
            }
            # Any other concurrent change is a user's edit or a new id, and must not be overwritten.
            has_only_additions = (
                current.registry.entries == initial.registry.entries
                and initial_episodes.keys() <= episodes.keys()
                and current.registry.incremental_count == initial.registry.incremental_count + len(added)
            )
            if not has_only_additions:
                self._scheduler.schedule(learner_name)
            elif not added:
                self._database.commit_learner(retrained, {})
            elif updated := train_incrementally(
                replace(retrained, revision=current.revision), added, backend, report_progress
            ):
                self._database.commit_learner(updated, {})


def can_train_incrementally(learner: LearnerState, added_count: int) -> bool:
    """Return whether `added_count` new episodes are few enough to add to the models of `learner`."""
    return (
        added_count <= CONFIG.max_incremental_batch
        and added_count * CONFIG.min_episodes_per_added <= learner.episode_count
        and learner.registry.incremental_count < CONFIG.forced_retraining_fraction * learner.episode_count
    )


def needs_background_retraining(learner: LearnerState) -> bool:
    """Return whether too many episodes of `learner` were added incrementally."""
    return learner.registry.incremental_count > CONFIG.background_retraining_fraction * learner.episode_count


def _prepare_episodes(
    lesson: Sequence[Episode], perception: PerceptionClient, report_progress: ProgressCallback
) -> tuple[dict[str, Episode], list[str]]:
    """Validate the lesson, upload its inline files and split its sessions. Returns episodes and warnings."""
    episodes, warnings = [], []
    for number, submitted in enumerate(lesson, 1):
        origin = submitted.origin or f"episode {number}"
        with error_context(origin):
            validate_episode(submitted)
            episode = perception.blobs.add_inline_files(submitted)
            episode.origin = origin
            result = split_session(episode, perception, report_progress)
        episodes += result.episodes
        warnings += [f"{origin}: {warning}" for warning in result.warnings]
    episodes_by_id: dict[str, Episode] = {}
    for episode_id, episode in assign_episode_ids(episodes):
        earlier = episodes_by_id.get(episode_id)
        if earlier is not None and not has_same_content(earlier, episode):
            warnings.append(f"{episode.origin}: it has the media of {earlier.origin}, and replaces it")
        episodes_by_id[episode_id] = episode
    return episodes_by_id, warnings
