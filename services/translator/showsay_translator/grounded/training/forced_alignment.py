"""Aligns a training utterance with its readings, strictly or with penalized deviations from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from showsay.arrays import Floats, Ints
from showsay.domain.meaning import Reading, is_discovered_key
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import SPAN_LENGTHS, Token
from showsay_translator.grounded.acoustic.token_fit import FitModel
from showsay_translator.grounded.decoding.beam_search import Lattice, backtrace_tokens, search_lattice
from showsay_translator.grounded.decoding.lattice_model import LatticeModel
from showsay_translator.grounded.vocabulary import UNKNOWN_CONCEPT, ReadingConstraints, Vocabulary


@dataclass(frozen=True)
class AlignmentConfig:
    """Tuned on GRID, and on simulated lessons in which one utterance in ten belonged to another episode.

    The odds are on the scale of the acoustic scores, which overstate the evidence.
    """

    beam_width: int = 8
    substitution_odds: float = float(np.exp(-10))
    wrong_episode_odds: float = float(np.exp(-15))
    # A newly discovered concept may well be one that already has a word.
    wordless_substitution_odds: float = 0.05
    min_substitution_fit: float = 0.75
    min_tokens_to_override_label: int = 3


CONFIG = AlignmentConfig()


@dataclass(frozen=True)
class UtteranceAlignment:
    tokens: list[Token]
    reading: Reading | None
    """The reading that best matches the tokens, or None if they describe another episode."""
    competitor_scores: list[Floats] = field(default_factory=list, compare=False)
    """For each token, the (W,) best score of each word at its position; -inf for other families."""


def align_lattice(
    lattice: Lattice, constraints: ReadingConstraints, readings: Sequence[Reading]
) -> UtteranceAlignment:
    """Find the best path that the constraints allow. It has no tokens if they allow none.

    Args:
        lattice: The utterance's scores.
        constraints: One row for each of `readings`, and optionally a last one for another episode.
        readings: The utterance's possible meanings.
    """
    hypotheses = search_lattice(lattice, constraints, CONFIG.beam_width)
    if not hypotheses:
        return UtteranceAlignment([], None)
    rows = list(hypotheses[0].rows)
    entry_odds = constraints.entry_odds[:, lattice.entries[rows]].prod(axis=1)
    omission_odds = np.delete(constraints.omission_odds, lattice.roles[rows], axis=1).prod(axis=1)
    best_index = int((constraints.probabilities * entry_odds * omission_odds).argmax())
    reading = readings[best_index] if best_index < len(readings) else None
    return UtteranceAlignment(backtrace_tokens(lattice, hypotheses[0]), reading)


def align_with_substitutions(
    lattice_model: LatticeModel,
    fit_model: FitModel,
    utterance: ProjectedUtterance,
    readings: Sequence[Reading],
    held_out_tokens: Sequence[Token] = (),
    trusted_role: str | None = None,
) -> UtteranceAlignment:
    """Align an utterance, allowing at a cost other words than its readings', or unknown ones.

    Args:
        lattice_model: Scores the utterance.
        fit_model: Rejects substitutions that fit poorly.
        utterance: The utterance to align.
        readings: Its possible meanings.
        held_out_tokens: Its previous alignment, which is subtracted from the templates.
        trusted_role: One in which no other concept's word may be substituted.
    """
    vocabulary = lattice_model.vocabulary
    all_words = np.arange(len(vocabulary.words))
    token_counts = lattice_model.select_templates(all_words, utterance, held_out_tokens).token_counts
    strict = vocabulary.build_constraints(readings)
    relaxed = _relax_constraints(strict, vocabulary, readings, token_counts)
    if trusted_role in vocabulary.roles:
        is_trusted = vocabulary.entry_roles == vocabulary.roles.index(trusted_role)
        is_excluded = (
            is_trusted & ~strict.entry_odds.any(axis=0) & (vocabulary.entry_concepts != UNKNOWN_CONCEPT)
        )
        relaxed = replace(relaxed, entry_odds=np.where(is_excluded, 0, relaxed.entry_odds))
    entries = np.flatnonzero(relaxed.entry_odds.any(axis=0) | (token_counts[vocabulary.entry_words] > 0))
    lattice = lattice_model.build_lattice(utterance, entries, held_out_tokens)
    alignment = align_lattice(lattice, relaxed, readings)

    # A new word often resembles a known one, so only a good fit may override the readings.
    matches = lattice_model.match_tokens(utterance, alignment.tokens, held_out_tokens)
    is_named = ((strict.entry_odds > 0) & strict.is_required[:, vocabulary.entry_roles]).any(axis=0)
    is_expected = is_named | (vocabulary.entry_concepts == UNKNOWN_CONCEPT)
    rejected_entries = [
        token.entry
        for token, fit in zip(alignment.tokens, fit_model.compute_token_fits(matches), strict=True)
        if fit < CONFIG.min_substitution_fit and not is_expected[token.entry]
    ]
    if rejected_entries:
        is_forbidden = (
            np.isin(vocabulary.entry_roles, vocabulary.entry_roles[rejected_entries]) & ~is_expected
        )
        restricted = replace(relaxed, entry_odds=np.where(is_forbidden, 0, relaxed.entry_odds))
        alignment = align_lattice(lattice, restricted, readings)
    competitor_scores = [_score_competitors(vocabulary, lattice, token) for token in alignment.tokens]
    return replace(alignment, competitor_scores=competitor_scores)


def _relax_constraints(
    strict: ReadingConstraints, vocabulary: Vocabulary, readings: Sequence[Reading], token_counts: Floats
) -> ReadingConstraints:
    """Allow substitutions and omissions at a cost, and append a row for an utterance of another episode."""
    roles = vocabulary.entry_roles
    has_template = token_counts[vocabulary.entry_words] > 0
    is_substitute = has_template | (vocabulary.entry_concepts == UNKNOWN_CONCEPT)
    substitution_odds = np.array(
        [
            [_get_substitution_odds(vocabulary, token_counts, reading, role) for role in vocabulary.roles]
            for reading in readings
        ]
    )
    entry_odds = np.maximum(
        np.where(has_template | strict.is_required[:, roles], strict.entry_odds, 0),
        np.where(is_substitute, substitution_odds[:, roles], 0),
    )
    omission_odds = np.maximum(strict.omission_odds, np.minimum(substitution_odds, CONFIG.substitution_odds))
    has_trusted_label = (strict.is_required & (substitution_odds == 0))[strict.probabilities.argmax()].any()
    return ReadingConstraints(
        probabilities=np.append(strict.probabilities, 0 if has_trusted_label else CONFIG.wrong_episode_odds),
        entry_odds=np.vstack([entry_odds, np.where(has_template & ~has_trusted_label, 1.0, 0.0)]),
        omission_odds=np.vstack([omission_odds, np.ones(len(vocabulary.roles))]),
        is_fillable=np.vstack([strict.is_fillable, np.ones(len(vocabulary.roles), bool)]),
    )


def _get_substitution_odds(
    vocabulary: Vocabulary, token_counts: Floats, reading: Reading, role: str
) -> float:
    concept = reading.meaning.get(role)
    if concept is None:
        return 0.0
    token_count = token_counts[vocabulary.find_words(role, concept)].sum()
    if is_discovered_key(concept):
        return CONFIG.substitution_odds if token_count > 0 else CONFIG.wordless_substitution_odds
    return CONFIG.substitution_odds if token_count >= CONFIG.min_tokens_to_override_label else 0.0


def _score_competitors(vocabulary: Vocabulary, lattice: Lattice, token: Token) -> Floats:
    """Return each word's best score among the spans whose IoU with `token` is at least one half."""
    starts: Ints = np.arange(lattice.frame_count)[:, None]
    intersections = np.minimum(starts + SPAN_LENGTHS, token.stop) - np.maximum(starts, token.start)
    overlaps_token = 2 * intersections >= SPAN_LENGTHS + token.length - intersections
    rows = np.flatnonzero(lattice.roles == vocabulary.entry_roles[token.entry])
    words = vocabulary.entry_words[lattice.entries[rows]]
    scores = np.full(len(vocabulary.words), -np.inf)
    scores[words] = lattice.span_scores[rows][:, overlaps_token].max(axis=1)
    return scores
