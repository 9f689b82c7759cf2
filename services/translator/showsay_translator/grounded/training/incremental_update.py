"""Adds a few utterances to a model. The projection, the role cues and the classifier are not retrained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from showsay.domain.meaning import MOTION
from showsay_translator.grounded.acoustic.coverage import AlignedSpeech
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.grammar import refit_counts
from showsay_translator.grounded.model import GroundedModel
from showsay_translator.grounded.phrase_inventory import Phrase
from showsay_translator.grounded.training.forced_alignment import UtteranceAlignment, align_with_substitutions
from showsay_translator.grounded.training.pipeline import TrainingResult
from showsay_translator.grounded.training.pseudo_labels import build_fallback_label, build_pseudo_label
from showsay_translator.grounded.training.utterance import Utterance
from showsay_translator.grounded.vocabulary import UNKNOWN_CONCEPT, Word


def can_update_model(model: GroundedModel, utterances: Sequence[Utterance]) -> bool:
    """Return False if `utterances` have a new role, or a motion that alignment alone cannot identify."""
    if model.has_shared_words and any(
        MOTION in utterance.best_reading.meaning.keys() - utterance.fixed_roles for utterance in utterances
    ):
        return False
    known_roles = {*model.vocabulary.roles, *model.unspoken_roles}
    return all(
        utterance.best_reading.meaning.keys() <= known_roles
        for utterance in utterances
        if utterance.is_trainable
    )


def update_model(
    model: GroundedModel, utterances: Sequence[Utterance], concept_prefix: str
) -> TrainingResult:
    """Align each utterance and add it to the model's statistics.

    An unknown word for something that seemed known starts a new concept. It may prove to be a synonym, but
    until then two similar concepts make the robot ask, which a false synonym would not.

    Args:
        model: Not modified.
        utterances: New utterances, for which `can_update_model` holds.
        concept_prefix: A new concept's key is this and a number.
    """
    concept_keys = (f"{concept_prefix}{number}" for number in count())
    pseudo_labels = []
    for utterance in utterances:
        if not utterance.is_trainable:
            pseudo_labels.append(build_fallback_label(utterance, utterance.best_reading))
            continue
        families = model.vocabulary.family_by_role
        roles = {role for reading in utterance.readings for role in reading.meaning}
        readings = utterance.remove_roles(roles - families.keys()).readings
        words = {
            Word(families[role], concept) for reading in readings for role, concept in reading.meaning.items()
        }
        model = _append_words(model, sorted(words.difference(model.vocabulary.words)))
        projected = utterance.project_features(model.projection)
        aligned = align_with_substitutions(
            model.lattice_model,
            model.fit_model,
            projected,
            readings,
            trusted_role=MOTION if model.has_shared_words else None,
        )
        model, aligned = _create_words_for_unknown_tokens(model, aligned, utterance.fixed_roles, concept_keys)
        pseudo_label = build_pseudo_label(
            utterance,
            utterance.best_reading,
            aligned,
            model.vocabulary,
            split_concepts={},
            has_spoken_landmarks=model.phrase_inventory.has_spoken_landmarks,
        )
        pseudo_labels.append(pseudo_label)
        model = _accumulate_utterance(model, utterance, projected, aligned)
    return TrainingResult(model, pseudo_labels)


def _create_words_for_unknown_tokens(
    model: GroundedModel,
    aligned: UtteranceAlignment,
    fixed_roles: frozenset[str],
    concept_keys: Iterator[str],
) -> tuple[GroundedModel, UtteranceAlignment]:
    meaning = dict(aligned.reading.meaning) if aligned.reading else {}
    tokens = []
    for token in aligned.tokens:
        role, concept = model.vocabulary.entry_labels[token.entry]
        if concept == UNKNOWN_CONCEPT:
            if role not in fixed_roles:
                meaning[role] = next(concept_keys)
            new_word = len(model.vocabulary.words)
            model = _append_words(model, [Word(model.vocabulary.family_by_role[role], meaning[role])])
            token = replace(token, entry=model.vocabulary.find_entry(role, new_word))
        tokens.append(token)
    reading = replace(aligned.reading, meaning=meaning) if aligned.reading else None
    return model, UtteranceAlignment(tokens, reading)


def _append_words(model: GroundedModel, words: Sequence[Word]) -> GroundedModel:
    vocabulary = model.vocabulary.append_words(words)
    templates = model.lattice_model.templates.pad_to_word_count(len(vocabulary.words))
    return replace(
        model,
        lattice_model=replace(model.lattice_model, vocabulary=vocabulary, templates=templates),
        fit_model=model.fit_model.pad_to_word_count(len(vocabulary.words)),
        rescoring_weights=np.pad(model.rescoring_weights, ((0, len(words)), (0, 0))),
    )


def _accumulate_utterance(
    model: GroundedModel, utterance: Utterance, projected: ProjectedUtterance, aligned: UtteranceAlignment
) -> GroundedModel:
    lattice_model, tokens, phrases = model.lattice_model, aligned.tokens, list(model.phrases)
    exemplars = model.exemplars
    if tokens:
        frame_words = model.vocabulary.label_frames(tokens, len(projected.frames))
        exemplars = exemplars.add_utterances({len(phrases): AlignedSpeech(utterance.features, frame_words)})
        fits = model.fit_model.compute_token_fits(lattice_model.match_tokens(projected, tokens))
        phrases.append(
            Phrase.from_alignment(
                utterance.audio_key, utterance.features, projected, tokens, fits, aligned.reading
            )
        )
    # A copy, since the old model may still be serving requests.
    templates = lattice_model.templates.select_rows(np.arange(len(model.vocabulary.words)))
    if aligned.reading:
        for token in tokens:
            templates.add_token(model.vocabulary.get_word(token.entry), projected.frames[token.span])
    grammar = refit_counts(lattice_model.grammar, model.vocabulary, [phrase.tokens for phrase in phrases])
    lattice_model = replace(lattice_model, templates=templates, grammar=grammar)
    return replace(model, lattice_model=lattice_model, phrases=phrases, exemplars=exemplars)
