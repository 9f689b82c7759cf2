"""A learner's answers. Their meanings hold concept names, never the models' keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from showsay.domain.meaning import CONFIDENCE_THRESHOLD, Interpretation, Reading, Status
from showsay.scene import FrameName, Scene, Track
from showsay.v1.episode_pb2 import Audio


@dataclass(frozen=True)
class Answer:
    """The best reading of an input, and whether a robot may act on it."""

    status: Status
    reading: Reading | None = None  # None if not understood
    reason: str = ""  # why the status is not UNDERSTOOD, if there is more to say

    @classmethod
    def from_reading(cls, reading: Reading | None, reason: str) -> Self:
        """Classify `reading`. Any `reason` for doubt makes it unsure, however probable it is."""
        if reading is None:
            return cls(Status.NOT_UNDERSTOOD, reason=reason)
        is_confident = reading.probability >= CONFIDENCE_THRESHOLD and not reason
        return cls(Status.UNDERSTOOD if is_confident else Status.UNSURE, reading, reason)


@dataclass(frozen=True)
class Recognition:
    """The readings of an utterance."""

    readings: Sequence[Reading]  # most probable first
    reason: str = ""  # why there are none, or why they are in doubt

    @property
    def answer(self) -> Answer:
        """The answer that the best reading gives."""
        return Answer.from_reading(self.readings[0] if self.readings else None, self.reason)


@dataclass(frozen=True)
class Detection:
    """A track with its most probable name."""

    track_id: int
    name: str | None  # None for an object that was never taught
    confidence: float  # that `name` is right
    position: Sequence[float]  # x, y and z of its first sample, in the user's frame


@dataclass(frozen=True)
class Speech:
    """An utterance of the robot's."""

    text: str  # the concepts' names in spoken order
    wav: bytes  # empty if no audio was requested


@dataclass(frozen=True)
class Plan:
    """The response to a spoken command."""

    answer: Answer
    frame: FrameName
    objects: Mapping[str, Detection] = field(default_factory=dict)  # by role
    path: Track | None = None  # the trajector's center, in `frame`
    interpretation: Interpretation | None = None  # set if a "yes" is enough to execute `path`
    speech: Speech | None = None
    question_id: str | None = None
    scene: Scene | None = None  # as it was when `path` was planned


@dataclass(frozen=True)
class PendingQuestion:
    """A request for confirmation that awaits its reply."""

    learner_name: str
    asked_at_s: float  # since the epoch
    command: Audio
    scene: Scene
    proposed: Interpretation
    rejected: Sequence[Interpretation] = ()


@dataclass(frozen=True)
class Description:
    """What happened in a recording."""

    answer: Answer
    frame: FrameName
    detections: Sequence[Detection]  # every object
    objects: Mapping[str, Detection] = field(default_factory=dict)  # by role
