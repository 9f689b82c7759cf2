"""The generative first pass: a beam search over word templates, scored by the grammar."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from showsay.arrays import Floats, Ints
from showsay.domain.meaning import MOTION, Meaning, Reading
from showsay_translator.grounded.acoustic.carrier_phrases import extract_carrier
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.rescoring import extract_context_features
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.decoding.beam_search import (
    Hypothesis,
    Lattice,
    backtrace_tokens,
    search_lattice,
    sort_by_score,
)
from showsay_translator.grounded.model import GroundedModel


@dataclass(frozen=True)
class FirstPassConfig:
    """The temperatures were tuned on GRID and Speech Commands, from 1 to 30 tokens per word."""

    beam_width: int = 24
    # Frames are correlated and a template of few tokens is uncertain, so raw scores are overconfident.
    base_temperature: float = 1.2
    single_token_temperature: float = 2.0  # added, divided by the rarest word's token count
    rescoring_scale: float = 10.0  # converts the regression's outputs to log odds
    max_rescoring_weight: float = 0.85
    rescoring_half_weight_tokens: float = 10.0


CONFIG = FirstPassConfig()


@dataclass(frozen=True, eq=False)
class FirstPass:
    readings: list[Reading]  # best first, and at least one
    lattice: Lattice
    hypotheses: list[tuple[Meaning, Hypothesis]]  # the best of each meaning that the search found, best first

    def align_meaning(self, model: GroundedModel, meaning: Meaning) -> list[Token]:
        """Return the tokens of `meaning`, or those of the best reading if the utterance cannot hold it."""
        hypotheses = [hypothesis for found, hypothesis in self.hypotheses if found == meaning]
        if not hypotheses:
            constraints = model.vocabulary.build_constraints([Reading(meaning, 1)])
            hypotheses = search_lattice(self.lattice, constraints, CONFIG.beam_width)
        return backtrace_tokens(self.lattice, hypotheses[0] if hypotheses else self.hypotheses[0][1])


def run_first_pass(
    model: GroundedModel, utterance: ProjectedUtterance, held_out_tokens: Sequence[Token] = ()
) -> FirstPass:
    """Recognize `utterance`. If it is a training utterance, `held_out_tokens` are left out of `model`."""
    lattice = model.lattice_model.build_lattice(utterance, model.trained_entries, held_out_tokens)
    hypotheses = search_lattice(lattice, model.vocabulary.open_constraints, CONFIG.beam_width)
    hypotheses = sort_by_score(_add_sentence_scores(model, hypotheses))
    tokens = backtrace_tokens(lattice, hypotheses[0])
    # The rescoring regression cannot leave a training utterance out.
    max_weight = 0 if held_out_tokens else CONFIG.max_rescoring_weight
    best_by_meaning: dict[tuple[tuple[str, str], ...], Hypothesis] = {}
    entries = model.trained_entries.tolist()
    for hypothesis in sort_by_score(_rescore_hypotheses(model, hypotheses, utterance, tokens, max_weight)):
        meaning = model.vocabulary.build_meaning(entries[row] for row in hypothesis.rows)
        best_by_meaning.setdefault(tuple(meaning.items()), hypothesis)
    probabilities = softmax([hypothesis.score for hypothesis in best_by_meaning.values()]).tolist()
    readings = list(map(Reading, map(dict, best_by_meaning), probabilities, strict=True))
    return FirstPass(readings, lattice, [(dict(key), best) for key, best in best_by_meaning.items()])


def rescore_motions(model: GroundedModel, first_pass: FirstPass, frames: Floats) -> FirstPass:
    """Recognize the motion from the whole carrier phrase in the (T, D) encoder `frames`."""
    tokens = backtrace_tokens(first_pass.lattice, first_pass.hypotheses[0][1])
    carrier = extract_carrier(model.exemplars.project_frames(frames), tokens, model.vocabulary)
    motion_probabilities = model.carrier_bank.predict_motions(carrier)
    totals: defaultdict[tuple[tuple[str, str], ...], float] = defaultdict(float)
    for reading in first_pass.readings:
        if MOTION not in reading.meaning:
            totals[tuple(reading.meaning.items())] += reading.probability
            continue
        for motion, probability in motion_probabilities.items():
            totals[tuple({**reading.meaning, MOTION: motion}.items())] += reading.probability * probability
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)[: CONFIG.beam_width]
    return replace(first_pass, readings=[Reading(dict(key), totals[key]) for key in ranked])


def _add_sentence_scores(model: GroundedModel, hypotheses: Sequence[Hypothesis]) -> Iterator[Hypothesis]:
    """Add the grammar's scores that depend on the whole sentence."""
    grammar = model.lattice_model.grammar
    for group, entries in _group_by_length(model, hypotheses):
        roles = model.vocabulary.entry_roles[entries]
        order_counts, verb_counts = np.array(list(map(model.phrase_inventory.count_verb_order, entries))).T
        order_scores = grammar.score_verb_orders(roles, order_counts, verb_counts)
        scores = grammar.score_omissions(entries, roles) + order_scores
        for hypothesis, score in zip(group, scores.tolist(), strict=True):
            yield Hypothesis(hypothesis.rows, hypothesis.score + score)


def _rescore_hypotheses(
    model: GroundedModel,
    hypotheses: Sequence[Hypothesis],
    utterance: ProjectedUtterance,
    best_tokens: Sequence[Token],
    max_weight: float,
) -> Iterator[Hypothesis]:
    """Convert scores to log odds against the first hypothesis, interpolated with the rescoring regression."""
    best_roles, best_words = model.vocabulary.entries[[token.entry for token in best_tokens]].T
    min_token_count = model.token_counts[best_words].min()
    temperature = CONFIG.base_temperature + CONFIG.single_token_temperature / min_token_count
    weight = max_weight * min_token_count / (min_token_count + CONFIG.rescoring_half_weight_tokens)
    word_scores = np.array(
        [
            model.rescoring_weights @ extract_context_features(utterance.variants, token)[0]
            for token in best_tokens
        ]
    )
    positions = np.arange(len(best_tokens))
    for group, entries in _group_by_length(model, hypotheses):
        log_odds = (np.array([hypothesis.score for hypothesis in group]) - hypotheses[0].score) / temperature
        if entries.shape[1] == len(best_tokens):
            roles, words = np.moveaxis(model.vocabulary.entries[entries], 2, 0)
            margins = (word_scores[positions, words] - word_scores[positions, best_words]).sum(axis=1)
            has_same_roles = (roles == best_roles).all(axis=1)
            log_odds += np.where(has_same_roles, weight * (CONFIG.rescoring_scale * margins - log_odds), 0)
        for hypothesis, score in zip(group, log_odds.tolist(), strict=True):
            yield Hypothesis(hypothesis.rows, score)


def _group_by_length(
    model: GroundedModel, hypotheses: Sequence[Hypothesis]
) -> Iterator[tuple[list[Hypothesis], Ints]]:
    """Yield the hypotheses of each length, with their (N, length) entries."""
    for length in {len(hypothesis.rows) for hypothesis in hypotheses}:
        group = [hypothesis for hypothesis in hypotheses if len(hypothesis.rows) == length]
        yield group, model.trained_entries[np.array([hypothesis.rows for hypothesis in group])]
