"""An interpolated, modified Kneser-Ney language model (Chen and Goodman, 1998)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from showsay_translator.text.corpus import END, START, Arrays, Sentence, flatten, unflatten

# For counts of one, two and more, where the corpus is too regular for them to be estimated.
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


@dataclass(frozen=True)
class LanguageModel:
    """Natural logs in ARPA back-off form. A state is the history's longest suffix in the model."""

    order: int
    log_probabilities: dict[Sentence, float]
    log_backoffs: dict[Sentence, float]

    def score_tokens(self, state: Sentence, tokens: Sentence) -> tuple[float, Sentence]:
        """Return the log probability of `tokens` after `state`, and the state after them."""
        total = 0.0
        for token in tokens:
            ngram = (*state, token)
            while (log_probability := self.log_probabilities.get(ngram)) is None:
                total += self.log_backoffs.get(ngram[:-1], 0.0)
                ngram = ngram[1:]
            total += log_probability
            state = ngram[1:] if len(ngram) == self.order else ngram
        return total, state

    def score_sentence(self, sentence: Sentence) -> float:
        """Return the log probability of `sentence`, including its end."""
        return self.score_tokens((START,), (*sentence, END))[0]

    def arrays(self) -> Arrays:
        return {
            "order": np.array([self.order]),
            "grams": flatten(self.log_probabilities),
            "log_probabilities": np.array(list(self.log_probabilities.values())),
            "histories": flatten(self.log_backoffs),
            "log_backoffs": np.array(list(self.log_backoffs.values())),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            int(arrays["order"][0]),
            dict(zip(unflatten(arrays["grams"]), arrays["log_probabilities"].tolist(), strict=True)),
            dict(zip(unflatten(arrays["histories"]), arrays["log_backoffs"].tolist(), strict=True)),
        )


def train_kneser_ney(sentences: Iterable[Sentence], vocabulary_size: int, order: int) -> LanguageModel:
    """Return an `order`-gram model of `sentences`, nonzero for all `vocabulary_size` ids but START."""
    uniform = 1 / (vocabulary_size - 1)
    probabilities: dict[Sentence, float] = {}
    backoffs: dict[Sentence, float] = {}
    for counts in _compute_adjusted_counts(sentences, order):
        discounts = _estimate_discounts(counts)
        totals: Counter[Sentence] = Counter()
        discounted_mass: defaultdict[Sentence, float] = defaultdict(float)
        for ngram, count in counts.items():
            totals[ngram[:-1]] += count
            discounted_mass[ngram[:-1]] += discounts[min(count, 3) - 1]
        backoffs |= {history: discounted_mass[history] / total for history, total in totals.items()}
        for ngram, count in counts.items():
            discounted = (count - discounts[min(count, 3) - 1]) / totals[ngram[:-1]]
            probabilities[ngram] = discounted + backoffs[ngram[:-1]] * probabilities.get(ngram[1:], uniform)
    unseen = backoffs.pop(()) * uniform
    for token in range(vocabulary_size):
        if token != START:
            probabilities.setdefault((token,), unseen)
    return LanguageModel(
        order,
        {ngram: math.log(probability) for ngram, probability in probabilities.items()},
        {history: math.log(probability) for history, probability in backoffs.items()},
    )


def _compute_adjusted_counts(sentences: Iterable[Sentence], order: int) -> list[Counter[Sentence]]:
    """Return counts by length: raw for top-order and initial n-grams, continuation counts otherwise."""
    counts: list[Counter[Sentence]] = [Counter() for _ in range(order)]
    for sentence in sentences:
        padded = (START, *sentence, END)
        for stop in range(2, len(padded) + 1):
            ngram = padded[max(0, stop - order) : stop]
            counts[len(ngram) - 1][ngram] += 1
    for length in range(order - 1, 0, -1):
        counts[length - 1].update(ngram[1:] for ngram in counts[length])
    return counts


def _estimate_discounts(counts: Counter[Sentence]) -> tuple[float, ...]:
    """Return the discounts for counts of 1, 2 and more (Chen and Goodman, equation 26)."""
    count_of_counts = Counter(counts.values())
    if not all(count_of_counts[count] for count in (1, 2, 3, 4)):
        return FALLBACK_DISCOUNTS
    y = count_of_counts[1] / (count_of_counts[1] + 2 * count_of_counts[2])
    discounts = tuple(
        count - (count + 1) * y * count_of_counts[count + 1] / count_of_counts[count] for count in (1, 2, 3)
    )
    return discounts if min(discounts) > 0 else FALLBACK_DISCOUNTS
