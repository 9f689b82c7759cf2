from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay.domain.meaning import Reading
from showsay_translator.grounded.acoustic.spans import MAX_SPAN_FRAMES
from showsay_translator.grounded.decoding.beam_search import Lattice, backtrace_tokens, search_lattice
from showsay_translator.grounded.vocabulary import UNKNOWN_CONCEPT, build_vocabulary

VOCABULARY = build_vocabulary(
    [{"trajector": "cup", "motion": "up"}, {"trajector": "box", "motion": "onto", "landmark": "cup"}]
)
READINGS = [
    Reading({"trajector": "cup", "motion": "up"}, 0.2),
    Reading({"trajector": "box", "motion": "onto", "landmark": "cup"}, 0.5),
    Reading({"motion": "onto"}, 0.3, frozenset({"landmark"})),
    Reading({}, 0.1, frozenset(VOCABULARY.roles)),
]


def is_allowed(reading, meaning):
    roles = set(VOCABULARY.roles) - reading.open_roles
    return UNKNOWN_CONCEPT not in meaning.values() and all(
        reading.meaning.get(role) == meaning.get(role) for role in roles
    )


def compute_best_alignment_score(spans, rows, first=0):
    if not rows:
        return 0
    frame_count = spans.shape[1]
    return max(
        (
            spans[rows[0], start, stop - start - 1] + compute_best_alignment_score(spans, rows[1:], stop)
            for start in range(first, frame_count)
            for stop in range(start + 1, frame_count + 1)
        ),
        default=-np.inf,
    )


@given(
    seed=st.integers(0, 10_000),
    frame_count=st.integers(1, 5),
    readings=st.lists(st.sampled_from(READINGS), min_size=1, max_size=3),
)
def test_wide_beam_matches_brute_force(seed, frame_count, readings):
    rng = np.random.default_rng(seed)
    roles = VOCABULARY.entry_roles
    spans, role_bigram = rng.normal(size=(len(roles), frame_count, MAX_SPAN_FRAMES)), rng.normal(size=(4, 4))
    lattice = Lattice(np.arange(len(roles)), roles, spans, role_bigram)
    expected = {}
    for rows in (rows for length in (1, 2, 3) for rows in permutations(range(len(roles)), length)):
        meaning = VOCABULARY.build_meaning(rows)
        prior = sum(reading.probability for reading in readings if is_allowed(reading, meaning))
        if prior and len(meaning) == len(rows) <= frame_count:
            transition_score = sum(role_bigram[step] for step in pairwise([-1, *roles[list(rows)], -1]))
            probability = prior / sum(reading.probability for reading in readings)
            expected[rows] = (
                compute_best_alignment_score(spans, rows) + transition_score + np.log(probability)
            )

    hypotheses = search_lattice(lattice, VOCABULARY.build_constraints(readings), beam_width=1000)

    assert {hypothesis.rows: hypothesis.score for hypothesis in hypotheses} == pytest.approx(
        expected, abs=1e-4
    )
    for hypothesis in hypotheses[:3]:
        tokens = backtrace_tokens(lattice, hypothesis)
        assert all(first.stop <= second.start for first, second in pairwise(tokens))
        alignment_score = sum(spans[token.entry, token.start, token.length - 1] for token in tokens)
        assert alignment_score == pytest.approx(
            compute_best_alignment_score(spans, hypothesis.rows), abs=1e-4
        )
