"""Without pruning, each decoder must rank outputs as exhaustive enumeration does."""

import math
from dataclasses import replace
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from showsay_translator.text.corpus import END, START
from showsay_translator.text.language_model import train_kneser_ney
from showsay_translator.text.neural.model import NeuralModel
from showsay_translator.text.neural.network import Seq2SeqNetwork, pad_sentences
from showsay_translator.text.statistical import features
from showsay_translator.text.statistical.model import StatisticalModel
from showsay_translator.text.statistical.rule_scorer import SearchConfig
from showsay_translator.text.statistical.rule_table import Rule, RuleTable, create_skip_rule
from showsay_translator.text.statistical.weight_tuning import maximize_expected_gain

A, B, C = 3, 4, 5
NBEST = 5
sources = st.lists(st.sampled_from([A, B]), min_size=1, max_size=4).map(tuple)
seeds = st.integers(0, 10_000)


def build_random_model(seed, hierarchical):
    rng = np.random.default_rng(seed)

    def sample_tokens():
        return rng.integers(A, C + 1, rng.integers(1, 3)).tolist()

    patterns = [(A,), (A,), (B,), (A, B), (B, B), (B, A, A)]
    if hierarchical:
        patterns += [(A, -1), (-1, B), (-1, A, -2), (B, -1, A), (B, -1, B, -2)]
    rules = [
        Rule(
            pattern,
            tuple(
                rng.permutation([*sample_tokens(), *(symbol for symbol in pattern if symbol < 0)]).tolist()
            ),
            1,
            tuple(rng.normal(size=features.RULE_FEATURE_COUNT).tolist()),
            tuple(rng.normal(size=6).tolist()),
        )
        for pattern in patterns
    ]
    # A trained table has one rule for each source and target, and the decoders rely on that.
    rules = list({(rule.source, rule.target): rule for rule in rules}.values())
    language_model = train_kneser_ney([(*sample_tokens(), *sample_tokens()) for _ in range(10)], C + 1, 3)
    weights = rng.normal(size=len(features.FEATURE_NAMES))
    unpruned_search = SearchConfig(max_distance=10, beam_size=10_000, score_margin=math.inf, max_options=100)
    return StatisticalModel(hierarchical, RuleTable(rules), language_model, weights, unpruned_search)


def iter_segmentations(length):
    for count in range(length):
        for inner in combinations(range(1, length), count):
            yield list(pairwise((0, *inner, length)))


def score_rule(model, rule):
    return model.weights[: features.RULE_FEATURE_COUNT] @ rule.features


def list_skip_rules(phrase):
    return [create_skip_rule(*phrase)] if len(phrase) == 1 else []


def iter_phrase_derivations(model, source):
    weights = model.weights
    for spans in (
        order for segmentation in iter_segmentations(len(source)) for order in permutations(segmentation)
    ):
        phrases = [source[start:stop] for start, stop in spans]
        for rules in product(
            *([*model.table.by_source.get(phrase, []), *list_skip_rules(phrase)] for phrase in phrases)
        ):
            score = sum(score_rule(model, rule) for rule in rules)
            walk = zip([(-1, 0), *spans, (len(source), math.inf)], [None, *rules, None], strict=True)
            for ((start, stop), left), ((next_start, next_stop), right) in pairwise(walk):
                orientation = 0 if next_start == stop else 1 if next_stop == start else 2
                score += weights[features.DISTORTION] * abs(next_start - stop)
                score += (
                    weights[features.NEXT + orientation] * left.orientations[3 + orientation] if left else 0
                )
                score += (
                    weights[features.PREVIOUS + orientation] * right.orientations[orientation] if right else 0
                )
            yield sum((rule.target for rule in rules), ()), score


def iter_trees(model, source):
    for segmentation, rule in product(iter_segmentations(len(source)), model.table.rules):
        if len(segmentation) == len(rule.source):
            segments = [
                (symbol, source[start:stop])
                for symbol, (start, stop) in zip(rule.source, segmentation, strict=True)
            ]
            if all(symbol < 0 or segment == (symbol,) for symbol, segment in segments):
                for parts in product(
                    *(iter_trees(model, segment) for symbol, segment in segments if symbol < 0)
                ):
                    output = sum(
                        (parts[-1 - symbol][0] if symbol < 0 else (symbol,) for symbol in rule.target), ()
                    )
                    yield output, score_rule(model, rule) + sum(score for _, score in parts)


def iter_hierarchical_derivations(model, source):
    def list_glued_outputs(phrase):
        glued = [
            (output, score + model.weights[features.GLUE]) for output, score in iter_trees(model, phrase)
        ]
        return glued + [((), score_rule(model, rule)) for rule in list_skip_rules(phrase)]

    for segmentation in iter_segmentations(len(source)):
        for parts in product(*(list_glued_outputs(source[start:stop]) for start, stop in segmentation)):
            yield sum((output for output, _ in parts), ()), sum(score for _, score in parts)


def assert_matches_brute_force(ranking, scores):
    assert [score for _, score in ranking] == pytest.approx(sorted(scores.values())[::-1][:NBEST], abs=1e-4)
    assert dict(ranking) == pytest.approx({output: scores[output] for output, _ in ranking}, abs=1e-4)
    assert len(dict(ranking)) == len(ranking)


@pytest.mark.parametrize("hierarchical", [False, True])
@given(source=sources, seed=seeds)
def test_statistical_search_is_exact_without_pruning(hierarchical, source, seed):
    model = build_random_model(seed, hierarchical)
    scores = {}
    for output, score in (iter_hierarchical_derivations if hierarchical else iter_phrase_derivations)(
        model, source
    ):
        lm_score = model.weights[features.LANGUAGE_MODEL] * model.language_model.score_sentence(output)
        scores[output] = max(scores.get(output, -math.inf), score + lm_score)
    assert_matches_brute_force(model.rank([source], NBEST)[0], scores)


@pytest.mark.parametrize("hierarchical", [False, True])
@given(source=st.lists(st.sampled_from([A, B, C]), min_size=1, max_size=12).map(tuple), seed=seeds)
def test_a_pruned_search_returns_derivations_whose_features_reproduce_their_scores(
    hierarchical, source, seed
):
    model = replace(
        build_random_model(seed, hierarchical),
        search=SearchConfig(max_distance=3, beam_size=2, score_margin=1),
    )
    [derivations] = model.decode_derivations([source], NBEST)
    assert derivations
    for derivation in derivations:
        assert model.compute_features(derivation) @ model.weights == pytest.approx(derivation.score)


@pytest.mark.parametrize("attention", [False, True])
@given(source=sources, seed=seeds)
def test_a_wide_neural_beam_is_exact_whatever_else_is_in_the_batch(attention, source, seed):
    network = Seq2SeqNetwork(B + 1, B + 1, attention).requires_grad_(False)
    network.initialize_weights(torch.Generator().manual_seed(seed))
    scores = {}
    for output in (output for length in range(3) for output in product([A, B], repeat=length)):
        logits, _ = network.decode(pad_sentences([(START, *output)]), network.encode(pad_sentences([source])))
        scores[output] = float(logits[0].log_softmax(1)[range(len(output) + 1), [*output, END]].sum())
    assert_matches_brute_force(NeuralModel(network, 2).rank([source, (A,) * 7], 8)[0][:NBEST], scores)


def test_tuning_reverses_a_weight_that_prefers_the_worse_candidate():
    better, worse = np.eye(len(features.FEATURE_NAMES))[:2]
    weights = maximize_expected_gain([{tuple(better): 1.0, tuple(worse): 0.0}] * 20, worse)
    assert weights @ better > weights @ worse
