"""Selects the labels that discovery must not see, so that it finds the same concepts with them as without."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from showsay.domain.meaning import LANDMARK, MOTION, OBJECT, SCENE_ROLES, Reading, get_concept_kind
from showsay_ptmove.domain.concept_registry import EpisodeAnnotation
from showsay_ptmove.domain.scene_queries import has_embeddings
from showsay_ptmove.domain.speech import AlignedUtterance
from showsay_ptmove.training.label_reconciliation import ABSENT, LabelEvidence
from showsay_ptmove.training.state import OBJECT_ROLES, EpisodeRecord, TrainingState


def withhold_labels(records: Sequence[EpisodeRecord]) -> list[EpisodeRecord]:
    """Return `records`, which have their events, without the labels of any kind that has to be discovered."""
    # An empty landmark cell is usual in a fully labeled lesson.
    kinds = {get_concept_kind(role) for record in records for role in record.unlabeled_roles - {LANDMARK}}
    if not kinds:
        return list(records)
    return [_open_roles(record, _select_withheld_roles(record, kinds)) for record in records]


def collect_label_evidence(
    labeled: TrainingState,
    discovered: TrainingState,
    annotations: Mapping[str, EpisodeAnnotation],
    utterances: Mapping[str, AlignedUtterance],
) -> list[LabelEvidence]:
    """Pair each episode's withheld labels with what was inferred without them.

    Args:
        labeled: The state before `withhold_labels`.
        discovered: The state after discovery.
        annotations: Those of `discovered`, by episode id.
        utterances: Its aligned speech, by episode id.
    """
    solo_motions = {motion.key for motion in discovered.motions if not motion.has_landmark}
    has_spoken_landmarks = any(
        word.role == LANDMARK for utterance in utterances.values() for word in utterance.words
    )
    evidence = []
    for original, stripped, record in zip(
        labeled.episodes, withhold_labels(labeled.episodes), discovered.episodes, strict=True
    ):
        given, utterance = original.given_labels, utterances.get(record.id)
        withheld_roles = sorted(stripped.given_labels.open_roles - given.open_roles)
        inferred = dict(annotations[record.id].meaning)
        if inferred.get(MOTION) in solo_motions:
            inferred.setdefault(LANDMARK, ABSENT)
        heard = {word.role: word.concept_key for word in utterance.words} if utterance else {}
        if heard and has_spoken_landmarks:
            heard.setdefault(LANDMARK, ABSENT)
        evidence.append(
            LabelEvidence(
                episode_id=record.id,
                withheld={role: given.meaning.get(role, ABSENT) for role in withheld_roles},
                pseudo_labels=record.labels,
                inferred=inferred,
                heard=heard if record.has_speech else None,
                has_outlier_word=bool(utterance and utterance.has_outlier),
            )
        )
    return evidence


def _select_withheld_roles(record: EpisodeRecord, discovered_kinds: set[str]) -> set[str]:
    meaning = record.given_labels.meaning
    if not record.events:
        # An image with no speech has only its label to teach with.
        is_kept = record.scene.tracks and not (record.has_speech and OBJECT in discovered_kinds)
        roles = {*SCENE_ROLES, OBJECT} & meaning.keys()
        return roles - {OBJECT} if is_kept else roles
    roles = {MOTION} & discovered_kinds
    if OBJECT in discovered_kinds or not has_embeddings(record.scene):
        roles |= OBJECT_ROLES.intersection(SCENE_ROLES)
    return roles


def _open_roles(record: EpisodeRecord, roles: set[str]) -> EpisodeRecord:
    given = record.given_labels
    meaning = {role: label for role, label in given.meaning.items() if role not in roles}
    labels = Reading(meaning, 1, given.open_roles | roles)
    return replace(record, given_labels=labels, labels=labels)
