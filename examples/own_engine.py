"""A text engine that returns the translations of the training sentences most similar to the input.

To use it, put this directory on the translator's PYTHONPATH, and
add `"nearest": "own_engine"` to TEXT_ENGINES.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from showsay_translator.text.corpus import (
    Arrays,
    Pair,
    Progress,
    Ranking,
    Sentence,
    Trial,
    Vocabulary,
    flatten,
    hold_out,
    unflatten,
)

SIMILARITY_SCALE = 20  # converts a similarity to a log score


@dataclass(frozen=True)
class Nearest:
    pairs: Sequence[Pair]

    def rank(self, sources: Sequence[Sentence], nbest: int) -> list[Ranking]:
        return [self._rank_targets(source)[:nbest] for source in sources]

    def _rank_targets(self, source: Sentence) -> Ranking:
        scored = [
            (SIMILARITY_SCALE * SequenceMatcher(None, source, known_source).ratio(), target)
            for known_source, target in self.pairs
        ]
        best = {target: score for score, target in sorted(scored)}
        return sorted(best.items(), key=lambda entry: -entry[1])

    def arrays(self) -> Arrays:
        sources, targets = zip(*self.pairs, strict=True)
        return {"sources": flatten(sources), "targets": flatten(targets)}

    def export(self, source: Vocabulary, target: Vocabulary) -> dict[str, str]:
        return {}


def train(
    engine: str,
    pairs: Sequence[Pair],
    source_size: int,
    target_size: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Nearest, list[Trial]]:
    training, held_out = ([pairs[index] for index in indices] for indices in hold_out(pairs, rng))
    rankings = Nearest(training).rank([source for source, _ in held_out], 4)
    return Nearest(pairs), [
        (ranking, target) for ranking, (_, target) in zip(rankings, held_out, strict=True)
    ]


def load(arrays: Arrays) -> Nearest:
    return Nearest(list(zip(unflatten(arrays["sources"]), unflatten(arrays["targets"]), strict=True)))
