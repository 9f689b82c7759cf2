"""Beam search for sentences: words in any order, each role at most once, with gaps between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from showsay.arrays import Bools, Floats, Ints
from showsay_translator.grounded.acoustic.spans import SPAN_LENGTHS, Token, view_span_windows
from showsay_translator.grounded.vocabulary import ReadingConstraints


@dataclass(frozen=True, eq=False)
class Lattice:
    """The log score of each of E entries on every span of an utterance. A gap scores 0."""

    entries: Ints  # (E,) indices into the vocabulary
    roles: Ints  # (E,)
    span_scores: Floats  # (E, T, MAX_SPAN_FRAMES)
    role_bigram: Floats  # (R + 1, R + 1); the last index is the sentence boundary

    @property
    def frame_count(self) -> int:
        return int(self.span_scores.shape[1])

    @property
    def role_count(self) -> int:
        return len(self.role_bigram) - 1


@dataclass(frozen=True)
class Hypothesis:
    rows: tuple[int, ...]  # of the lattice, in spoken order
    score: float


def sort_by_score(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Return `hypotheses` with the best first."""
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)


def search_lattice(lattice: Lattice, constraints: ReadingConstraints, beam_width: int) -> list[Hypothesis]:
    """Run a word-synchronous beam search.

    Each hypothesis holds its best score for every end time, so no timing is pruned. Hypotheses are ranked
    with an upper bound on the score of the rest of the sentence.

    Args:
        lattice: The utterance's scores.
        constraints: The prior over sentences.
        beam_width: The number of hypotheses retained for each sentence length.

    Returns:
        The complete hypotheses of at least one word, best first.
    """
    entry_odds = constraints.entry_odds[:, lattice.entries]
    min_words = max(int(constraints.is_required.sum(axis=1).min()), 1)
    max_words = min(int(constraints.is_fillable.sum(axis=1).max()), lattice.frame_count)
    completed: list[Hypothesis] = []
    rows: Ints = np.zeros((1, 0), int)
    last_roles: Ints = np.array([-1])
    scores: Floats = np.zeros((1, lattice.frame_count + 1), np.float32)  # (H, T + 1)
    is_filled: Bools = np.zeros((1, lattice.role_count), bool)  # (H, R)
    priors: Floats = constraints.probabilities[None]  # (H, N), 0 for an excluded reading
    for upper_bounds in _compute_upper_bounds(lattice, min_words, max_words):
        transition_scores = lattice.role_bigram[last_roles][:, lattice.roles]
        optimistic_scores = (scores[:, None, :-1] + upper_bounds).max(axis=2)
        priorities = optimistic_scores + transition_scores + _compute_log(priors @ entry_odds)
        priorities[is_filled[:, lattice.roles]] = -np.inf
        beam = np.argsort(-priorities, axis=None)[: min(beam_width, np.isfinite(priorities).sum())]
        if not len(beam):
            break
        parents, new_rows = np.unravel_index(beam, priorities.shape)
        rows = np.column_stack([rows[parents], new_rows])
        last_roles = lattice.roles[new_rows]
        stop_scores = _reindex_by_stop(scores[parents, :-1, None] + lattice.span_scores[new_rows]).max(axis=2)
        scores = np.maximum.accumulate(stop_scores, axis=1) + transition_scores[parents, new_rows, None]
        priors = priors[parents] * entry_odds[:, new_rows].T
        is_filled = is_filled[parents]
        is_filled[np.arange(len(last_roles)), last_roles] = True
        completion_odds = np.where(is_filled[:, None], 1, constraints.omission_odds).prod(axis=2)
        log_priors = _compute_log((priors * completion_odds).sum(axis=1))
        totals = scores[:, -1] + lattice.role_bigram[last_roles, -1] + log_priors
        is_complete = np.isfinite(totals)
        completed += [
            Hypothesis(tuple(path), total)
            for path, total in zip(rows[is_complete].tolist(), totals[is_complete].tolist(), strict=True)
        ]
    return sort_by_score(completed)


def backtrace_tokens(lattice: Lattice, hypothesis: Hypothesis) -> list[Token]:
    """Return the Viterbi alignment of the words of `hypothesis` in `lattice`."""
    scores = np.zeros(lattice.frame_count + 1, np.float32)
    tables = []
    for row in hypothesis.rows:
        tables.append(_reindex_by_stop(scores[:-1, None] + lattice.span_scores[row]))
        scores = np.maximum.accumulate(tables[-1].max(axis=1))
    tokens = []
    max_stop = lattice.frame_count
    for row, table in zip(reversed(hypothesis.rows), reversed(tables), strict=True):
        stop, length_index = np.unravel_index(table[: max_stop + 1].argmax(), table.shape)
        start = int(stop - SPAN_LENGTHS[length_index])
        tokens.append(Token(int(lattice.entries[row]), start, int(stop)))
        max_stop = start
    return tokens[::-1]


def _compute_upper_bounds(lattice: Lattice, min_words: int, max_words: int) -> list[Floats]:
    """For each word position, return the (E, T) best score to the sentence's end of an entry starting at t.

    Roles may repeat here, which makes it an upper bound.
    """
    end_scores = np.repeat(lattice.role_bigram[:-1, -1:], lattice.frame_count, axis=1)
    suffix_scores = end_scores  # (R, T), after a role whose last frame is t
    upper_bounds = []
    for position in reversed(range(max_words)):
        bounds = (lattice.span_scores + view_span_windows(suffix_scores, -np.inf)[lattice.roles]).max(axis=2)
        upper_bounds.append(bounds)
        next_word_scores = np.full_like(end_scores, -np.inf)
        for role in range(lattice.role_count):
            next_word_scores[role, :-1] = bounds[lattice.roles == role, 1:].max(axis=0, initial=-np.inf)
        next_word_scores = np.maximum.accumulate(next_word_scores[:, ::-1], axis=1)[:, ::-1]
        suffix_scores = (lattice.role_bigram[:-1, :-1, None] + next_word_scores).max(axis=1)
        if position >= min_words:
            suffix_scores = np.maximum(suffix_scores, end_scores)
    return upper_bounds[::-1]


def _reindex_by_stop(span_scores: Floats) -> Floats:
    """Convert a span table indexed by T start frames to one indexed by T + 1 stop frames."""
    *batch_shape, frame_count, _ = span_scores.shape
    sentinel = np.full((*batch_shape, 1), -np.inf, span_scores.dtype)
    flattened = np.concatenate([span_scores.reshape(*batch_shape, -1), sentinel], axis=-1)
    return flattened.take(_get_stop_indices(frame_count), axis=-1)


@lru_cache(maxsize=256)
def _get_stop_indices(frame_count: int) -> Ints:
    """Return flat indices into a span table, with -1 for a span that would start before frame 0."""
    starts = np.arange(frame_count + 1)[:, None] - SPAN_LENGTHS
    return np.where(starts >= 0, starts * len(SPAN_LENGTHS) + SPAN_LENGTHS - 1, -1)


def _compute_log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
