"""Word templates, background and grammar, combined to score an utterance's lattice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats, Ints
from showsay_translator.grounded.acoustic.background_model import fit_background_centroids, score_background
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import Token, compute_gap_mask
from showsay_translator.grounded.acoustic.word_templates import (
    TemplateMatch,
    WordTemplates,
    fit_word_templates,
)
from showsay_translator.grounded.decoding.beam_search import Lattice
from showsay_translator.grounded.grammar import Grammar, fit_grammar
from showsay_translator.grounded.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class LatticeModel:
    """In each method, `held_out_tokens` are the utterance's own tokens, to leave out of the templates."""

    vocabulary: Vocabulary
    templates: WordTemplates
    background_centroids: Floats  # (K, d)
    grammar: Grammar

    def build_lattice(
        self, utterance: ProjectedUtterance, entries: Ints, held_out_tokens: Sequence[Token] = ()
    ) -> Lattice:
        """Score each of `entries` on every span of `utterance`."""
        roles, words = self.vocabulary.entries[entries].T
        unique_words, rows = np.unique(words, return_inverse=True)
        templates = self.select_templates(unique_words, utterance, held_out_tokens)
        word_scores = templates.score_spans(utterance, score_background(utterance, self.background_centroids))
        span_scores = word_scores[rows] + self.grammar.score_span_cues(utterance.frames, roles)
        return Lattice(entries, roles, span_scores, self.grammar.role_bigram)

    def select_templates(
        self, words: Ints, utterance: ProjectedUtterance, held_out_tokens: Sequence[Token]
    ) -> WordTemplates:
        """Return a copy of the templates, with one row for each of `words`."""
        templates = self.templates.select_rows(words)
        for token in held_out_tokens:
            for row in np.flatnonzero(words == self.vocabulary.entry_words[token.entry]).tolist():
                templates.add_token(row, utterance.frames[token.span], weight=-1)
        return templates

    def match_tokens(
        self, utterance: ProjectedUtterance, tokens: Sequence[Token], held_out_tokens: Sequence[Token] = ()
    ) -> list[TemplateMatch]:
        """Compare each of `tokens`, in the unaugmented `utterance`, with its word's template."""
        words = self.vocabulary.entry_words[[token.entry for token in tokens]]
        templates = self.select_templates(words, utterance, held_out_tokens)
        return [
            TemplateMatch(
                word=int(words[row]),
                cosine=templates.compute_cosine(row, utterance.variants[0, token.span]),
                token_count=float(templates.token_counts[row]),
            )
            for row, token in enumerate(tokens)
        ]


def fit_lattice_model(
    vocabulary: Vocabulary,
    utterances: Sequence[ProjectedUtterance],
    sentences: Sequence[Sequence[Token]],
    rng: np.random.Generator,
) -> LatticeModel:
    """Estimate every component from `utterances` and their aligned `sentences`. `rng` samples the gaps."""
    utterance_frames = [utterance.frames for utterance in utterances]
    gap_frames = [
        variant[compute_gap_mask(tokens, len(variant))]
        for utterance, tokens in zip(utterances, sentences, strict=True)
        for variant in utterance.variants
    ]
    return LatticeModel(
        vocabulary,
        fit_word_templates(vocabulary, utterance_frames, sentences),
        fit_background_centroids(np.concatenate(gap_frames), rng),
        fit_grammar(vocabulary, sentences, utterance_frames),
    )
