"""The labels that speech gives perception to train on. An open role is one that speech says nothing about."""

from collections.abc import Mapping

from showsay.domain.meaning import LANDMARK, Reading, is_discovered_key
from showsay_translator.grounded.training.forced_alignment import UtteranceAlignment
from showsay_translator.grounded.training.utterance import Utterance
from showsay_translator.grounded.vocabulary import Vocabulary


def build_fallback_label(utterance: Utterance, perceived: Reading) -> Reading:
    """Return the pseudo-label of an unaligned `utterance`: only the discovered concepts of `perceived`."""
    meaning = {role: concept for role, concept in perceived.meaning.items() if is_discovered_key(concept)}
    roles = {role for reading in utterance.readings for role in (*reading.meaning, *reading.open_roles)}
    return Reading(meaning, 1, frozenset(roles - meaning.keys()))


def build_pseudo_label(
    utterance: Utterance,
    perceived: Reading,
    alignment: UtteranceAlignment,
    vocabulary: Vocabulary,
    *,
    split_concepts: Mapping[int, str],
    has_spoken_landmarks: bool,
) -> Reading:
    """Return the pseudo-label of an aligned utterance.

    Args:
        utterance: The episode's utterance.
        perceived: Its most probable reading, unspoken roles included.
        alignment: Its alignment.
        vocabulary: The one that `alignment` refers to.
        split_concepts: By word, tentative concepts of their own for perception to test.
        has_spoken_landmarks: Whether the teacher names landmarks, so that naming none is informative.
    """
    spoken = vocabulary.build_meaning(token.entry for token in alignment.tokens)
    reading = alignment.reading
    if reading is None or all(
        reading.meaning.get(role, concept) != concept for role, concept in spoken.items()
    ):
        # The utterance describes another episode, or perception is wrong in every role, so all stay open.
        return Reading({}, 1, frozenset({*perceived.meaning, *perceived.open_roles, LANDMARK}))
    meaning = {}
    for token in alignment.tokens:
        role = vocabulary.get_role(token.entry)
        if role in utterance.fixed_roles:
            meaning[role] = spoken[role]
        else:
            meaning[role] = split_concepts.get(vocabulary.get_word(token.entry), spoken[role])
    for role, concept in perceived.meaning.items():
        if role not in vocabulary.family_by_role and role != LANDMARK:
            meaning[role] = concept
    open_roles = {*reading.meaning, *reading.open_roles} - {LANDMARK}
    if not has_spoken_landmarks:  # then only a motion's shape can tell whether it has one
        open_roles.add(LANDMARK)
    return Reading(meaning, 1, frozenset(open_roles - meaning.keys()))
