"""Token-id sentences, and the interface and helpers that every text engine shares."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

type Sentence = tuple[int, ...]
type Pair = tuple[Sentence, Sentence]
type Ranking = list[tuple[Sentence, float]]  # distinct outputs and their log scores, best first
type Trial = tuple[Ranking, Sentence]  # the outputs for a held-out source, and its reference
type Progress = Callable[[float], None]
type Arrays = dict[str, NDArray[Any]]

# Special tokens have ids and no spelling, so they cannot collide with a user's tokens.
UNKNOWN, START, END, FIRST_TOKEN = range(4)

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 100


class Engine(Protocol):
    """A trained translator of token ids."""

    def rank(self, sources: Sequence[Sentence], nbest: int) -> list[Ranking]:
        """Return from 1 to `nbest` outputs for each of `sources`, none of which is empty."""

    def arrays(self) -> Arrays:
        """Return the parameters by name, from which `Family.load` restores the engine."""

    def export(self, source: Vocabulary, target: Vocabulary) -> dict[str, str]:
        """Return human-readable files that describe the model, by file name."""


class Family(Protocol):
    """A module that implements one or more engines. docs/extending.md explains how to add one."""

    def train(
        self,
        engine: str,
        pairs: Sequence[Pair],
        source_size: int,
        target_size: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Engine, list[Trial]]:
        """Train an engine in one direction.

        Args:
            engine: Its key in `TEXT_ENGINES`.
            pairs: (source, target) sentences, none of them empty.
            source_size: The size of the source vocabulary, including the special ids.
            target_size: The same for the target.
            rng: The only source of randomness.
            progress: Called with the completed fraction. It raises to cancel.

        Returns:
            The engine, and its trials on held-out pairs, which calibrate its confidence.
        """

    def load(self, arrays: Arrays) -> Engine:
        """Return the engine whose `Engine.arrays` returned `arrays`."""


class Vocabulary:
    """The mapping between tokens and ids, in order of first occurrence."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = tuple(dict.fromkeys(tokens))
        self._ids = {token: token_id for token_id, token in enumerate(self.tokens, FIRST_TOKEN)}

    def __len__(self) -> int:
        return FIRST_TOKEN + len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> Sentence:
        """Return the ids of `tokens`, with `UNKNOWN` for any not in the vocabulary."""
        return tuple(self._ids.get(token, UNKNOWN) for token in tokens)

    def decode(self, sentence: Sentence) -> tuple[str, ...]:
        """Return the tokens of `sentence`, which must have no special ids."""
        return tuple(self.tokens[token_id - FIRST_TOKEN] for token_id in sentence)


def hold_out(pairs: Sequence[Pair], rng: np.random.Generator) -> tuple[list[int], list[int]]:
    """Return the training indices and the held-out indices of `pairs`, shuffled by `rng`.

    A pair is held out only if each of its tokens also occurs in a training pair.
    """
    tokens = [{(side, token) for side in (0, 1) for token in pair[side]} for pair in pairs]
    remaining = Counter(chain.from_iterable(tokens))
    held_out_count = min(int(HELD_OUT_SHARE * len(pairs)), MAX_HELD_OUT)
    held_out_indices: list[int] = []
    training_indices: list[int] = []
    for index in rng.permutation(len(pairs)).tolist():
        if len(held_out_indices) < held_out_count and all(remaining[token] > 1 for token in tokens[index]):
            remaining.subtract(tokens[index])
            held_out_indices.append(index)
        else:
            training_indices.append(index)
    return training_indices, held_out_indices


def length_ratio(pairs: Sequence[Pair]) -> float:
    """Return the number of source tokens per target token in `pairs`."""
    return sum(len(source) for source, _ in pairs) / sum(len(target) for _, target in pairs)


def flatten(sentences: Iterable[Sentence]) -> NDArray[np.int32]:
    """Pack `sentences` into one array: their count, their lengths, then their tokens."""
    sentence_list = list(sentences)
    return np.array(
        [len(sentence_list), *map(len, sentence_list), *chain.from_iterable(sentence_list)], np.int32
    )


def unflatten(array: NDArray[np.int32]) -> list[Sentence]:
    """Return the sentences that `flatten` packed into `array`."""
    count = int(array[0])
    tokens = array[1 + count :].tolist()
    offsets = [0, *array[1 : 1 + count].cumsum().tolist()]
    return [tuple(tokens[start:stop]) for start, stop in pairwise(offsets)]


def section(arrays: Arrays, name: str) -> Arrays:
    """Return the `arrays` that `named` prefixed with `name`, without the prefix."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def named(name: str, arrays: Arrays) -> Arrays:
    """Return `arrays` with `name` as a prefix of each key."""
    return {f"{name}/{key}": array for key, array in arrays.items()}
