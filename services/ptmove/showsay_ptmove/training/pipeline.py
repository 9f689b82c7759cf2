"""The training schedule: the order of the steps that turn episodes into a `LearnerState`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from showsay.domain.meaning import Reading, get_concept_kind, is_discovered_key
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.domain.concept_registry import ConceptRegistry, EpisodeAnnotation
from showsay_ptmove.domain.label_normalization import LabelNormalizer
from showsay_ptmove.domain.learner_state import SPEECH_MODEL, LearnerState
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.training.label_reconciliation import reconcile_labels
from showsay_ptmove.training.label_withholding import collect_label_evidence, withhold_labels
from showsay_ptmove.training.protocols import TrainingBackend
from showsay_ptmove.training.state import TrainingState
from showsay_ptmove.training.steps import TrainingRun
from showsay_ptmove.training.summary import (
    add_label_warnings,
    annotate_episode,
    collect_concept_keys,
    summarize_concepts,
)


def train_from_scratch(
    previous: LearnerState,
    episodes: Mapping[str, Episode],
    backend: TrainingBackend,
    report_progress: ProgressCallback,
) -> LearnerState:
    """Train new models, and return the learner's state with them. Nothing is stored.

    Args:
        previous: The learner's current state, whose concept ids and names are preserved.
        episodes: All of its episodes, by id.
        backend: The workers and the settings to train with.
        report_progress: Raises to cancel the training.
    """
    run = TrainingRun(backend, report_progress, previous.revision)
    # The names that labels gave are derived again, so that correcting a label undoes all that it did.
    registry = previous.registry.remove_label_aliases()
    normalizer = LabelNormalizer(replace(previous, registry=registry), use_model_keys=False)
    labeled = run.recognize_motions(run.extract_features(episodes, normalizer))
    state = _train_perception(run, labeled.with_episodes(withhold_labels(labeled.episodes)))
    if any(record.unlabeled_roles for record in state.episodes):
        state = _discover_concepts(run, state)
    elif state.episodes:
        state = run.train_speech(state).state
    annotations = _annotate_episodes(run, state)
    evidence = collect_label_evidence(labeled, state, annotations, run.list_aligned_utterances(state))
    reconciliation = reconcile_labels(evidence, previous.registry)
    if reconciliation.needs_retraining:
        speech = run.train_speech(_train_perception(run, state.with_given_labels(reconciliation.labels)))
        state = _apply_labels(run, speech.state, speech.labels)
        annotations = _annotate_episodes(run, state)
    annotations = add_label_warnings(annotations, reconciliation.outvoted_roles)
    keys = collect_concept_keys(state, annotations)
    registry = registry.apply_full_training(annotations, keys, reconciliation.labels_by_key)
    return LearnerState(
        name=previous.name,
        settings=backend.settings,
        episode_count=len(episodes),
        concepts=summarize_concepts(registry, state),
        models=state.models,
        registry=registry,
        revision=previous.revision,
    )


def train_incrementally(
    previous: LearnerState,
    episodes: Mapping[str, Episode],
    backend: TrainingBackend,
    report_progress: ProgressCallback,
) -> LearnerState | None:
    """Update the existing models, in a time that does not grow with the learner. Nothing is stored.

    Args:
        previous: The learner's current state.
        episodes: The new episodes, by id; at least one.
        backend: The workers and the settings to train with.
        report_progress: Raises to cancel the training.

    Returns:
        The learner's new state, or None if these episodes require training from scratch.
    """
    run = TrainingRun(backend, report_progress, previous.revision, previous.models)
    state = run.extract_features(episodes, LabelNormalizer(previous, use_model_keys=True))
    if _may_name_discovered_concept(state, previous.registry):
        return None
    if state.has_speech and SPEECH_MODEL not in previous.models:
        return None
    state = run.classify_objects(state)
    state = run.recognize_motions(state)
    state = run.cluster_unlabeled(state)
    speech = run.train_speech(state)
    if not speech.labels:
        return None
    state = speech.state.with_labels(speech.labels)
    state = run.train_appearance(state)
    state = run.train_motions(state)
    state = run.classify_objects(state)
    state = run.recognize_motions(state)
    annotations = _annotate_episodes(run, state)
    registry = previous.registry.apply_incremental_training(
        annotations, collect_concept_keys(state, annotations)
    )
    return replace(
        previous,
        episode_count=previous.episode_count + len(episodes),
        concepts=summarize_concepts(registry, state, previous.concepts),
        models=state.models,
        registry=registry,
        lazy_models={},
    )


def _train_perception(run: TrainingRun, state: TrainingState) -> TrainingState:
    """Train the appearance and motion models on the current labels.

    The trajector's label goes to the track that moved, and the landmark's is then assigned by appearance.
    A second pass assigns it by the trained motion, for objects that only ever occur as landmarks.
    """
    state = run.reset_perception_models(state)
    state = run.recognize_motions(state)
    state = run.train_appearance(state)
    state = run.train_motions(state)
    if state.motions:
        state = run.recognize_motions(state)
        state = run.train_appearance(state)
    return state


def _discover_concepts(run: TrainingRun, state: TrainingState) -> TrainingState:
    """Perception proposes concepts, words merge and split them, and both together verify the result."""
    speech = run.train_speech(run.cluster_unlabeled(state), propose_splits=True)
    state = _apply_labels(run, speech.state, speech.labels)
    state = _apply_labels(run, state, run.merge_synonyms(state))
    if state.has_speech:
        separated = run.separate_motions(state)
        if _list_labels(separated) != _list_labels(state):
            separated = _train_perception(run, separated)
        speech = run.train_speech(separated)
        state = _apply_labels(run, speech.state, speech.labels)
    return state


def _apply_labels(run: TrainingRun, state: TrainingState, labels: Sequence[Reading]) -> TrainingState:
    """Retrain perception on `labels`, unless they equal the current ones."""
    if _list_labels(state) == list(labels):
        return state
    return _train_perception(run, state.with_labels(labels))


def _list_labels(state: TrainingState) -> list[Reading]:
    return [record.labels for record in state.episodes]


def _may_name_discovered_concept(state: TrainingState, registry: ConceptRegistry) -> bool:
    """Return whether a label of a kind that has discovered keys is new, or can be checked against a scene."""
    discovered_kinds = {kind for kind, key in registry.entries_by_key if is_discovered_key(key)}
    return any(
        concept[0] in discovered_kinds and (record.scene.tracks or concept not in registry.entries_by_key)
        for record in state.episodes
        for concept in (
            (get_concept_kind(role), label) for role, label in record.given_labels.meaning.items()
        )
    )


def _annotate_episodes(run: TrainingRun, state: TrainingState) -> dict[str, EpisodeAnnotation]:
    pairs = zip(state.episodes, run.ground_episodes(state.episodes), strict=True)
    return {record.id: annotate_episode(record, grounding) for record, grounding in pairs}
