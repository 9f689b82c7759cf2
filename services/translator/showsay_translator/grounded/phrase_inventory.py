"""The aligned training utterances, and statistics of their role orders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from showsay.algorithms.kmeans import normalize_rows
from showsay.arrays import Floats, Ints
from showsay.domain.meaning import LANDMARK, MOTION, Meaning, Reading
from showsay.domain.speech_features import SpeechFeatures
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.vocabulary import Vocabulary

_MIN_LANDMARK_FRACTION = 0.1  # of phrases; fewer landmarks than this may all be misalignments
_OUTLIER_FIT = 0.5
_STORED_DIMENSIONS = 32  # of each frame: enough for join costs


@dataclass(frozen=True, eq=False, kw_only=True)
class Phrase:
    """One aligned training utterance."""

    audio_key: str
    checksum: int  # of its `SpeechFeatures`
    start_s: float
    hop_s: float
    tokens: list[Token]
    token_fits: list[float]
    frames: Floats  # (T, 32) unit vectors
    motion: str = ""  # that it was taught with, which a token of a shared word does not tell

    @classmethod
    def from_alignment(
        cls,
        audio_key: str,
        features: SpeechFeatures,
        projected: ProjectedUtterance,
        tokens: list[Token],
        token_fits: Floats,
        reading: Reading | None,
    ) -> Self:
        """Build the phrase of one utterance, given both as `features` and `projected`, and its `reading`."""
        return cls(
            audio_key=audio_key,
            checksum=features.checksum,
            start_s=features.start_s,
            hop_s=features.hop_s,
            tokens=tokens,
            token_fits=token_fits.round(3).tolist(),
            frames=normalize_rows(projected.frames[:, -_STORED_DIMENSIONS:]).astype(np.float16),
            motion=reading.meaning.get(MOTION, "") if reading else "",
        )

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any], all_frames: Floats) -> Self:
        """Invert `to_metadata`, given the concatenated frames of all phrases."""
        return cls(
            audio_key=metadata["audio_key"],
            checksum=metadata["checksum"],
            start_s=metadata["start_s"],
            hop_s=metadata["hop_s"],
            tokens=[Token(*token) for token in metadata["tokens"]],
            token_fits=metadata["token_fits"],
            frames=all_frames[slice(*metadata["frame_range"])],
            motion=metadata["motion"],
        )

    def to_metadata(self, frame_offset: int) -> dict[str, Any]:
        """Return the phrase as JSON, with its frames stored separately from `frame_offset`."""
        return {
            "audio_key": self.audio_key,
            "checksum": self.checksum,
            "start_s": self.start_s,
            "hop_s": self.hop_s,
            "tokens": [[token.entry, token.start, token.stop] for token in self.tokens],
            "token_fits": self.token_fits,
            "motion": self.motion,
            "frame_range": [frame_offset, frame_offset + len(self.frames)],
        }

    @property
    def is_outlier(self) -> bool:
        """Whether some token fits its word poorly."""
        return min(self.token_fits) < _OUTLIER_FIT


class VerbOrderCounts(NamedTuple):
    order_count: int  # occurrences of a verb with one role order
    verb_count: int  # with any order


@dataclass(frozen=True, eq=False)
class PhraseInventory:
    vocabulary: Vocabulary
    phrases: Sequence[Phrase]

    def get_meaning(self, phrase: Phrase) -> Meaning:
        """Return the meaning of the tokens of `phrase`."""
        return self.vocabulary.build_meaning(token.entry for token in phrase.tokens)

    @property
    def has_spoken_landmarks(self) -> bool:
        """Whether the teacher names landmarks."""
        count = sum(LANDMARK in self.get_meaning(phrase) for phrase in self.phrases)
        return count > _MIN_LANDMARK_FRACTION * len(self.phrases)

    def count_verb_order(self, entries: Ints) -> VerbOrderCounts:
        """Count the verb of a sentence's `entries` in the phrases. Both counts are 0 without a motion."""
        roles = tuple(map(self.vocabulary.get_role, entries.tolist()))
        if MOTION not in roles:
            return VerbOrderCounts(0, 0)
        order_counts = self._order_counts_by_entry[int(entries[roles.index(MOTION)])]
        return VerbOrderCounts(order_counts[roles], order_counts.total())

    def is_fragment(self, entries: Ints) -> bool:
        """Return whether a sentence's `entries` lack a role that always accompanies its roles."""
        roles = set(map(self.vocabulary.get_role, entries.tolist()))
        supersets = [set(order) for order in set().union(*self._order_counts_by_entry) if roles <= set(order)]
        return bool(supersets) and set.intersection(*supersets) != roles

    @cached_property
    def _order_counts_by_entry(self) -> list[Counter[tuple[str, ...]]]:
        counts: list[Counter[tuple[str, ...]]] = [Counter() for _ in self.vocabulary.entry_labels]
        for phrase in self.phrases:
            order = tuple(self.vocabulary.get_role(token.entry) for token in phrase.tokens)
            for token in phrase.tokens:
                counts[token.entry][order] += 1
        return counts
