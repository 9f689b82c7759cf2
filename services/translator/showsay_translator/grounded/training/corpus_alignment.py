"""The state of training: the vocabulary, and every utterance's alignment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from showsay.arrays import Ints
from showsay.domain.meaning import Reading, is_discovered_key
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.training.forced_alignment import UtteranceAlignment
from showsay_translator.grounded.vocabulary import Vocabulary, Word


class TokenLocation(NamedTuple):
    utterance_index: int
    position: int


class LocatedToken(NamedTuple):
    location: TokenLocation
    word: int
    token: Token


@dataclass(frozen=True, eq=False)
class CorpusAlignment:
    vocabulary: Vocabulary
    utterances: list[UtteranceAlignment]
    merged_concepts: dict[Word, str]  # a family's concept, to the one that it was merged into
    fixed_concepts: frozenset[str] = frozenset()  # discovered concepts that are known to be distinct

    @property
    def sentences(self) -> list[list[Token]]:
        return [utterance.tokens for utterance in self.utterances]

    def is_provisional(self, concept: str) -> bool:
        """Return whether `concept` may be merged into another whose word sounds the same."""
        return is_discovered_key(concept) and concept not in self.fixed_concepts

    def count_word_tokens(self) -> Ints:
        """Return the (W,) number of tokens of each word."""
        entries = [token.entry for tokens in self.sentences for token in tokens]
        return np.bincount(self.vocabulary.entry_words[entries], minlength=len(self.vocabulary.words))

    def apply_merges(self, reading: Reading) -> Reading:
        """Return `reading` with each merged concept replaced by its target."""
        meaning = dict(reading.meaning)
        for role, family in self.vocabulary.family_by_role.items():
            if role in meaning:
                meaning[role] = self.merged_concepts.get(Word(family, meaning[role]), meaning[role])
        return replace(reading, meaning=meaning)

    def reassign_tokens(self, new_words: Mapping[TokenLocation, int | None]) -> CorpusAlignment:
        """Return a copy in which each token in `new_words` has that word, or is deleted for None."""
        utterances = list(self.utterances)
        for index in {location.utterance_index for location in new_words}:
            tokens = []
            for position, token in enumerate(utterances[index].tokens):
                word = new_words.get(TokenLocation(index, position), self.vocabulary.get_word(token.entry))
                if word is not None:
                    entry = self.vocabulary.find_entry(self.vocabulary.get_role(token.entry), word)
                    tokens.append(replace(token, entry=entry))
            utterances[index] = UtteranceAlignment(tokens, utterances[index].reading)
        return replace(self, utterances=utterances)

    def iter_tokens(self) -> Iterator[LocatedToken]:
        """Yield every token, in order."""
        for index, utterance in enumerate(self.utterances):
            for position, token in enumerate(utterance.tokens):
                yield LocatedToken(
                    TokenLocation(index, position), self.vocabulary.get_word(token.entry), token
                )

    def get_expected_concept(self, location: TokenLocation) -> str | None:
        """Return the concept that perception or a label gives the role of the token at `location`."""
        utterance = self.utterances[location.utterance_index]
        if utterance.reading is None:
            return None
        role = self.vocabulary.get_role(utterance.tokens[location.position].entry)
        return self.apply_merges(utterance.reading).meaning.get(role)
