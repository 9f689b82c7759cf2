"""The phrase pairs and gapped rules that an aligned pair contains."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import NamedTuple

from showsay_translator.text.corpus import UNKNOWN, Pair, Sentence
from showsay_translator.text.word_alignment import Links, PhraseSpan, extract_phrase_spans

# On both sides of a rule, -1 is the source's first gap and -2 its second.
FIRST_GAP, SECOND_GAP = -1, -2
MONOTONE, SWAP, DISCONTINUOUS = range(3)
MAX_UNALIGNED_EDGE_TOKENS = 2  # unaligned tokens that a phrase may include at each end


class ExtractionLimits(NamedTuple):
    max_source_length: int  # tokens in a phrase, or tokens and gaps in a rule
    max_target_length: int
    max_span_length: int  # source tokens that a gapped rule may cover


@dataclass
class RuleCounts:
    rules: Counter[Pair] = field(default_factory=Counter)
    links: Counter[tuple[int, int]] = field(default_factory=Counter)  # of tokens; UNKNOWN is the null token
    # Three orientations to the phrase before, then three to the phrase after.
    orientations: defaultdict[Pair, list[int]] = field(default_factory=lambda: defaultdict(lambda: [0] * 6))

    def add_pair(self, pair: Pair, links: Links, limits: ExtractionLimits, gapped: bool) -> None:
        """Count the rules of `pair` under `links`: with gaps if `gapped`, otherwise with orientations."""
        source, target = pair
        sources, targets = {i for i, _ in links}, {j for _, j in links}
        self.links.update((source[i], target[j]) for i, j in links)
        self.links.update((token, UNKNOWN) for i, token in enumerate(source) if i not in sources)
        self.links.update((UNKNOWN, token) for j, token in enumerate(target) if j not in targets)
        corners = {(-1, -1), *links, (len(source), len(target))}
        spans = extract_phrase_spans(
            links, len(source), limits.max_span_length if gapped else limits.max_source_length
        )
        for tight in spans:
            for (start, stop), (target_start, target_stop) in product(
                _extend_over_unaligned(
                    tight.source_start, tight.source_stop, sources, len(source), limits.max_source_length
                ),
                _extend_over_unaligned(
                    tight.target_start, tight.target_stop, targets, len(target), limits.max_target_length
                ),
            ):
                phrase = source[start:stop], target[target_start:target_stop]
                self.rules[phrase] += 1
                if not gapped:
                    to_previous = _classify_orientation(
                        (start - 1, target_start - 1), (stop, target_start - 1), corners
                    )
                    to_next = _classify_orientation((stop, target_stop), (start - 1, target_stop), corners)
                    self.orientations[phrase][to_previous] += 1
                    self.orientations[phrase][3 + to_next] += 1
        if gapped:
            self.rules.update(dict.fromkeys(extract_gapped_rules(pair, spans, sources, limits), 1))


def extract_gapped_rules(
    pair: Pair, spans: list[PhraseSpan], aligned: set[int], limits: ExtractionLimits
) -> Iterator[Pair]:
    """Yield the rules that replace one or two sub-phrases of a phrase pair with gaps (Chiang, 2007).

    Args:
        pair: One sentence pair.
        spans: Its consistent phrase pairs, in source order.
        aligned: The source positions that have a link. A rule keeps at least one.
        limits: The maximum sizes of a rule. Gaps are never adjacent in the source.
    """
    source, target = pair
    aligned_counts = {
        span: sum(i in aligned for i in range(span.source_start, span.source_stop)) for span in spans
    }
    for outer in spans:
        inner = [
            span
            for span in spans
            if outer.source_start <= span.source_start and span.source_stop <= outer.source_stop
        ]
        disjoint_pairs = [
            (left, right) for left, right in combinations(inner, 2) if left.source_stop < right.source_start
        ]
        for gaps in (*((span,) for span in inner), *disjoint_pairs):
            aligned_count = aligned_counts[outer]
            source_size = outer.source_stop - outer.source_start
            target_size = outer.target_stop - outer.target_start
            for gap in gaps:
                aligned_count -= aligned_counts[gap]
                source_size -= gap.source_stop - gap.source_start - 1
                target_size -= gap.target_stop - gap.target_start - 1
            if (
                aligned_count
                and source_size <= limits.max_source_length
                and target_size <= limits.max_target_length
            ):
                marked = list(zip(gaps, (FIRST_GAP, SECOND_GAP), strict=False))
                yield (
                    _replace_with_gaps(
                        source,
                        outer.source_start,
                        outer.source_stop,
                        [(gap.source_start, gap.source_stop, mark) for gap, mark in marked],
                    ),
                    _replace_with_gaps(
                        target,
                        outer.target_start,
                        outer.target_stop,
                        [(gap.target_start, gap.target_stop, mark) for gap, mark in marked],
                    ),
                )


def _replace_with_gaps(
    sentence: Sentence, start: int, stop: int, gaps: Iterable[tuple[int, int, int]]
) -> Sentence:
    symbols: Sentence = ()
    for gap_start, gap_stop, mark in sorted(gaps):
        symbols += (*sentence[start:gap_start], mark)
        start = gap_stop
    return symbols + sentence[start:stop]


def _extend_over_unaligned(
    start: int, stop: int, aligned: set[int], length: int, limit: int
) -> list[tuple[int, int]]:
    min_start, max_stop = start, stop
    while min_start > max(0, start - MAX_UNALIGNED_EDGE_TOKENS) and min_start - 1 not in aligned:
        min_start -= 1
    while max_stop < min(length, stop + MAX_UNALIGNED_EDGE_TOKENS) and max_stop not in aligned:
        max_stop += 1
    ranges = product(range(min_start, start + 1), range(stop, max_stop + 1))
    return [(new_start, new_stop) for new_start, new_stop in ranges if new_stop - new_start <= limit]


def _classify_orientation(
    monotone_link: tuple[int, int], swap_link: tuple[int, int], links: set[tuple[int, int]]
) -> int:
    if monotone_link in links:
        return MONOTONE
    return SWAP if swap_link in links else DISCONTINUOUS
