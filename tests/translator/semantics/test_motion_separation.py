import numpy as np
import pytest

from showsay.algorithms.kmeans import normalize_rows
from showsay_translator.grounded.acoustic.carrier_phrases import CarrierBank
from showsay_translator.grounded.concept_reliability import estimate_concept_reliability
from showsay_translator.semantics.motion_separation import separate_motions

LEFT, RIGHT, ARCH = np.array([[-10, 0, 0], [10, 0, 0], [0, 0, 10]])


def build_carrier(text, rng):
    """Each word is five frames that its spelling determines, with noise."""
    words = [np.random.default_rng(list(word.encode())).normal(size=(5, 64)) for word in text.split()]
    return normalize_rows(np.concatenate(words) + rng.normal(0, 0.3, (5 * len(words), 64)))


def build_bank(texts, rng):
    return CarrierBank([build_carrier(text, rng) for text in texts], range(len(texts)), texts)


def find_groups(*cells):
    """Each cell is (key, text, mean path, episode count). Returns the sorted cell indices of each group."""
    rng = np.random.default_rng(0)
    indices = np.repeat(range(len(cells)), [cell[3] for cell in cells])
    keys, texts, paths, _ = zip(*(cells[index] for index in indices), strict=True)
    groups = separate_motions(keys, build_bank(texts, rng), rng.normal(paths))
    return sorted(sorted(set(indices[group.indices].tolist())) for group in groups)


def test_motions_that_share_words_are_separated():
    assert find_groups(
        ("a", "slide left", LEFT, 6),
        ("a", "slide right", RIGHT, 6),
        ("a", "toss left", LEFT + ARCH, 6),
        ("a", "toss right", RIGHT + ARCH, 6),
    ) == [[0], [1], [2], [3]]


def test_other_words_for_the_same_paths_are_synonyms():
    assert find_groups(("a", "slide left", LEFT, 6), ("a", "push left", LEFT, 6)) == [[0, 1]]


def test_other_paths_for_the_same_words_are_one_motion():
    assert find_groups(("a", "slide it", LEFT, 6), ("a", "slide it", RIGHT, 6)) == [[0, 1]]


def test_the_fragments_of_a_motion_are_joined():
    cells = ("a", "slide left", LEFT, 4), ("b", "slide left", LEFT, 2), ("b", "toss up", ARCH, 6)
    assert find_groups(*cells) == [[0, 1], [2]]


@pytest.mark.parametrize(("path", "expected"), [(RIGHT, [[0], [1]]), (LEFT, [[0, 1]])])
def test_a_word_heard_once_is_a_motion_only_if_its_path_differs(path, expected):
    assert find_groups(("a", "slide it", LEFT, 6), ("a", "push it", path, 1)) == expected


def test_a_carrier_is_recognized_by_all_of_its_words():
    rng, texts = np.random.default_rng(0), ["slide left", "slide right", "toss left", "toss right"]
    bank = build_bank(3 * texts, rng)
    assert min(bank.predict_motions(build_carrier(text, rng))[text] for text in texts) > 0.99


def test_reliability_rises_with_tokens_and_falls_with_misses():
    once, thrice, confused = (
        estimate_concept_reliability(token_count, miss_count, role_error_rate=0.02)
        for token_count, miss_count in [(1, 0), (3, 0), (6, 3)]
    )
    assert confused < once < 0.9 < thrice
