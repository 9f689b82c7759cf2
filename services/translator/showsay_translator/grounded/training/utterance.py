"""One episode's input to training."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from showsay.algorithms.lda import LinearProjection
from showsay.domain.meaning import Meaning, Reading
from showsay.domain.speech_features import SpeechFeatures
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance


@dataclass(frozen=True, eq=False)
class Utterance:
    features: SpeechFeatures
    readings: Sequence[Reading]
    """Its possible meanings, with probabilities. A labeled episode has one."""
    audio_key: str = ""
    """Identifies its audio, for synthesis."""
    fixed_roles: frozenset[str] = frozenset()
    """The roles whose concepts are never split or merged: from labels, track names or an earlier pass."""

    @property
    def is_trainable(self) -> bool:
        """Whether it has both speech and a meaning."""
        return len(self.features.frames) > 0 and any(reading.meaning for reading in self.readings)

    @property
    def best_reading(self) -> Reading:
        return max(self.readings, key=lambda reading: reading.probability)

    @property
    def fixed_meaning(self) -> Meaning:
        """The concepts in `fixed_roles` on which all of its readings agree."""
        return {
            role: concept
            for role, concept in self.best_reading.meaning.items()
            if role in self.fixed_roles and all(other.meaning.get(role) == concept for other in self.readings)
        }

    def project_features(self, projection: LinearProjection) -> ProjectedUtterance:
        """Return its features, augmentations included, under `projection`."""
        return ProjectedUtterance.from_variants(self.features.variants, self.features.levels_db, projection)

    def remove_roles(self, roles: Collection[str]) -> Utterance:
        """Return a copy whose readings neither fill `roles` nor leave them open."""
        readings = [
            Reading(
                {role: concept for role, concept in reading.meaning.items() if role not in roles},
                reading.probability,
                reading.open_roles.difference(roles),
            )
            for reading in self.readings
        ]
        return replace(self, readings=readings)
