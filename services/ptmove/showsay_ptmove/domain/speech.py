"""Encoded speech, aligned words, transcripts and text translations."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from showsay.domain.meaning import Reading
from showsay.domain.time_span import Span

type SentencePair = tuple[Sequence[str], Sequence[str]]  # source and target tokens


@dataclass(frozen=True)
class EncodedSpeech:
    """One utterance, as the speech worker encoded it."""

    features: bytes  # serialized `SpeechFeatures`
    is_silent: bool


@dataclass(frozen=True)
class Clip:
    """An interval of an utterance: a word, or the audio between two words."""

    episode_id: str  # empty for an utterance that was not taught
    span: Span
    role: str  # empty between words
    concept_key: str  # empty between words


@dataclass(frozen=True)
class AlignedUtterance:
    """The words of a taught utterance."""

    words: Sequence[Clip]  # in spoken order; at least one
    has_outlier: bool  # whether a word is acoustically unlike its other occurrences


class Voice(Enum):
    """The voice of synthesized speech."""

    TEACHER = auto()
    ROBOT = auto()


@dataclass(frozen=True)
class TranscriberOptions:
    """Which recognizer transcribes. An empty field selects the default."""

    backend: str = ""
    language: str = ""
    model: str = ""


@dataclass(frozen=True)
class Syllable:
    """One token of a transcript."""

    text: str
    span: Span


class Direction(StrEnum):
    """The direction of a text translation. The values are part of stored models' names."""

    TO_MEANING = "DIRECTION_TO_MEANING"
    TO_SPEECH = "DIRECTION_TO_SPEECH"


@dataclass(frozen=True)
class Hypothesis:
    """One candidate translation of a sentence."""

    tokens: Sequence[str]
    log_score: float  # comparable only among the hypotheses of one sentence
    probability: float


@dataclass(frozen=True)
class RecognizedSpeech:
    """The translator's readings of an utterance."""

    readings: Sequence[Reading]  # most probable first, with concept keys
    has_untaught_speech: bool
