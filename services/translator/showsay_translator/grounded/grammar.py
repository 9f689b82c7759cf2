"""Role order, role omission, and the acoustic cues that mark a role: particles, prepositions and pauses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from showsay.arrays import Floats, Ints
from showsay_translator.grounded.acoustic.spans import Token, view_span_windows
from showsay_translator.grounded.vocabulary import Vocabulary


@dataclass(frozen=True)
class GrammarConfig:
    """Tuned on GRID and on simulated Japanese and English. Weights are relative to the acoustic scores."""

    bigram_pseudocount: float = 0.1
    bigram_weight: float = 1.5
    start_cue_offsets: tuple[int, ...] = (-4, -3, -2, -1, 0)  # frames around a word's start
    stop_cue_offsets: tuple[int, ...] = (-1, 0, 1, 2, 3)
    cue_ridge: float = 3.0
    cue_weight: float = 20.0
    max_cue_tokens: int = 1000
    omission_pseudocount: float = 0.3  # added to both the observed and the expected omissions
    omission_weight: float = 3.0


CONFIG = GrammarConfig()

_CUE_OFFSETS = np.array([CONFIG.start_cue_offsets, CONFIG.stop_cue_offsets])


@dataclass(frozen=True, eq=False)
class Grammar:
    role_bigram: Floats  # (R + 1, R + 1) weighted log probabilities; the last index is the sentence boundary
    cue_weights: Floats  # (2, R, context) linear role classifiers, at a word's start and at its stop
    cue_biases: Floats  # (2, R)
    omission_scores: Floats  # (E, R) log odds, at most 0, for an entry's sentence lacking a role

    def score_span_cues(self, frames: Floats, roles: Ints) -> Floats:
        """Return the (len(roles), T, MAX_SPAN_FRAMES) cue scores of every span of (T, d) `frames`."""
        start_scores, stop_scores = self.cue_weights @ _stack_contexts(frames).mT + self.cue_biases[..., None]
        return np.asarray(
            start_scores[roles, :-1, None] + view_span_windows(stop_scores[:, 1:], -np.inf)[roles]
        )

    def score_omissions(self, entries: Ints, roles: Ints) -> Floats:
        """Score the roles missing from (N, words) sentences: "away from" needs a landmark, "up" does not."""
        scores: Floats = self.omission_scores[entries].min(axis=1)
        np.put_along_axis(scores, roles, 0, axis=1)
        return np.asarray(scores.sum(axis=1))

    def score_verb_orders(self, roles: Ints, order_counts: Ints, verb_counts: Ints) -> Floats:
        """Return the (N,) corrections that condition the bigram on each sentence's verb.

        Args:
            roles: (N, words) role orders.
            order_counts: (N,) occurrences of the sentence's verb with that order.
            verb_counts: (N,) all occurrences of that verb.
        """
        probabilities: Floats = np.exp(self._score_transitions(roles).sum(axis=1) / CONFIG.bigram_weight)
        return np.asarray(
            CONFIG.bigram_weight * np.log((order_counts / probabilities + 1) / (verb_counts + 1))
        )

    def compute_max_surprisal(self, roles: Ints) -> float:
        """Return the surprisal, in nats, of the least probable transition in one sentence's `roles`."""
        return float(-self._score_transitions(roles[None]).min() / CONFIG.bigram_weight)

    def _score_transitions(self, roles: Ints) -> Floats:
        boundaries = np.full((len(roles), 1), -1)
        return self.role_bigram[np.hstack([boundaries, roles]), np.hstack([roles, boundaries])]


def fit_role_bigram(vocabulary: Vocabulary, sentences: Sequence[Sequence[Token]]) -> Floats:
    """Return `Grammar.role_bigram` for the aligned `sentences`."""
    size = len(vocabulary.roles) + 1
    counts = np.full((size, size), CONFIG.bigram_pseudocount, np.float32)
    for tokens in filter(None, sentences):
        roles = vocabulary.entry_roles[[token.entry for token in tokens]]
        counts[[-1, *roles], [*roles, -1]] += 1
    return np.asarray(CONFIG.bigram_weight * np.log(counts / counts.sum(axis=1, keepdims=True)))


