"""From the final training state to episode annotations and concept summaries."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from showsay.domain.meaning import LANDMARK, MOTION, OBJECT, TRAJECTOR, get_concept_kind
from showsay_ptmove.domain.concept_registry import ConceptRef, ConceptRegistry, EpisodeAnnotation
from showsay_ptmove.domain.learner_state import Concept
from showsay_ptmove.domain.training_data import Grounding
from showsay_ptmove.training.state import EpisodeRecord, TrainingState


def annotate_episode(record: EpisodeRecord, grounding: Grounding) -> EpisodeAnnotation:
    """Return the most probable interpretation in the `grounding` of `record`, with concept keys."""
    best = grounding.interpretations[0]
    meaning = dict(sorted(best.reading.meaning.items()))
    track_ids: dict[str, int | None] = {TRAJECTOR: best.trajector_id, LANDMARK: best.landmark_id}
    if OBJECT in meaning and len(record.scene.tracks) == 1:
        track_ids = {OBJECT: record.scene.tracks[0].id}
    probability = sum(reading.probability for reading in grounding.readings if reading.meaning == meaning)
    return EpisodeAnnotation(
        meaning,
        track_ids={role: track_id for role, track_id in track_ids.items() if track_id and role in meaning},
        warnings=list(_generate_warnings(record, grounding)),
        probability=round(probability, 2),
    )


def add_label_warnings(
    annotations: Mapping[str, EpisodeAnnotation], outvoted_roles: Mapping[str, Sequence[str]]
) -> dict[str, EpisodeAnnotation]:
    """Return `annotations` with a warning for each of `outvoted_roles`. Both are by episode id."""
    updated = dict(annotations)
    for episode_id, roles in outvoted_roles.items():
        if roles:
            warning = f"its {' and '.join(roles)} label disagrees with similar episodes, and is not used"
            warnings = [*annotations[episode_id].warnings, warning]
            updated[episode_id] = replace(annotations[episode_id], warnings=warnings)
    return updated


def collect_concept_keys(
    state: TrainingState, annotations: Mapping[str, EpisodeAnnotation]
) -> list[ConceptRef]:
    """Return every key that the models of `state` may output, in order of first occurrence."""
    role_keys = [pair for annotation in annotations.values() for pair in annotation.meaning.items()]
    role_keys += [(word.role, word.concept_key) for word in state.words]
    role_keys += [(MOTION, motion.key) for motion in state.motions]
    return list(dict.fromkeys((get_concept_kind(role), key) for role, key in role_keys))


def summarize_concepts(
    registry: ConceptRegistry, state: TrainingState, previous: Sequence[Concept] = ()
) -> list[Concept]:
    """Return the concepts of `registry` that the models have, sorted by kind and id.

    Args:
        registry: Already updated with the run's annotations.
        state: The motions and words that the run trained.
        previous: The concepts before an incremental run, for the motions and words that it left unchanged.
    """
    episode_counts: Counter[ConceptRef] = Counter()
    roles: defaultdict[ConceptRef, set[str]] = defaultdict(set)
    for annotation in registry.annotations.values():
        episode_counts.update(
            {(get_concept_kind(role), concept_id) for role, concept_id in annotation.meaning.items()}
        )
        for role, concept_id in annotation.meaning.items():
            roles[get_concept_kind(role), concept_id].add(role)
    previous_by_id = {(concept.kind, concept.id): concept for concept in previous}
    concepts: dict[ConceptRef, Concept] = {}  # by key
    for key, entry in registry.entries_by_key.items():
        concepts[key] = replace(
            previous_by_id.get((entry.kind, entry.id), Concept(kind=entry.kind, id=entry.id)),
            name=entry.name,
            is_discovered=entry.is_discovered,
            roles=sorted(roles[entry.kind, entry.id]),
            episode_count=episode_counts[entry.kind, entry.id],
        )
    for motion in state.motions:
        concepts[MOTION, motion.key] = replace(
            concepts[MOTION, motion.key],
            has_landmark=motion.has_landmark,
            coordinate_system=motion.coordinate_system,
            mean_path_m=motion.mean_path_m,
        )
    agreements = {(MOTION, motion.key): motion.agreement for motion in state.motions}
    for word in state.words:
        key = get_concept_kind(word.role), word.concept_key
        concepts[key] = replace(
            concepts[key],
            word_count=word.word_count,
            token_count=word.token_count,
            word_confidence=word.confidence * agreements.get(key, 1),
        )
    # Discovered ids sort by length first, so that object-2 comes before object-10.
    return sorted(
        concepts.values(),
        key=lambda concept: (concept.kind, len(concept.id) if concept.is_discovered else 0, concept.id),
    )


def _generate_warnings(record: EpisodeRecord, grounding: Grounding) -> Iterator[str]:
    episode = record.episode
    has_own_audio = episode.HasField("audio") and episode.audio.file != episode.sight.recording.colour.video
    if has_own_audio and not record.has_speech:
        yield "no speech was heard"
    if record.scene.ambiguity:
        yield record.scene.ambiguity.removesuffix(".")
    elif episode.HasField("sight") and not record.scene.tracks:
        yield "no object was seen"
    elif record.may_show_motion:
        if not record.events:
            yield "nothing was seen to move"
        elif not grounding.events:
            yield "what moved does not fit its labels"
    if not episode.meaning and not any(reading.meaning for reading in grounding.readings):
        yield "it has no label, and shows nothing to learn from"
