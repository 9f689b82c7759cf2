import math
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from showsay.errors import BadInputError
from showsay.metrics import (
    Confusion,
    compute_bleu,
    compute_exact_match,
    compute_ribes,
    compute_scores,
    compute_wer,
)
from tests.conftest import skip_missing


def tokenize_lines(*texts):
    return [text.split() for text in texts]


def generate_sentences(seed, count, alphabet="abcd"):
    rng = random.Random(seed)
    return [rng.choices(alphabet, k=rng.randint(1, 12)) for _ in range(count)]


def test_bleu_is_sacrebleus_corpus_score_with_its_signature():
    hypotheses, references = generate_sentences(0, 50), generate_sentences(1, 50)
    expected = sacrebleu.corpus_bleu(
        list(map(" ".join, hypotheses)), [list(map(" ".join, references))], tokenize="none"
    )
    result = compute_bleu(hypotheses, references)
    assert result.value == pytest.approx(expected.score)
    assert result.low < result.value < result.high
    assert "nrefs:1|case:mixed|eff:no|tok:none|smooth:exp" in result.signature


def test_a_token_with_a_space_stays_one_token():
    assert compute_bleu([["a b", "c", "d", "e"]], tokenize_lines("a b c d e")).value < 50


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        # Ranks 2 1 0 3: three of the six pairs ascend.
        ("Bob hit John yesterday", "John hit Bob yesterday", 3 / 6),
        # Each "the" is placed by its neighbour. Ranks 3 4 2 0 1: two of the ten pairs ascend.
        ("the book read the boy", "the boy read the book", 2 / 10),
        # In order, but one token of four is wrong.
        ("a b x d", "a b c d", 0.75**0.25),
        # In order, but half as long.
        ("a b", "a b c d", math.exp(1 - 2) ** 0.1),
        ("a", "a", 1),
        ("", "a b", 0),
    ],
)
def test_ribes_matches_worked_values(hypothesis, reference, expected):
    assert compute_ribes(tokenize_lines(hypothesis), tokenize_lines(reference)).value == pytest.approx(
        expected
    )


def test_wer_counts_each_kind_of_error_and_ranks_confusions():
    result = compute_wer(tokenize_lines("a x c", "x c d e", "y"), tokenize_lines("a b c d", "b c d", "a"))
    assert (result.substitutions, result.deletions, result.insertions) == (3, 1, 1)
    assert result.value == 5 / 8
    assert result.confusions == (Confusion("b", "x", 2), Confusion("a", "y", 1))


def test_wer_agrees_with_sclite(tmp_path):
    if not shutil.which("sctk"):
        skip_missing("sclite, from Debian's sctk")
    hypotheses, references = generate_sentences(2, 300), generate_sentences(3, 300)
    for name, sentences in (("hyp", hypotheses), ("ref", references)):
        (tmp_path / name).write_text(
            "".join(f"{' '.join(sentence)} (s_{index})\n" for index, sentence in enumerate(sentences))
        )
    command = ["sctk", "sclite", "-r", "ref", "trn", "-h", "hyp", "trn", "-i", "rm", "-o", "sgml", "stdout"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    steps = re.findall(r'([SDI]),"?(\w*)"?,"?(\w*)"?', report)
    kinds = Counter(kind for kind, _, _ in steps)
    result = compute_wer(hypotheses, references, max_confusions=100)
    assert (result.substitutions, result.deletions, result.insertions) == (kinds["S"], kinds["D"], kinds["I"])
    confusions = Counter(
        (reference_token, hypothesis_token)
        for kind, reference_token, hypothesis_token in steps
        if kind == "S"
    )
    assert {
        (reference_token, hypothesis_token): count
        for reference_token, hypothesis_token, count in result.confusions
    } == confusions


def test_the_interval_of_exact_match_is_the_binomial_one():
    result = compute_exact_match(tokenize_lines(*"a" * 320, *"b" * 80), tokenize_lines(*"a" * 400))
    half_width = 1.96 * math.sqrt(0.8 * 0.2 / 400)
    assert result.value == 0.8
    assert (result.low, result.high) == pytest.approx((0.8 - half_width, 0.8 + half_width), abs=0.008)


def test_a_seed_gives_the_same_intervals():
    corpus = generate_sentences(4, 30), generate_sentences(5, 30)
    assert (
        compute_scores(*corpus, seed=1) == compute_scores(*corpus, seed=1) != compute_scores(*corpus, seed=2)
    )


def test_perfect_output_gets_perfect_scores():
    sentences = generate_sentences(6, 30)
    result = compute_scores(sentences, [tuple(sentence) for sentence in sentences])
    assert (result.bleu.low, result.ribes.low, result.wer.high, result.exact.low) == (100, 1, 0, 1)


@given(st.lists(st.tuples(*[st.lists(st.sampled_from("abc"), max_size=6)] * 2), min_size=1, max_size=4))
def test_any_sentences_even_empty_ones_get_scores_in_range(pairs):
    result = compute_scores(*zip(*pairs, strict=True))
    assert 0 <= result.bleu.low <= result.bleu.high <= 100
    assert 0 <= result.ribes.value <= 1
    assert (result.wer.value == 0) == (result.exact.value == 1)


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [([["a"]], [["a"], ["b"]], "1 outputs but 2 references"), ([], [], "nothing to score")],
)
def test_unpaired_sentences_are_refused(hypotheses, references, message):
    with pytest.raises(BadInputError, match=message):
        compute_scores(hypotheses, references)
