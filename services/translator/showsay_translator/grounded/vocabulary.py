"""Roles, the words that can fill them, and the constraints that an episode's readings put on both."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Bools, Floats, Ints
from showsay.domain.meaning import DISCOVERED_KEY_PREFIX, OBJECT, Meaning, Reading, get_concept_kind
from showsay_translator.grounded.acoustic.spans import GAP, Token

UNKNOWN_CONCEPT = (
    DISCOVERED_KEY_PREFIX  # of each family's unknown word, which has no template and absorbs new words
)
DELETED_CONCEPT = ""  # of a word that was merged into another


class Word(NamedTuple):
    family: int
    concept: str


class EntryLabel(NamedTuple):
    role: str
    concept: str


@dataclass(frozen=True, eq=False)
class ReadingConstraints:
    """N readings as arrays, over a vocabulary's E entries and R roles."""

    probabilities: Floats  # (N,)
    entry_odds: Floats  # (N, E) from 0 to 1, that a reading allows each entry
    omission_odds: Floats  # (N, R) likewise, that it allows each role to be unspoken
    is_fillable: Bools  # (N, R)

    @property
    def allowed_entries(self) -> Ints:
        return np.flatnonzero(self.entry_odds.any(axis=0))

    @property
    def is_required(self) -> Bools:
        """(N, R) whether each role must be spoken."""
        return np.asarray(self.omission_odds == 0)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The roles of one family share their words. An entry is a word in one role of its family.

    A concept with synonyms has several words. Words are only appended, so entry indices are stable.
    """

    family_by_role: dict[str, int]
    words: tuple[Word, ...]

    @cached_property
    def roles(self) -> tuple[str, ...]:
        return tuple(self.family_by_role)

    @cached_property
    def word_families(self) -> Ints:
        return np.array([word.family for word in self.words])

    @cached_property
    def entries(self) -> Ints:
        """(E, 2) role and word indices."""
        is_same_family = np.equal.outer(self.word_families, list(self.family_by_role.values()))
        return np.argwhere(is_same_family)[:, ::-1]

    @property
    def entry_roles(self) -> Ints:
        return self.entries[:, 0]

    @property
    def entry_words(self) -> Ints:
        return self.entries[:, 1]

    @cached_property
    def entry_labels(self) -> list[EntryLabel]:
        return [EntryLabel(self.roles[role], self.words[word].concept) for role, word in self.entries]

    @cached_property
    def entry_concepts(self) -> NDArray[np.object_]:
        return np.array([label.concept for label in self.entry_labels], object)

    @cached_property
    def open_constraints(self) -> ReadingConstraints:
        """The constraints for recognition, which leave every role open."""
        return self.build_constraints([Reading({}, 1.0, frozenset(self.roles))])

    def get_role(self, entry: int) -> str:
        """Return the name of the role of `entry`."""
        return self.entry_labels[entry].role

    def get_word(self, entry: int) -> int:
        """Return the index of the word of `entry`."""
        return int(self.entries[entry, 1])

    def find_entry(self, role: str, word: int) -> int:
        """Return the index of the entry for `word` in `role`, which must be of its family."""
        return int(np.flatnonzero((self.entries == (self.roles.index(role), word)).all(axis=1))[0])

    def find_words(self, role: str, concept: str) -> list[int]:
        """Return the indices of the words of `concept` in the family of `role`, if there are any."""
        key = self.family_by_role.get(role), concept
        return [index for index, word in enumerate(self.words) if word == key]

    def is_secondary_word(self, word: int, token_counts: Floats | Ints) -> bool:
        """Return whether `word` is not its concept's most frequent, by (W,) `token_counts`."""
        synonyms = [index for index, other in enumerate(self.words) if other == self.words[word]]
        return word != max(synonyms, key=lambda index: token_counts[index])

    def append_words(self, words: Iterable[Word]) -> Vocabulary:
        """Return a copy with `words` appended."""
        return Vocabulary(self.family_by_role, (*self.words, *words))

    def build_meaning(self, entries: Iterable[int]) -> Meaning:
        """Return the meaning of a sentence's `entries`, sorted by role."""
        return dict(sorted(self.entry_labels[entry] for entry in entries))

    def label_frames(self, tokens: Iterable[Token], frame_count: int) -> Ints:
        """Return the (frame_count,) word index of each frame in `tokens`, and GAP for the others."""
        frame_words = np.full(frame_count, GAP)
        for token in tokens:
            frame_words[token.span] = self.get_word(token.entry)
        return frame_words

    def build_constraints(self, readings: Sequence[Reading]) -> ReadingConstraints:
        """Return constraints that allow exactly the sentences that express one of `readings`."""
        is_named = np.array([[role in reading.meaning for role in self.roles] for reading in readings])
        is_open = np.array([[role in reading.open_roles for role in self.roles] for reading in readings])
        concepts = np.array(
            [[reading.meaning.get(role) for role in self.roles] for reading in readings], object
        )
        is_real = (self.entry_concepts != UNKNOWN_CONCEPT) & (self.entry_concepts != DELETED_CONCEPT)
        is_match = concepts[:, self.entry_roles] == self.entry_concepts
        is_allowed = is_match | (is_open & ~is_named)[:, self.entry_roles]
        probabilities = np.array([reading.probability for reading in readings])
        return ReadingConstraints(
            probabilities=probabilities / probabilities.sum(),
            entry_odds=np.where(is_real & is_allowed, 1.0, 0.0),
            omission_odds=np.where(is_named, 0.0, 1.0),
            is_fillable=is_named | is_open,
        )


def build_vocabulary(meanings: Iterable[Meaning]) -> Vocabulary:
    """Return one word for each concept in `meanings`. Roles with mostly the same concepts form a family."""
    concepts: dict[str, set[str]] = {}
    for meaning in meanings:
        for role, concept in meaning.items():
            concepts.setdefault(role, set()).add(concept)
    families = {role: index for index, role in enumerate(concepts)}
    for first, second in combinations(concepts, 2):
        shared_count = len(concepts[first] & concepts[second])
        is_overlapping = shared_count > 1 and 2 * shared_count >= min(
            len(concepts[first]), len(concepts[second])
        )
        if is_overlapping or get_concept_kind(first) == get_concept_kind(second) == OBJECT:
            target, source = families[first], families[second]
            families = {role: target if family == source else family for role, family in families.items()}
    words = {Word(families[role], concept) for role in concepts for concept in concepts[role]}
    words |= {Word(family, UNKNOWN_CONCEPT) for family in families.values()}
    return Vocabulary(families, tuple(sorted(words)))
