"""Scores of translations and transcripts. Sentences are lists of tokens, with one reference each."""

from dataclasses import dataclass

from showsay.metrics.bleu import Bleu, compute_bleu
from showsay.metrics.bootstrap import Estimate, Sentences
from showsay.metrics.exact_match import compute_exact_match
from showsay.metrics.ribes import compute_ribes
from showsay.metrics.wer import Confusion, WordErrors, compute_wer

__all__ = [
    "Bleu",
    "Confusion",
    "Estimate",
    "Scores",
    "WordErrors",
    "compute_bleu",
    "compute_exact_match",
    "compute_ribes",
    "compute_scores",
    "compute_wer",
]


@dataclass(frozen=True)
class Scores:
    """The corpus-level scores, each with its confidence interval."""

    bleu: Bleu  # 0 to 100
    ribes: Estimate  # 0 to 1
    wer: WordErrors  # errors for each reference token
    exact: Estimate  # 0 to 1
    sentences: int


def compute_scores(hypotheses: Sentences, references: Sentences, seed: int = 0) -> Scores:
    """Score `hypotheses` against `references`, with `seed` for the bootstrap.

    Raises:
        BadInputError: Their counts differ, or are 0.
    """
    return Scores(
        compute_bleu(hypotheses, references, seed),
        compute_ribes(hypotheses, references, seed),
        compute_wer(hypotheses, references, seed),
        compute_exact_match(hypotheses, references, seed),
        len(references),
    )
