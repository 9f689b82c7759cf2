"""A learning curve, measured on held-out episodes."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """The scores of one training set size, as fractions of the held-out utterances."""

    training_count: int
    correct_fraction: float
    accepted_fraction: float  # confident enough to act on
    false_accept_fraction: float


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """One cell of a confusion matrix. A name is empty where the role was not filled."""

    kind: str
    expected: str
    predicted: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A learning curve, and the confusions at its last point."""

    held_out_count: int
    curve: Sequence[CurvePoint]
    confusions: Sequence[Confusion]
