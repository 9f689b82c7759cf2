"""A user's edits to a learner: renaming, relabeling, merging and forgetting."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from unicodedata import category

from showsay.config.limits import MAX_NAME_LENGTH
from showsay.domain.meaning import NO_LANDMARK, OBJECT, Meaning
from showsay.errors import BadInputError
from showsay.formats.episode_validation import validate_episode
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.context import Resources
from showsay_ptmove.domain.concept_registry import ConceptEntry, ConceptRegistry
from showsay_ptmove.domain.episode_identity import collect_file_digests
from showsay_ptmove.domain.learner_state import Concept, LearnerState
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.review.episode_queries import EpisodeSummary, summarize_episodes
from showsay_ptmove.review.undo import record_undo
from showsay_ptmove.storage.database import Database
from showsay_ptmove.training.pipeline import train_from_scratch
from showsay_ptmove.training.protocols import TrainingBackend

_MIN_ID_PREFIX_LENGTH = 8

type Episodes = Mapping[str, Episode]  # by id


@dataclass(frozen=True)
class Edit:
    """A change that takes effect through retraining."""

    registry: ConceptRegistry
    changed: Episodes = field(default_factory=dict)
    removed: Episodes = field(default_factory=dict)


type EditBuilder = Callable[[LearnerState, Episodes], Edit]


@dataclass(frozen=True)
class ForgetResult:
    """The episodes that were removed, or that a dry run would remove."""

    removed: list[EpisodeSummary]
    remaining_count: int


def rename_concept(database: Database, learner_name: str, *, label: str, kind: str, new_name: str) -> Concept:
    """Rename a concept, and return it. Its id stays, and nothing is retrained.

    Args:
        database: The store.
        learner_name: The concept's learner.
        label: Its id or name.
        kind: Its kind, or empty if `label` is unambiguous.
        new_name: Surrounding whitespace is ignored.

    Raises:
        BadInputError: `label` is unknown or ambiguous, or `new_name` is invalid or taken.
    """
    name = new_name.strip()
    has_control_character = any(category(character) == "Cc" for character in name)
    if name in {"", NO_LANDMARK} or len(name) > MAX_NAME_LENGTH or has_control_character:
        raise BadInputError(
            f"The name {name!r:.80} is invalid. A name needs 1 to {MAX_NAME_LENGTH} characters, has no"
            ' control characters, and cannot be "-".'
        )
    with database.lock_learner(learner_name):
        learner = database.load_learner(learner_name)
        entry = _require_entry(learner, label, kind)
        owner = learner.registry.find_entry(entry.kind, name)
        if owner and owner != entry:
            raise BadInputError(
                f'"{name}" is, or once was, a name of the {owner.kind} {owner.id}. Choose another.'
            )
        concepts = {(concept.kind, concept.id): concept for concept in learner.concepts}
        renamed = replace(concepts[entry.kind, entry.id], name=name)
        concepts[entry.kind, entry.id] = renamed
        registry = learner.registry.rename_concept(entry, name)
        database.commit_learner(replace(learner, concepts=list(concepts.values()), registry=registry), {})
    return renamed


def forget_episodes(
    resources: Resources,
    learner_name: str,
    build_edit: EditBuilder,
    report_progress: ProgressCallback,
    *,
    dry_run: bool,
) -> ForgetResult:
    """Permanently remove the episodes that `build_edit` selects, and retrain, unless it is a `dry_run`."""
    database = resources.database
    with database.lock_learner(learner_name):
        learner = database.load_learner(learner_name)
        episodes = database.load_episodes(learner_name)
        edit = build_edit(learner, episodes)
        if edit.removed and not dry_run:
            _commit_edit(resources, learner, episodes, edit, report_progress, soft_delete=False)
    return ForgetResult(summarize_episodes(learner, edit.removed), len(episodes) - len(edit.removed))


def apply_undoable_edit(
    resources: Resources, learner_name: str, build_edit: EditBuilder, report_progress: ProgressCallback
) -> str:
    """Apply the result of `build_edit` and retrain. Returns the token that undoes it."""
    database = resources.database
    with database.lock_learner(learner_name):
        learner = database.load_learner(learner_name)
        episodes = database.load_episodes(learner_name)
        edit = build_edit(learner, episodes)
        snapshot = database.create_snapshot(learner_name)
        _commit_edit(resources, learner, episodes, edit, report_progress, soft_delete=True)
        return record_undo(resources, learner_name, snapshot)


def build_removal(learner: LearnerState, episodes: Episodes, *, targets: Iterable[str], kind: str) -> Edit:
    """Return the edit that removes `targets`: concepts with all their episodes, or episodes by id prefix.

    Raises:
        BadInputError: A target matches nothing, or is ambiguous.
    """
    entries = []
    removed_ids: set[str] = set()
    for target in targets:
        if entry := _find_entry(learner, target, kind):
            entries.append(entry)
            removed_ids.update(learner.registry.find_roles_by_episode(entry))
            continue
        matching_ids = [episode_id for episode_id in episodes if episode_id.startswith(target.lower())]
        if len(target) < _MIN_ID_PREFIX_LENGTH or len(matching_ids) != 1:
            raise BadInputError(
                f'"{target}" matches no concept, and no unique episode id. See inspect --episodes.'
            )
        removed_ids.update(matching_ids)
    removed = {episode_id: episode for episode_id, episode in episodes.items() if episode_id in removed_ids}
    return Edit(learner.registry.remove_concepts(entries), removed=removed)


def build_relabeling(learner: LearnerState, episodes: Episodes, *, episode_id: str, labels: Meaning) -> Edit:
    """Return the edit that replaces an episode's labels. Invalid `labels` raise `BadInputError`."""
    if episode_id not in episodes:
        raise BadInputError(f"There is no such episode: {episode_id[:12]!r}. It may have been forgotten.")
    unlabeled = deepcopy(episodes[episode_id])
    unlabeled.ClearField("labels")
    unlabeled.ClearField("object")
    episode = _add_labels(unlabeled, labels, learner.registry.remove_label_aliases())
    validate_episode(episode)
    return Edit(learner.registry, changed={episode_id: episode})


