"""Concatenative synthesis: the translator selects clips of the teacher, and the speech worker joins them."""

from collections.abc import Sequence

from showsay.domain.meaning import Meaning, get_concept_kind
from showsay.errors import UnreachableError
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Speech
from showsay_ptmove.domain.learner_state import SPEECH_MODEL, Concept
from showsay_ptmove.domain.speech import Clip, Voice


def synthesize_speech(
    context: LearnerContext, meaning: Meaning, voice: Voice, *, with_audio: bool = True
) -> Speech | None:
    """Return an utterance of `meaning`, which holds names, or None if one of its concepts has no word."""
    registry = context.learner.registry
    model = context.learner.models.get(SPEECH_MODEL)
    if model is None:
        return None
    clips = context.workers.translator.select_clips(registry.convert_names_to_keys(meaning), model)
    if not clips:
        return None
    names = [registry.get_name(get_concept_kind(clip.role), clip.concept_key) for clip in clips if clip.role]
    return Speech(" ".join(names), _concatenate_clips(context, clips, voice) if with_audio else b"")


def list_spoken_roles(context: LearnerContext, meaning: Meaning) -> list[str]:
    """Return the roles of `meaning` in the teacher's word order, or none if it cannot be spoken."""
    keys = context.learner.registry.convert_names_to_keys(meaning)
    clips = context.workers.translator.select_clips(keys, context.learner.require_speech_model())
    return [clip.role for clip in clips if clip.role]


def extract_word_clips(context: LearnerContext, concept: Concept, max_count: int) -> list[bytes]:
    """Return up to `max_count` WAV files of the words for `concept`."""
    if not concept.word_count or not concept.roles:
        return []
    key = context.learner.registry.get_key(concept.kind, concept.id)
    model = context.learner.require_speech_model()
    clips = context.workers.translator.list_word_clips(concept.roles[0], key, max_count, model)
    return [_concatenate_clips(context, [clip], Voice.TEACHER) for clip in clips]


def _concatenate_clips(context: LearnerContext, clips: Sequence[Clip], voice: Voice) -> bytes:
    episodes = context.database.load_episodes(context.learner.name, {clip.episode_id for clip in clips})
    if any(clip.episode_id not in episodes for clip in clips):
        raise UnreachableError("An episode was forgotten while speech was synthesized from it. Try again.")
    samples = {
        episode_id: context.perception.decode_audio(episode.audio) for episode_id, episode in episodes.items()
    }
    return context.workers.speech.concatenate_clips(clips, samples, voice)
