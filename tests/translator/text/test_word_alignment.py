from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from showsay_translator.text.word_alignment import align_corpus, extract_phrase_spans, grow_diag_final_and

links = st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4))).map(sorted)


def test_a_reversed_language_is_aligned():
    rng = np.random.default_rng(0)
    sources = [tuple((3 + rng.permutation(12)[:4]).tolist()) for _ in range(100)]
    alignments = align_corpus([(source, source[::-1]) for source in sources], lambda _: None)
    assert all(links == [(0, 3), (1, 2), (2, 1), (3, 0)] for links in alignments)


def test_grow_diag_final_and_adds_neighbors_and_unaligned_pairs_only():
    forward = [(0, 0), (0, 1), (1, 2), (4, 0), (5, 5)]
    assert grow_diag_final_and(forward, [(0, 0), (1, 2)]) == [(0, 0), (0, 1), (1, 2), (5, 5)]


@given(links, links)
def test_symmetrized_links_lie_between_the_intersection_and_the_union(forward, backward):
    assert {*forward} & {*backward} <= {*grow_diag_final_and(forward, backward)} <= {*forward, *backward}


@given(links)
def test_phrase_spans_match_brute_force(links):
    expected = [
        (start, stop, first, last)
        for start, stop in combinations(range(6), 2)
        for first, last in combinations(range(6), 2)
        if all((start <= i < stop) == (first <= j < last) for i, j in links)
        and {start, stop - 1} <= {i for i, _ in links}
        and {first, last - 1} <= {j for _, j in links}
    ]
    assert extract_phrase_spans(links, 5, 5) == expected
