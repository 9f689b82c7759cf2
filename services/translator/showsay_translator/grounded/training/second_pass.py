"""Trains the role classifier on what the alignment found."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from showsay.domain.meaning import Reading, is_discovered_key
from showsay_translator.grounded.classifier.optimization import train_role_classifier
from showsay_translator.grounded.classifier.output_layout import build_output_layout
from showsay_translator.grounded.model import GroundedModel
from showsay_translator.grounded.training.corpus_alignment import CorpusAlignment
from showsay_translator.grounded.training.utterance import Utterance


def add_classifier(
    model: GroundedModel,
    utterances: Sequence[Utterance],
    alignment: CorpusAlignment,
    seed: int,
    on_progress: Callable[[float], None],
) -> GroundedModel:
    """Return `model` with a classifier trained on its `utterances`, which `alignment` aligns."""
    vocabulary = model.vocabulary
    labels = [
        _build_classifier_label(alignment, index, utterance) for index, utterance in enumerate(utterances)
    ]
    entries = [vocabulary.entry_labels[entry] for entry in model.trained_entries]
    layout = build_output_layout(labels, entries, vocabulary.family_by_role)
    variants = [utterance.features.variants for utterance in utterances]
    return replace(
        model,
        classifier=train_role_classifier(variants, labels, layout, seed, on_progress),
        classifier_words=frozenset(np.flatnonzero(model.token_counts).tolist()),
    )


def _build_classifier_label(alignment: CorpusAlignment, index: int, utterance: Utterance) -> Reading:
    """Return what the alignment heard in an utterance or, where there is one, its label.

    On spontaneous speech the alignment overrides many true labels, and the classifier tolerates false ones.
    """
    vocabulary, tokens = alignment.vocabulary, alignment.utterances[index].tokens
    meaning = dict(vocabulary.build_meaning(token.entry for token in tokens))
    perceived = utterance.best_reading
    if len(utterance.readings) == 1:
        meaning |= {
            role: concept for role, concept in perceived.meaning.items() if not is_discovered_key(concept)
        }
    unheard_roles = {*perceived.open_roles, *perceived.meaning} if tokens else set(vocabulary.roles)
    return Reading(meaning, 1, frozenset(unheard_roles - meaning.keys()))
