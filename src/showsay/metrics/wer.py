"""Word (or syllable) error rate, aligned as NIST's sclite aligns.

Edit-distance libraries charge the same for every error, and so count and pair errors differently.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from showsay.metrics.bootstrap import Estimate, Sentence, Sentences, estimate_with_bootstrap, pair_sentences

SUBSTITUTION_COST = 4
GAP_COST = 3  # an insertion or a deletion
TOP_CONFUSIONS = 10


class Confusion(NamedTuple):
    """How often one token was substituted for another."""

    reference: str
    hypothesis: str
    times: int


@dataclass(frozen=True)
class WordErrors(Estimate):
    """The word error rate, and the errors by type."""

    substitutions: int
    deletions: int
    insertions: int
    reference_tokens: int
    confusions: tuple[Confusion, ...]  # the commonest substitutions, commonest first


def compute_wer(
    hypotheses: Sentences, references: Sentences, seed: int = 0, max_confusions: int = TOP_CONFUSIONS
) -> WordErrors:
    """Return the errors for each reference token, which insertions can take past 1.

    Args:
        hypotheses: One for each reference.
        references: If they have no tokens, the denominator is 1.
        seed: Of the bootstrap.
        max_confusions: How many of the most common substitutions to report.
    """
    errors = [_find_errors(*pair) for pair in pair_sentences(hypotheses, references)]
    statistics = [
        (len(sentence_errors), len(reference))
        for sentence_errors, reference in zip(errors, references, strict=True)
    ]
    estimate = estimate_with_bootstrap(statistics, lambda sums: sums[0] / max(sums[1], 1), seed)
    counts = Counter(error for sentence_errors in errors for error in sentence_errors)
    confusions = [
        Confusion(expected, actual, count)
        for (expected, actual), count in counts.items()
        if expected is not None and actual is not None
    ]
    return WordErrors(
        estimate.value,
        estimate.low,
        estimate.high,
        substitutions=sum(confusion.times for confusion in confusions),
        deletions=sum(count for (_, actual), count in counts.items() if actual is None),
        insertions=sum(count for (expected, _), count in counts.items() if expected is None),
        reference_tokens=sum(map(len, references)),
        confusions=tuple(
            sorted(confusions, key=lambda confusion: (-confusion.times, confusion))[:max_confusions]
        ),
    )


def _find_errors(hypothesis: Sentence, reference: Sentence) -> list[tuple[str | None, str | None]]:
    """Return the (reference, hypothesis) tokens that differ in the cheapest alignment. None is a gap."""
    if hypothesis == reference:
        return []
    costs = [[GAP_COST * j for j in range(len(hypothesis) + 1)]]
    for reference_token in reference:
        previous_row = costs[-1]
        row = [previous_row[0] + GAP_COST]
        for j, hypothesis_token in enumerate(hypothesis):
            substitution_cost = 0 if reference_token == hypothesis_token else SUBSTITUTION_COST
            row.append(min(previous_row[j] + substitution_cost, min(row[j], previous_row[j + 1]) + GAP_COST))
        costs.append(row)
    errors: list[tuple[str | None, str | None]] = []
    i, j = len(reference), len(hypothesis)
    while i or j:
        is_mismatch = i > 0 and j > 0 and reference[i - 1] != hypothesis[j - 1]
        if i and j and costs[i][j] == costs[i - 1][j - 1] + (SUBSTITUTION_COST if is_mismatch else 0):
            i, j = i - 1, j - 1
            if is_mismatch:
                errors.append((reference[i], hypothesis[j]))
        elif j and costs[i][j] == costs[i][j - 1] + GAP_COST:
            j -= 1
            errors.append((None, hypothesis[j]))
        else:
            i -= 1
            errors.append((reference[i], None))
    return errors
