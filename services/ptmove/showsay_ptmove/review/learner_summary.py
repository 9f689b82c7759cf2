"""Examples of a learner's concepts, and what to teach it next."""

from dataclasses import dataclass
from itertools import islice, permutations

from showsay.domain.meaning import LANDMARK, MOTION, OBJECT, TRAJECTOR, Meaning, get_concept_kind
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.learner_state import Concept, LearnerState
from showsay_ptmove.inference.speech_synthesis import extract_word_clips
from showsay_ptmove.review.config import CONFIG


@dataclass(frozen=True)
class ConceptMedia:
    """Examples of one concept."""

    thumbnails: list[bytes]  # JPEG
    word_clips: list[bytes]  # WAV


@dataclass(frozen=True)
class Suggestion:
    """The demonstration that would help most."""

    meaning: Meaning
    reason: str


def collect_concept_media(context: LearnerContext, concept: Concept) -> ConceptMedia:
    """Return thumbnails of `concept` from the newest episodes, and clips of its words."""
    occurrences = (
        (episode_id, track_id)
        for episode_id, annotation in reversed(list(context.learner.registry.annotations.items()))
        for role, track_id in annotation.track_ids.items()
        if (get_concept_kind(role), annotation.meaning[role]) == (concept.kind, concept.id)
    )
    track_ids = dict(islice(occurrences, CONFIG.thumbnails_per_concept))
    thumbnails = []
    for episode_id, episode in context.database.load_episodes(context.learner.name, track_ids).items():
        scene = context.perception.load_scene(episode.sight, persist=True)
        thumbnails += [
            track.picture for track in scene.tracks if track.id == track_ids[episode_id] and track.picture
        ]
    clip_count = max(CONFIG.min_clips_per_concept, concept.word_count)
    return ConceptMedia(thumbnails, extract_word_clips(context, concept, clip_count))


def suggest_demonstration(learner: LearnerState) -> Suggestion | None:
    """Return the least known concepts in their least taught combination, or None without concepts."""
    ranked = sorted(learner.concepts, key=lambda concept: (concept.word_confidence, concept.episode_count))
    concepts_by_role = _choose_motion_demonstration(learner, ranked)
    if concepts_by_role is None:
        concepts_by_role = {concept.roles[0]: concept for concept in reversed(ranked) if concept.roles}
    if not concepts_by_role:
        return None
    weakest = min(concepts_by_role.values(), key=ranked.index)
    word_status = (
        f"its word was heard in {weakest.token_count}" if weakest.token_count else "it has no word yet"
    )
    return Suggestion(
        {role: concept.name for role, concept in concepts_by_role.items()},
        f"{weakest.name} is known least: it has a role in {weakest.episode_count} of the episodes,"
        f" and {word_status}.",
    )


def _choose_motion_demonstration(learner: LearnerState, ranked: list[Concept]) -> dict[str, Concept] | None:
    """Fill the roles of the first motion in `ranked` for which there are enough objects."""
    objects = [concept for concept in ranked if concept.kind == OBJECT][: CONFIG.suggested_object_count]
    taught_meanings = [annotation.meaning for annotation in learner.registry.annotations.values()]

    def count_episodes(concepts_by_role: dict[str, Concept]) -> int:
        return taught_meanings.count({role: concept.id for role, concept in concepts_by_role.items()})

    for motion in ranked:
        roles = (TRAJECTOR, LANDMARK) if motion.has_landmark else (TRAJECTOR,)
        if motion.has_landmark is not None and len(objects) >= len(roles):
            candidates = [
                {MOTION: motion, **dict(zip(roles, arguments, strict=True))}
                for arguments in permutations(objects, len(roles))
            ]
            return min(candidates, key=count_episodes)
    return None
