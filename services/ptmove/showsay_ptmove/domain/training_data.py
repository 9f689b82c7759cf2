"""The inputs and results of the workers' training calls. Concepts are named by the models' keys."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from showsay.domain.meaning import Beliefs, Event, Interpretation, Reading
from showsay.scene import Scene
from showsay_ptmove.domain.learner_state import ModelBlob


@dataclass(frozen=True)
class Evidence:
    """What labels and perception say about one episode."""

    labels: Reading
    events: Sequence[Event]
    beliefs: Beliefs


@dataclass(frozen=True)
class LabelAssignment:
    """Which of a scene's tracks an object label refers to."""

    label: str
    track_probabilities: Sequence[float]  # in the scene's order


@dataclass(frozen=True)
class Grounding:
    """An episode's distribution over interpretations, and its marginal for each model."""

    interpretations: Sequence[Interpretation]  # most probable first
    readings: Sequence[Reading]
    events: Sequence[Event]
    label_assignments: Sequence[LabelAssignment]


@dataclass(frozen=True)
class AppearanceExample:
    """One episode, for training the appearance model."""

    scene: Scene
    label_assignments: Sequence[LabelAssignment]


@dataclass(frozen=True)
class AppearanceTrainingResult:
    """An appearance model."""

    model: ModelBlob
    beliefs: Sequence[Beliefs]  # for each example, with its own labels held out


@dataclass(frozen=True)
class MotionExample:
    """One episode, for training the motion model."""

    scene: Scene
    events: Sequence[Event]


@dataclass(frozen=True)
class LearnedMotion:
    """A summary of one motion's model."""

    key: str
    has_landmark: bool
    coordinate_system: str
    mean_path_m: Sequence[float]
    agreement: float = 1.0  # the fraction of its episodes in its main mode


@dataclass(frozen=True)
class MotionTrainingResult:
    """A motion model."""

    model: ModelBlob
    motions: Sequence[LearnedMotion]


@dataclass(frozen=True)
class MotionEvidence:
    """An episode's discovered motion, and the descriptor of its path."""

    episode_id: str
    key: str
    path_features: Sequence[float]


@dataclass(frozen=True)
class MotionGroup:
    """The episodes of one motion, by speech and perception jointly."""

    episode_ids: Sequence[str]
    key: str  # that most of them had; several groups may have the same one
    is_distinct: bool  # whether both speech and perception separate it from every other group


@dataclass(frozen=True)
class SpeechExample:
    """One episode, for training the speech model."""

    episode_id: str
    features: bytes  # empty if it has no speech
    readings: Sequence[Reading]
    fixed_roles: Collection[str]  # those whose concepts are never split or merged


@dataclass(frozen=True)
class LearnedWord:
    """A summary of the words for one concept."""

    role: str
    concept_key: str
    word_count: int
    token_count: int
    confidence: float


@dataclass(frozen=True)
class SpeechTrainingResult:
    """A speech model."""

    model: ModelBlob | None  # None if no example has speech
    pseudo_labels: Sequence[Reading]  # for each example; empty if the base model cannot be updated with them
    words: Sequence[LearnedWord]
