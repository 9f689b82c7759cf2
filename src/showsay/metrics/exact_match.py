"""Sentence-level accuracy."""

from showsay.metrics.bootstrap import Estimate, Sentences, estimate_mean, pair_sentences


def compute_exact_match(hypotheses: Sentences, references: Sentences, seed: int = 0) -> Estimate:
    """Return the fraction of `hypotheses` that equal their `references`."""
    return estimate_mean(
        [hypothesis == reference for hypothesis, reference in pair_sentences(hypotheses, references)], seed
    )
