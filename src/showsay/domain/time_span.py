"""A time interval of a recording."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Span:
    """Seconds within a recording, counted from its beginning."""

    start_s: float = 0.0
    end_s: float = inf


FULL_SPAN = Span()