def build_merge(
    learner: LearnerState, episodes: Episodes, *, source_label: str, target_label: str, kind: str
) -> Edit:
    """Return the edit that merges one concept into another of its kind, or raise `BadInputError`."""
    source = _require_entry(learner, source_label, kind)
    target = _require_entry(learner, target_label, kind)
    if source == target or source.kind != target.kind:
        raise BadInputError(
            f"Cannot merge the {source.kind} {source.id} into the {target.kind} {target.id}. Give two"
            " different concepts of one kind."
        )
    registry = learner.registry.merge_concepts(source, target)
    changed = {}
    # Retraining would split discovered concepts again, unless their episodes are labeled.
    if source.is_discovered or target.is_discovered:
        for episode_id, roles in registry.find_roles_by_episode(target).items():
            changed[episode_id] = _add_labels(episodes[episode_id], dict.fromkeys(roles, target.id), registry)
    return Edit(registry, changed=changed)


def _commit_edit(
    resources: Resources,
    learner: LearnerState,
    episodes: Episodes,
    edit: Edit,
    report_progress: ProgressCallback,
    *,
    soft_delete: bool,
) -> None:
    perception = resources.create_perception(learner.settings)
    remaining = {
        episode_id: edit.changed.get(episode_id, episode)
        for episode_id, episode in episodes.items()
        if episode_id not in edit.removed
    }
    backend = TrainingBackend.from_perception(perception)
    retrained = train_from_scratch(
        replace(learner, registry=edit.registry), remaining, backend, report_progress
    )
    report_progress("Storing", 0)
    with resources.database.lock_media():
        resources.database.commit_learner(retrained, edit.changed, edit.removed)
        if removed_digests := collect_file_digests(edit.removed.values()):
            unreferenced_digests = removed_digests - resources.database.list_referenced_digests()
            if soft_delete:
                resources.blobs.soft_delete_blobs(unreferenced_digests)
            else:
                resources.blobs.delete_blobs(unreferenced_digests)
    for episode in edit.removed.values():
        perception.evict_episode(episode)


def _add_labels(episode: Episode, meaning: Meaning, registry: ConceptRegistry) -> Episode:
    labels = registry.convert_names_to_labels(meaning, [track.name for track in episode.sight.tracks.tracks])
    labeled = deepcopy(episode)
    labeled.object = labels.pop(OBJECT, episode.object)
    labeled.labels.update(labels)
    return labeled


def _require_entry(learner: LearnerState, label: str, kind: str) -> ConceptEntry:
    entry = _find_entry(learner, label, kind)
    if entry is None:
        raise BadInputError(f'There is no concept "{label}". Run inspect to list them.')
    return entry


def _find_entry(learner: LearnerState, label: str, kind: str) -> ConceptEntry | None:
    """Return the concept of `label` that the models have. An empty `kind` searches every kind."""
    kinds = [kind] if kind else sorted({concept.kind for concept in learner.concepts})
    candidates = (learner.registry.find_entry(candidate_kind, label) for candidate_kind in kinds)
    matches = [entry for entry in candidates if entry and entry.key]
    if len(matches) > 1:
        kind_list = " and ".join(f"a {entry.kind}" for entry in matches)
        raise BadInputError(f'"{label}" is both {kind_list}. Give its kind.')
    return matches[0] if matches else None