def fit_grammar(
    vocabulary: Vocabulary, sentences: Sequence[Sequence[Token]], utterance_frames: Sequence[Floats]
) -> Grammar:
    """Return the grammar of the aligned `sentences`, given each one's (T, d) `utterance_frames`."""
    families = np.array(list(vocabulary.family_by_role.values()))
    context_size = _CUE_OFFSETS.shape[1] * utterance_frames[0].shape[1]
    cue_weights = np.zeros((2, len(families), context_size), np.float32)
    cue_biases = np.zeros((2, len(families)), np.float32)
    # A cue distinguishes the roles of one family, so a family with one role needs none.
    for family in np.flatnonzero(np.bincount(families) > 1):
        contexts, role_ranks = [], []
        for tokens, frames in zip(sentences, utterance_frames, strict=True):
            members = [token for token in tokens if families[vocabulary.entry_roles[token.entry]] == family]
            boundary_contexts = _stack_contexts(frames)
            contexts += [boundary_contexts[[0, 1], [token.start, token.stop]] for token in members]
            role_ranks += [(vocabulary.entry_roles[token.entry], rank) for rank, token in enumerate(members)]
        if contexts:
            roles = np.flatnonzero(families == family)
            latest = slice(-CONFIG.max_cue_tokens, None)
            cue_weights[:, roles], cue_biases[:, roles] = _fit_cues(
                np.array(contexts[latest]), role_ranks[latest], roles
            )
    role_bigram = fit_role_bigram(vocabulary, sentences)
    return Grammar(role_bigram, cue_weights, cue_biases, _fit_omission_scores(vocabulary, sentences))


def refit_counts(grammar: Grammar, vocabulary: Vocabulary, sentences: Sequence[Sequence[Token]]) -> Grammar:
    """Return `grammar` with its bigram and omissions refitted. The cues would need all frames."""
    return replace(
        grammar,
        role_bigram=fit_role_bigram(vocabulary, sentences),
        omission_scores=_fit_omission_scores(vocabulary, sentences),
    )


def _fit_omission_scores(vocabulary: Vocabulary, sentences: Sequence[Sequence[Token]]) -> Floats:
    entry_indicators = np.zeros((len(sentences), len(vocabulary.entries)), np.float32)
    omission_indicators = np.ones((len(sentences), len(vocabulary.roles)), np.float32)
    for index, tokens in enumerate(sentences):
        entries = [token.entry for token in tokens]
        entry_indicators[index, entries] = 1
        omission_indicators[index, vocabulary.entry_roles[entries]] = 0
    observed = entry_indicators.T @ omission_indicators
    expected = entry_indicators.sum(axis=0)[:, None] * omission_indicators.mean(axis=0)
    ratios = (observed + CONFIG.omission_pseudocount) / (expected + CONFIG.omission_pseudocount)
    # Penalizes a role that is never omitted. The bigram alone would allow it wherever two orders cross.
    omissibility = np.minimum(omission_indicators.sum(axis=0) + CONFIG.omission_pseudocount, 1)
    return np.asarray(CONFIG.omission_weight * np.log(np.minimum(ratios, 1) * omissibility))


def _fit_cues(contexts: Floats, role_ranks: Sequence[tuple[int, int]], roles: Ints) -> tuple[Floats, Floats]:
    """Return the weights and biases of a ridge regression from (N, 2, context) contexts to token roles.

    Tokens are reweighted so that a rare (role, rank in the sentence) pair counts nearly as much as a common
    one. Otherwise a role's cue would be its position, which the bigram already models, not its particle.
    """
    counts = Counter(role_ranks)
    sample_weights = np.array(
        [len(role_ranks) / len(counts) / (counts[key] + 2) for key in role_ranks], np.float32
    )
    mean_context = np.average(contexts, axis=0, weights=sample_weights)
    inputs = (contexts - mean_context).reshape(len(role_ranks), -1)
    targets = np.equal.outer([role for role, _ in role_ranks], roles) - 1 / len(roles)
    dual_weights = np.linalg.solve(inputs @ inputs.T + np.diag(CONFIG.cue_ridge / sample_weights), targets)
    weights = CONFIG.cue_weight * (dual_weights.T @ inputs).reshape(len(roles), 2, -1).swapaxes(0, 1)
    return weights, -(weights * mean_context[:, None]).sum(axis=2)


def _stack_contexts(frames: Floats) -> Floats:
    """Return (2, T + 1, context): the frames around each frame boundary, as a word's start and its stop."""
    indices = np.arange(len(frames) + 1)[:, None] + _CUE_OFFSETS[:, None]
    return np.asarray(frames.take(indices, axis=0, mode="clip").reshape(2, len(frames) + 1, -1))
