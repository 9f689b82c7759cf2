"""Unit selection: the clips of training utterances whose concatenation expresses a meaning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from showsay.arrays import Floats, Ints
from showsay.domain.meaning import MOTION, OBJECT, Meaning, get_concept_kind
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.phrase_inventory import Phrase, PhraseInventory


@dataclass(frozen=True)
class UnitSelectionConfig:
    """Heuristic values, on the scale of a token's fit; no tuning data is recorded for them."""

    other_role_penalty: float = 0.15  # a word's edges are coarticulated with its role's particles
    splice_penalty: float = 0.05
    same_pattern_bonus: float = 0.6
    join_search_frames: int = 3  # beyond a word's boundary
    outer_join_bonus: float = 0.25  # for a join as far from the word as allowed


CONFIG = UnitSelectionConfig()


@dataclass(frozen=True)
class Clip:
    audio_key: str
    start_s: float
    end_s: float
    role: str  # empty for filler
    concept: str


class _Unit(NamedTuple):
    phrase: Phrase
    token: Token
    fit: float


class _Join(NamedTuple):
    cosine: float
    carrier_frame: int
    source_frame: int


class _Splice(NamedTuple):
    """Replaces the carrier's frames from `start` to `stop`."""

    start: int
    stop: int
    clip: Clip


class UnitSelector:
    def __init__(self, inventory: PhraseInventory) -> None:
        self._inventory = inventory
        self._vocabulary = inventory.vocabulary

    def list_concept_clips(self, role: str, concept: str) -> list[Clip]:
        """Return the best-fitting clip of each word of `concept`, then the second best of each, and so on."""
        clips_by_word: dict[int, list[Clip]] = {}
        for phrase, token, _ in sorted(self._iter_units(role, concept), key=lambda unit: -unit.fit):
            clip = _build_clip(phrase, token.start, token.stop, role, concept)
            clips_by_word.setdefault(self._vocabulary.get_word(token.entry), []).append(clip)
        ranked_words = sorted(clips_by_word.values(), key=len, reverse=True)
        max_count = max(map(len, ranked_words), default=0)
        return [clips[rank] for rank in range(max_count) for clips in ranked_words if rank < len(clips)]

    def list_word_clips(self, phrase: Phrase) -> list[Clip]:
        """Return a clip for each token of `phrase`."""
        labels = self._vocabulary.entry_labels
        return [_build_clip(phrase, token.start, token.stop, *labels[token.entry]) for token in phrase.tokens]

    def select_clips(self, meaning: Meaning) -> list[Clip]:
        """Return the clips that express `meaning`, in order, or none if a concept has no word.

        A carrier phrase with the same roles supplies the order, the particles and the verb's ending, and
        the words that differ are spliced into it. Without a carrier, the words are spoken in isolation.
        """
        concept_clips = [self.list_concept_clips(role, concept) for role, concept in meaning.items()]
        if not all(concept_clips):
            return []
        carriers = [
            phrase
            for phrase in self._inventory.phrases
            if self._inventory.get_meaning(phrase).keys() == meaning.keys()
        ]
        if not carriers:
            return [clips[0] for clips in concept_clips]
        carrier = max(carriers, key=lambda phrase: self._rank_carrier(phrase, meaning))
        clips, position = [], 0
        for token in carrier.tokens:
            role, concept = self._vocabulary.entry_labels[token.entry]
            if concept == meaning[role]:
                clip = _build_clip(carrier, token.start, token.stop, role, concept)
                splice = _Splice(token.start, token.stop, clip)
            else:
                splice = self._select_splice(carrier, token, meaning[role], position)
            if position < splice.start:
                clips.append(_build_clip(carrier, position, splice.start))
            clips.append(splice.clip)
            position = splice.stop
        if position < len(carrier.frames):
            clips.append(_build_clip(carrier, position, len(carrier.frames)))
        return clips

    def _select_splice(self, carrier: Phrase, slot: Token, concept: str, min_start: int) -> _Splice:
        """Select the unit that replaces `slot`, and the two joins.

        Word boundaries are imprecise, so the joins lie outside the word, where the two phrases are most
        similar. A phrase of the same pattern may supply the whole context, so none of the old word remains.
        """
        role = self._vocabulary.get_role(slot.entry)
        scored_splices = []
        for source, token, fit in self._iter_units(role, concept):
            has_same_role = self._vocabulary.get_role(token.entry) == role
            has_same_pattern = has_same_role and self._get_pattern(source) == self._get_pattern(carrier)
            radius = (
                len(carrier.frames) + len(source.frames) if has_same_pattern else CONFIG.join_search_frames
            )
            left_points = _list_join_points(carrier, slot, -1, min(radius, slot.start - min_start))
            right_points = _list_join_points(carrier, slot, 1, radius)
            left = _find_best_join(carrier, left_points, source, _list_join_points(source, token, -1, radius))
            right = _find_best_join(
                carrier, right_points, source, _list_join_points(source, token, 1, radius)
            )
            score = fit + left.cosine + right.cosine + (CONFIG.same_pattern_bonus if has_same_pattern else 0)
            clip = _build_clip(source, left.source_frame, right.source_frame, role, concept)
            scored_splices.append((score, _Splice(left.carrier_frame, right.carrier_frame, clip)))
        _, best_splice = max(scored_splices, key=lambda item: item[0])
        return best_splice

    def _get_pattern(self, phrase: Phrase) -> list[int | str]:
        """Return the roles in order, with the motion's entry instead of its role."""
        roles = [self._vocabulary.get_role(token.entry) for token in phrase.tokens]
        return [
            token.entry if role == MOTION else role for token, role in zip(phrase.tokens, roles, strict=True)
        ]

    def _iter_units(self, role: str, concept: str) -> Iterator[_Unit]:
        vocabulary = self._vocabulary
        # Object roles share their words, so any of them serves if `role` itself was never taught.
        lookup_role = next(
            (
                other
                for other in vocabulary.roles
                if get_concept_kind(other) == get_concept_kind(role) == OBJECT
            ),
            role,
        )
        words = vocabulary.find_words(lookup_role, concept)
        for phrase in self._inventory.phrases:
            for token, fit in zip(phrase.tokens, phrase.token_fits, strict=True):
                if vocabulary.get_word(token.entry) in words:
                    penalty = 0 if vocabulary.get_role(token.entry) == role else CONFIG.other_role_penalty
                    yield _Unit(phrase, token, fit - penalty)

    def _rank_carrier(self, phrase: Phrase, meaning: Meaning) -> tuple[bool, float]:
        """Return a sort key that prefers the same motion, then good fits and few splices."""
        carrier_meaning = self._inventory.get_meaning(phrase)
        splice_count = sum(carrier_meaning[role] != concept for role, concept in meaning.items())
        has_same_motion = carrier_meaning.get(MOTION) == meaning.get(MOTION)
        return has_same_motion, min(phrase.token_fits) - CONFIG.splice_penalty * splice_count


