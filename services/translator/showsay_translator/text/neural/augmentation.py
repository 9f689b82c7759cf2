"""Data augmentation, so that a network learns phrases instead of memorizing a small corpus."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from showsay.arrays import Floats
from showsay_translator.text.corpus import FIRST_TOKEN, Pair, Sentence, length_ratio
from showsay_translator.text.word_alignment import Links, PhraseSpan, extract_phrase_spans


@dataclass(frozen=True)
class AugmentationConfig:
    """Heuristic values; no tuning data is recorded for them."""

    substitution_rate: float = 0.9  # for each phrase of a pair
    # A link that accounts for less than this fraction of its token's occurrences lowers a pair's weight.
    min_link_fraction: float = 0.15
    min_weight: float = 0.1


CONFIG = AugmentationConfig()


def generate_recombined_pairs(
    aligned: Sequence[tuple[Pair, Links]], rng: np.random.Generator
) -> Iterator[Pair]:
    """Yield the `aligned` pairs endlessly, shuffled by `rng`, with random phrase substitutions."""
    # The index, within a pair, of the side without recognition errors.
    short_side = 1 if length_ratio([pair for pair, _ in aligned]) > 1 else 0
    slots = _find_substitution_slots(aligned, short_side)
    weights = _compute_sampling_weights(aligned, short_side)
    while True:
        for index in rng.permutation(np.flatnonzero(rng.random(len(aligned)) < weights)).tolist():
            (source, target), _ = aligned[index]
            draws = (rng.random(len(slots[index])) / CONFIG.substitution_rate).tolist()
            selected = [
                (span, group[int(draw * len(group))])
                for (span, group), draw in zip(slots[index], draws, strict=True)
                if draw < 1
            ]
            yield (
                _replace_ranges(
                    source, [(span.source_start, span.source_stop, phrase) for span, (phrase, _) in selected]
                ),
                _replace_ranges(
                    target, [(span.target_start, span.target_stop, phrase) for span, (_, phrase) in selected]
                ),
            )


def add_recognition_errors(
    source: Sentence, rate: float, vocabulary_size: int, rng: np.random.Generator
) -> Sentence:
    """Return `source` with deletions, substitutions and insertions (1:2:1), at `rate` per token."""
    noisy_tokens: list[int] = []
    for token, draw in zip(source, rng.random(len(source)).tolist(), strict=True):
        if draw >= 0.75 * rate:
            noisy_tokens.append(token)
        if 0.25 * rate <= draw < rate:
            noisy_tokens.append(int(rng.integers(FIRST_TOKEN, vocabulary_size)))
    return tuple(noisy_tokens) or source


def _compute_sampling_weights(aligned: Sequence[tuple[Pair, Links]], short_side: int) -> Floats:
    """Return each pair's sampling probability, which is lower if a token has a rare translation.

    Such a pair is often mislabelled, and its phrases have no substitutes, so it would be memorized.
    """
    translations = [_list_token_translations(pair, links, short_side) for pair, links in aligned]
    translation_counts = Counter(chain.from_iterable(translations))
    token_counts = Counter(token for token, _ in chain.from_iterable(translations))
    fractions = np.array(
        [
            min(
                translation_counts[token, linked] / token_counts[token] for token, linked in pair_translations
            )
            for pair_translations in translations
        ]
    )
    return np.clip(fractions / CONFIG.min_link_fraction, CONFIG.min_weight, 1)


def _list_token_translations(pair: Pair, links: Links, side: int) -> list[tuple[int, Sentence]]:
    """Return each token of `pair[side]`, with the tokens of the other side that are linked to it."""
    other_side = 1 - side
    return [
        (token, tuple(pair[other_side][link[other_side]] for link in links if link[side] == position))
        for position, token in enumerate(pair[side])
    ]


def _find_substitution_slots(
    aligned: Sequence[tuple[Pair, Links]], short_side: int
) -> list[list[tuple[PhraseSpan, list[Pair]]]]:
    """Return each pair's phrases, with the substitutes of each (after Andreas, 2020).

    A substitute has the same class, and the same neighboring phrases on both sides. Two phrases share a
    class if two sentences differ only in them, on the shorter side.
    """
    phrase_classes: DisjointSet[Any] = DisjointSet()
    fillers: dict[Pair, Sentence] = {}
    items = []
    for index, ((source, target), links) in enumerate(aligned):
        spans = _select_minimal_spans(extract_phrase_spans(links, len(source), len(source)))
        source_contexts = _find_contexts(source, [(span.source_start, span.source_stop) for span in spans])
        target_contexts = _find_contexts(target, [(span.target_start, span.target_stop) for span in spans])
        for span in spans:
            start, stop, target_start, target_stop = span
            phrase = source[start:stop], target[target_start:target_stop]
            frame = (
                (target[:target_start], target[target_stop:])
                if short_side
                else (source[:start], source[stop:])
            )
            phrase_classes.add(phrase[short_side])
            phrase_classes.merge(phrase[short_side], fillers.setdefault(frame, phrase[short_side]))
            items.append((index, span, phrase, (*source_contexts[start], *target_contexts[target_start])))
    substitutes: defaultdict[Hashable, list[Pair]] = defaultdict(list)
    slots: list[list[tuple[PhraseSpan, list[Pair]]]] = [[] for _ in aligned]
    for index, span, phrase, context in items:
        group = substitutes[phrase_classes[phrase[short_side]], *context]
        group.append(phrase)
        slots[index].append((span, group))
    return slots


def _find_contexts(sentence: Sentence, ranges: list[tuple[int, int]]) -> dict[int, Pair]:
    """Return each range's left and right phrases, with any unaligned tokens, by its start."""
    padded = [(0, 0), *sorted(ranges), (len(sentence), len(sentence))]
    return {
        start: (sentence[left:start], sentence[stop:right])
        for (left, _), (start, stop), (_, right) in zip(padded, padded[1:], padded[2:], strict=False)
    }


def _select_minimal_spans(spans: list[PhraseSpan]) -> list[PhraseSpan]:
    """Return non-overlapping spans, chosen greedily from the shortest."""
    selected: list[PhraseSpan] = []
    for span in sorted(spans, key=lambda span: span.source_stop - span.source_start):
        if all(
            span.source_stop <= other.source_start or other.source_stop <= span.source_start
            for other in selected
        ):
            selected.append(span)
    return selected


def _replace_ranges(sentence: Sentence, replacements: list[tuple[int, int, Sentence]]) -> Sentence:
    for start, stop, phrase in sorted(replacements, reverse=True):
        sentence = sentence[:start] + phrase + sentence[stop:]
    return sentence
