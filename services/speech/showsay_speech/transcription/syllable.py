"""The output type and interface of the transcription backends."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from showsay.arrays import Floats


@dataclass(frozen=True)
class Syllable:
    text: str
    start_s: float
    end_s: float


type Transcriber = Callable[[Floats], list[Syllable]]
"""Transcribes one phrase of 16 kHz samples, whose leading and trailing silence has been trimmed."""


def build_syllables(texts: list[str], boundaries_s: Floats) -> list[Syllable]:
    """Return N contiguous syllables from N `texts` and N + 1 `boundaries_s`."""
    intervals_s = pairwise(boundaries_s.tolist())
    return [Syllable(text, start_s, end_s) for text, (start_s, end_s) in zip(texts, intervals_s, strict=True)]