def _build_clip(phrase: Phrase, start: int, stop: int, role: str = "", concept: str = "") -> Clip:
    start_s, end_s = phrase.start_s + phrase.hop_s * start, phrase.start_s + phrase.hop_s * stop
    return Clip(phrase.audio_key, start_s, end_s, role, concept)


def _list_join_points(phrase: Phrase, token: Token, direction: Literal[-1, 1], max_distance: int) -> Ints:
    """Return the frame boundaries before (-1) or after (1) `token`, nearest first, up to the next word."""
    boundary = token.start if direction < 0 else token.stop
    limits = [0, len(phrase.frames)]
    limits += [limit for other in phrase.tokens if other != token for limit in (other.start, other.stop)]
    gap_frames = min(distance for limit in limits if (distance := direction * (limit - boundary)) >= 0)
    return boundary + direction * np.arange(min(max_distance, gap_frames) + 1)


def _stack_join_frames(phrase: Phrase, boundaries: Ints) -> Floats:
    """Return the two frames around each boundary, concatenated."""
    frames = phrase.frames.take(boundaries[:, None] + [-1, 0], axis=0, mode="clip")
    return frames.reshape(len(boundaries), -1).astype(np.float32)


def _find_best_join(carrier: Phrase, carrier_points: Ints, source: Phrase, source_points: Ints) -> _Join:
    cosines = _stack_join_frames(carrier, carrier_points) @ _stack_join_frames(source, source_points).T / 2
    distances = np.minimum.outer(
        np.linspace(0, 1, len(carrier_points)), np.linspace(0, 1, len(source_points))
    )
    row, column = np.unravel_index((cosines + CONFIG.outer_join_bonus * distances).argmax(), cosines.shape)
    return _Join(float(cosines[row, column]), int(carrier_points[row]), int(source_points[column]))
