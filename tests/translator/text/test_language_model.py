import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay_translator.text.corpus import END, FIRST_TOKEN, START
from showsay_translator.text.language_model import train_kneser_ney

SIZE = FIRST_TOKEN + 4
sentences = st.lists(st.integers(FIRST_TOKEN, SIZE - 1), max_size=7).map(tuple)
corpora = st.lists(sentences, min_size=1, max_size=40)


@given(corpora, sentences, st.integers(2, 5))
def test_the_next_token_has_probabilities_that_sum_to_one(corpus, history, order):
    model = train_kneser_ney(corpus, SIZE, order)
    _, state = model.score_tokens((START,), history)
    total = sum(math.exp(model.score_tokens(state, (token,))[0]) for token in range(SIZE) if token != START)
    assert total == pytest.approx(1)


@given(corpora, sentences, sentences)
def test_a_state_keeps_all_of_the_history_that_matters(corpus, history, continuation):
    model = train_kneser_ney(corpus, SIZE, 5)
    _, state = model.score_tokens((START,), history)
    assert model.score_tokens(state, continuation)[0] == pytest.approx(
        model.score_tokens((START, *history)[-4:], continuation)[0]
    )


def test_a_bigram_matches_its_worked_value():
    a, b = FIRST_TOKEN, FIRST_TOKEN + 1
    model = train_kneser_ney([(a, b), (a,)], b + 1, 2)
    # END follows two kinds of token, of four kinds of bigram; the discounts free half, for four tokens.
    unigram = (2 - 1) / 4 + 0.5 / 4
    assert math.exp(model.score_tokens((a,), (END,))[0]) == pytest.approx((1 - 0.5) / 2 + 0.5 * unigram)
