"""Confidence intervals, by bootstrap resampling of the test sentences (Koehn, 2004)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay.errors import BadInputError

type Sentence = tuple[str, ...]
type Sentences = Sequence[Sequence[str]]

RESAMPLE_COUNT = 1000
_BATCH_SIZE = 100  # resamples drawn at once, which bounds the memory


@dataclass(frozen=True)
class Estimate:
    """A score with its confidence interval."""

    value: float
    low: float  # of the 95 % percentile interval
    high: float


def pair_sentences(hypotheses: Sentences, references: Sentences) -> list[tuple[Sentence, Sentence]]:
    """Zip `hypotheses` with `references`. Unequal or zero counts raise `BadInputError`."""
    if len(hypotheses) != len(references):
        raise BadInputError(
            f"There are {len(hypotheses)} outputs but {len(references)} references. Give one for each."
        )
    if not references:
        raise BadInputError("There is nothing to score. Give at least one sentence.")
    return [
        (tuple(hypothesis), tuple(reference))
        for hypothesis, reference in zip(hypotheses, references, strict=True)
    ]


def estimate_with_bootstrap(
    statistics: Sequence[Sequence[float]], metric: Callable[[list[float]], float], seed: int
) -> Estimate:
    """Return a corpus-level metric with its confidence interval.

    Args:
        statistics: The sufficient statistics of each sentence.
        metric: Computes the score from their sums.
        seed: Of the resampling.
    """
    rows: Floats = np.array(statistics, float)
    rng = np.random.default_rng(seed)
    values: list[float] = []
    for _ in range(RESAMPLE_COUNT // _BATCH_SIZE):
        indices = rng.integers(len(rows), size=(_BATCH_SIZE, len(rows)))
        values += map(metric, rows[indices].sum(1).tolist())
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return Estimate(metric(rows.sum(0).tolist()), low, high)


def estimate_mean(values: Sequence[float], seed: int) -> Estimate:
    """Return the mean of `values` with its confidence interval, resampled with `seed`."""
    return estimate_with_bootstrap([(value,) for value in values], lambda sums: sums[0] / len(values), seed)
