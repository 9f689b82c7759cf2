"""What training needs from perception and the workers. The real clients document each method."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from showsay.domain.meaning import Beliefs, Event, Reading
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio, Sight
from showsay_ptmove.domain.learner_state import LearnerSettings, ModelBlob
from showsay_ptmove.domain.speech import AlignedUtterance, EncodedSpeech
from showsay_ptmove.domain.training_data import (
    AppearanceExample,
    AppearanceTrainingResult,
    Evidence,
    Grounding,
    MotionEvidence,
    MotionExample,
    MotionGroup,
    MotionTrainingResult,
    SpeechExample,
    SpeechTrainingResult,
)
from showsay_ptmove.perception import PerceptionClient


class FeatureSource(Protocol):
    """See `PerceptionClient`."""

    def load_training_speech(self, audio: Audio) -> EncodedSpeech: ...

    def load_scene(self, visual_input: Sight, *, persist: bool) -> Scene: ...


class AppearanceTrainer(Protocol):
    """See `VisionClient`."""

    def classify_objects(self, scene: Scene, model: ModelBlob) -> Beliefs: ...

    def cluster_objects(
        self, scenes: Sequence[Scene], beliefs: Sequence[Beliefs], key_prefix: str
    ) -> list[Beliefs]: ...

    def train_appearance(
        self, examples: Sequence[AppearanceExample], *, classifier: str, seed: int, base: ModelBlob | None
    ) -> AppearanceTrainingResult: ...


class MotionTrainer(Protocol):
    """See `MotionClient`."""

    def recognize_motions(self, scenes: Sequence[Scene], model: ModelBlob | None) -> list[list[Event]]: ...

    def cluster_motions(self, scenes: Sequence[Scene], key_prefix: str, seed: int) -> list[list[Event]]: ...

    def describe_paths(self, scenes: Sequence[Scene], events: Sequence[Event]) -> list[Sequence[float]]: ...

    def train_motions(
        self, examples: Sequence[MotionExample], *, seed: int, base: ModelBlob | None
    ) -> MotionTrainingResult: ...


class LanguageTrainer(Protocol):
    """See `TranslatorClient`."""

    def ground_episodes(self, evidence: Iterable[Evidence]) -> list[Grounding]: ...

    def merge_synonyms(self, evidence: Iterable[Evidence]) -> list[Reading]: ...

    def separate_motions(self, evidence: Sequence[MotionEvidence], model: ModelBlob) -> list[MotionGroup]: ...

    def list_aligned_utterances(self, model: ModelBlob) -> list[AlignedUtterance]: ...

    def train_speech(
        self,
        generate_examples: Callable[[], Iterable[SpeechExample]],
        *,
        seed: int,
        base: ModelBlob | None,
        key_prefix: str,
        propose_splits: bool,
        on_progress: Callable[[float], None],
    ) -> SpeechTrainingResult: ...


@dataclass(frozen=True, kw_only=True)
class TrainingBackend:
    """The clients that one training run calls, and its settings."""

    settings: LearnerSettings
    features: FeatureSource
    vision: AppearanceTrainer
    motion: MotionTrainer
    translator: LanguageTrainer

    @classmethod
    def from_perception(cls, perception: PerceptionClient) -> Self:
        """Return the backend that calls the workers of `perception`, with its settings."""
        return cls(
            settings=perception.settings,
            features=perception,
            vision=perception.workers.vision,
            motion=perception.workers.motion,
            translator=perception.workers.translator,
        )
