from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay.algorithms.lda import LinearProjection
from showsay.domain.meaning import Reading
from showsay_translator.grounded.classifier.keyword_chains import MAX_STEP_FRAMES, ChainLattice, FrameBatch
from showsay_translator.grounded.classifier.optimization import (
    CONFIG,
    compute_gradients,
    train_role_classifier,
)
from showsay_translator.grounded.classifier.output_layout import build_output_layout
from showsay_translator.grounded.classifier.role_classifier import ForwardPass, Parameters, RoleClassifier
from showsay_translator.grounded.classifier.role_orders import MIN_SEPARATION_FRAMES, sum_role_orders

FAMILIES = {"from": 0, "to": 0, "intent": 1, "milk": 2}
seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_chain_odds_equal_the_sum_over_all_firing_times(seed, chain):
    odds = np.random.default_rng(seed).uniform(0.1, 2, (4, 14))
    expected = sum(
        odds[0, times[0]] * odds[chain, times].prod() / MAX_STEP_FRAMES ** (len(chain) - 1)
        for times in map(list, combinations(range(14), len(chain)))
        if all(later - earlier <= MAX_STEP_FRAMES for earlier, later in pairwise(times))
    )
    assert ChainLattice(odds, [chain], np.array([0])).end_odds.sum() == pytest.approx(expected)


@given(seeds, st.lists(st.integers(1, 16), min_size=1, max_size=3))
def test_order_sums_equal_enumeration_within_each_utterance(seed, lengths):
    rng, orders = np.random.default_rng(seed), [(), (1,), (0, 1), (2, 0, 1)]
    batch = FrameBatch.concatenate([np.ones((length, 1)) for length in lengths])
    odds = rng.uniform(0.1, 2, (3, len(batch.frames))) * batch.is_speech
    priors = rng.uniform(0.1, 2, (len(orders), len(lengths)))
    expected = [
        sum(
            prior * odds[list(order), list(times)].prod()
            for order, prior in zip(orders, order_priors, strict=True)
            for times in combinations(range(start, start + length), len(order))
            if all(later - earlier >= MIN_SEPARATION_FRAMES for earlier, later in pairwise(times))
        )
        for start, length, order_priors in zip(batch.offsets, lengths, priors.T, strict=True)
    ]
    assert sum_role_orders(batch, odds, orders, priors).totals == pytest.approx(expected)


@pytest.mark.parametrize("field", Parameters._fields)
def test_gradients_match_finite_differences(field):
    rng = np.random.default_rng(0)
    labels = [
        Reading({"from": "red box", "to": "box", "intent": "move"}, 1),
        Reading({"from": "box", "intent": "find"}, 1),
        Reading({"intent": "move"}, 1, frozenset({"from"})),
    ]
    layout = build_output_layout(labels, [], FAMILIES)
    detector_count = layout.detector_count + 2
    shapes = (3, detector_count, 4), detector_count, (len(layout.outputs), 2), len(layout.orders)
    parameters = Parameters(*(rng.normal(0, 0.2, shape) for shape in shapes))
    batch = FrameBatch.concatenate([rng.normal(size=(length, 4)) for length in (20, 9, 15)])
    masks = [np.transpose(list(map(match, labels))) for match in (layout.match_outputs, layout.match_orders)]
    direction = rng.normal(size=getattr(parameters, field).shape)

    def build_classifier(step):
        moved = parameters._replace(**{field: getattr(parameters, field) + step * direction})
        return RoleClassifier(layout, LinearProjection(np.zeros(4), np.eye(4)), moved)

    def compute_loss(step):
        forward = ForwardPass(build_classifier(step), batch)
        probabilities = forward.compute_marginals(*masks).totals / forward.compute_marginals().totals
        return -np.log(probabilities + CONFIG.label_error_odds).sum() / len(labels)

    gradient = getattr(compute_gradients(build_classifier(0), batch, *masks), field)
    assert np.vdot(gradient, direction) == pytest.approx(
        (compute_loss(1e-5) - compute_loss(-1e-5)) / 2e-5, rel=1e-3
    )


def synthesize_features(text, rng):
    """Return (2, T, 48) features in which each word is four frames of its own direction."""
    directions = [np.random.default_rng(list(word.encode())).normal(size=48) for word in text.split()]
    frames = np.repeat(directions, 4, axis=0)
    return frames + rng.normal(0, 0.3, (2, *frames.shape))


def train_and_predict(examples, entries, text):
    rng = np.random.default_rng(0)
    examples = examples * 20
    labels = [Reading(meaning, 1) for _, meaning in examples]
    features = [synthesize_features(sentence, rng) for sentence, _ in examples]
    layout = build_output_layout(labels, entries, FAMILIES)
    classifier = train_role_classifier(features, labels, layout, 0, lambda _: None)
    posteriors = classifier.predict_roles(synthesize_features(text, rng)[0])
    return {role: max(posterior, key=posterior.get) for role, posterior in posteriors.items()}


def test_value_is_recognized_from_the_words_that_it_shares_with_others():
    values = "some cream", "some milk", "lots milk", "some soy", "lots soy", "milk", "soy", "cream"
    examples = [(f"coffee with {value}", {"milk": value}) for value in values]
    examples += [("coffee please", {})] * len(values)
    predicted = train_and_predict(examples, [("milk", "lots cream")], "coffee with lots cream")
    assert predicted == {"milk": "lots cream"}


def test_one_word_does_not_fill_two_roles():
    examples = [
        ("go to bar then to sofa", {"from": "bar", "to": "sofa"}),
        ("go to hall then to sofa", {"from": "hall", "to": "sofa"}),
        ("go to hall then to bar", {"from": "hall", "to": "bar"}),
        ("go to sofa then to hall", {"from": "sofa", "to": "hall"}),
        ("go to bar then wait", {"from": "bar"}),
        ("go to hall then wait", {"from": "hall"}),
    ]
    assert train_and_predict(examples, [], "go to sofa then wait") == {
        "from": "sofa",
        "to": None,
    }
