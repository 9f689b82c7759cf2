"""The results of `segment` and `babble`. Their fields are the command line's JSON keys."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from showsay.arrays import Ints
from showsay.v1 import ptmove_pb2 as pb


@dataclass(frozen=True)
class Segment:
    """One occurrence of a discovered word. Times are in seconds."""

    file: str | None
    start: float
    end: float
    word: str  # word-1 is the commonest type
    distance: float  # from its type's centre: the least marks the most typical token
    heard: str | None = None  # the command that a listener took it for


@dataclass(frozen=True)
class Discovery:
    """The result of `segment`."""

    segments: list[Segment]
    durations: dict[str | None, float]  # each recording's seconds, by file
    encoder: str

    @classmethod
    def from_proto(cls, files: list[str | None], response: pb.SegmentSpeechResponse) -> Self:
        commands = response.heard or [""] * len(response.segments)
        segments = [
            Segment(
                files[segment.recording],
                round(segment.start_s, 3),
                round(segment.end_s, 3),
                f"word-{segment.word}",
                round(segment.distance, 4),
                command or None,
            )
            for segment, command in zip(response.segments, commands, strict=True)
        ]
        return cls(segments, dict(zip(files, response.durations_s, strict=True)), response.encoder)


@dataclass(frozen=True)
class Attempt:
    """One of an agent's episodes."""

    episode: int  # from 1, counted over the agent's life
    steps: int
    optimum: float  # the start's L1 distance over the fraction of commands obeyed
    reached: bool  # false if it hit the step limit
    path: Ints = field(repr=False, compare=False)  # (steps + 1, 3)
    played: list[int] = field(repr=False)  # at each step, a segment's index in the discovery
    heard: list[str | None] = field(repr=False)  # and the command that the listener took it for

    @classmethod
    def from_proto(cls, response: pb.BabbleResponse) -> Self:
        attempt, commands = response.attempt, [command or None for command in response.heard]
        path = np.reshape(attempt.positions, (-1, 3))
        return cls(
            attempt.episode,
            len(attempt.played),
            attempt.optimum,
            attempt.reached,
            path,
            list(attempt.played),
            commands,
        )
