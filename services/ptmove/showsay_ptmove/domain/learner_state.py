"""A learner's settings, concepts and models at one revision."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Final, Self

from showsay.config.versions import DERIVED_VERSION
from showsay.errors import UntaughtError
from showsay_ptmove.domain.concept_registry import ConceptRegistry

# The names of the models in the store.
SPEECH_MODEL: Final = "speech"
MOTION_MODEL: Final = "motions"
GEOMETRY_MODEL: Final = "geometry"
APPEARANCE_MODEL: Final = "looks"


@dataclass(frozen=True)
class ModelBlob:
    """A serialized model, which only the worker that trained it can parse."""

    sha256: str
    content: bytes = field(repr=False)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Return `content` with its digest."""
        return cls(hashlib.sha256(content).hexdigest(), content)


@dataclass(frozen=True)
class LearnerSettings:
    """How a learner trains. None selects the worker's default."""

    speech_encoder: str | None = None
    image_encoder: str | None = None
    classifier: str | None = None
    seed: int | None = None

    def override(self, changes: LearnerSettings) -> LearnerSettings:
        """Return these settings with every field that `changes` sets."""
        return replace(self, **{name: value for name, value in asdict(changes).items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class Concept:
    """What the learner knows of one object class, motion or slot value."""

    kind: str
    id: str
    name: str = ""
    is_discovered: bool = False
    roles: Sequence[str] = ()  # those that it has filled
    episode_count: int = 0
    has_landmark: bool | None = None  # None unless it is a motion that was demonstrated
    coordinate_system: str = ""
    mean_path_m: Sequence[float] = ()  # x, y and z of each point, in `coordinate_system`
    word_count: int = 0
    token_count: int = 0  # occurrences of its words
    word_confidence: float = 0.0  # the probability that its words mean it


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnerState:
    """Everything that training derived from a learner's episodes."""

    name: str
    settings: LearnerSettings = field(default_factory=LearnerSettings)
    episode_count: int = 0
    concepts: Sequence[Concept] = ()
    models: Mapping[str, ModelBlob] = field(default_factory=dict)
    registry: ConceptRegistry = field(default_factory=ConceptRegistry)
    derived_version: int = DERIVED_VERSION
    revision: int = 0
    lazy_models: dict[str, ModelBlob] = field(default_factory=dict)  # cache of `get_or_build_lazy_model`

    def require_speech_model(self) -> ModelBlob:
        """Return the speech model, or raise `UntaughtError`."""
        if SPEECH_MODEL not in self.models:
            raise self.build_untaught_error("words", "audio, and video, tracks or labels")
        return self.models[SPEECH_MODEL]

    def require_motion_model(self) -> ModelBlob:
        """Return the motion model, or raise `UntaughtError`."""
        if MOTION_MODEL not in self.models:
            raise self.build_untaught_error("motions", "video or tracks")
        return self.models[MOTION_MODEL]

    def build_untaught_error(self, missing: str, required_columns: str) -> UntaughtError:
        """Return the error that says that `missing` is learned from a lesson's `required_columns`."""
        knowledge = f"no {missing}" if self.episode_count else "nothing"
        return UntaughtError(
            f'The learner "{self.name}" knows {knowledge} yet. Teach it a lesson with {required_columns}.'
        )
