"""Train, load and use any of the four translators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import cast

import numpy as np
from safetensors import SafetensorError

from showsay.arrays import pack_arrays, unpack_arrays
from showsay.config.limits import MAX_TOKENS
from showsay.defaults import TEXT_ENGINES
from showsay.errors import BadInputError
from showsay.utils.import_lock import IMPORT_LOCK
from showsay_translator.text.confidence import COMPETITOR_COUNT, TextConfidenceModel, fit_confidence_model
from showsay_translator.text.corpus import UNKNOWN, Engine, Family, Vocabulary, named, section

MAX_NBEST = 100
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[str, ...]
    score: float  # a log score, comparable only among the hypotheses of one sentence
    probability: float  # calibrated, that this hypothesis is correct


@dataclass(frozen=True)
class TextModel:
    """One engine, trained in one direction. Any number of threads may use it at once."""

    engine: str
    source: Vocabulary
    target: Vocabulary
    ranker: Engine
    confidence: TextConfidenceModel

    def translate(self, sentences: Sequence[Sequence[str]], nbest: int = 1) -> list[list[Hypothesis]]:
        """Translate a batch of sentences.

        Args:
            sentences: Token lists. Unknown tokens are skipped, and lower the probability.
            nbest: The maximum number of hypotheses for each sentence.

        Returns:
            Each sentence's distinct hypotheses, best first. A sentence with no known token gets one
            empty hypothesis, with probability 1 if the sentence is empty and 0 otherwise.

        Raises:
            BadInputError: `nbest` is out of range, or a sentence exceeds `MAX_TOKENS`.
        """
        if not 1 <= nbest <= MAX_NBEST:
            raise BadInputError(f"nbest is {nbest}, but must be between 1 and {MAX_NBEST}.")
        for number, sentence in enumerate(sentences, 1):
            _validate_length(sentence, f"sentence {number}")
        sources = [self.source.encode(sentence) for sentence in sentences]
        known_sources = [tuple(token for token in source if token != UNKNOWN) for source in sources]
        unique_sources = list(dict.fromkeys(filter(None, known_sources)))
        rankings = dict(
            zip(unique_sources, self.ranker.rank(unique_sources, max(nbest, COMPETITOR_COUNT)), strict=True)
        )
        nbest_lists = []
        for source, known_tokens in zip(sources, known_sources, strict=True):
            if not known_tokens:
                nbest_lists.append([Hypothesis((), score=0.0, probability=0.0 if source else 1.0)])
                continue
            ranking = rankings[known_tokens]
            probabilities = self.confidence.compute_probabilities(source, ranking)
            nbest_lists.append(
                [
                    Hypothesis(self.target.decode(output), score, probability)
                    for (output, score), probability in zip(ranking[:nbest], probabilities, strict=False)
                ]
            )
        return nbest_lists

    def to_bytes(self) -> bytes:
        return pack_arrays(
            named("ranker", self.ranker.arrays()) | named("confidence", self.confidence.arrays()),
            {
                "format": FORMAT_VERSION,
                "engine": self.engine,
                "source": self.source.tokens,
                "target": self.target.tokens,
            },
        )

    def export(self) -> dict[str, str]:
        """Return a statistical model's Moses tables, or a network's learning curve, by file name."""
        return self.ranker.export(self.source, self.target)


def train(
    engine: str,
    pairs: Sequence[tuple[Sequence[str], Sequence[str]]],
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> TextModel:
    """Train a translator in one direction.

    Args:
        engine: A key of `TEXT_ENGINES`.
        pairs: (source, target) token lists. Pairs with an empty side are skipped.
        seed: Seeds every random draw.
        progress: Called with the fraction completed. It may raise to cancel.

    Returns:
        The engine, with its vocabularies and its confidence model.

    Raises:
        BadInputError: `engine` or `seed` is invalid, a sentence is too long, or no pair is usable.
    """
    if engine not in TEXT_ENGINES:
        raise BadInputError(
            f"There is no text engine called {engine!r}. Use one of {', '.join(TEXT_ENGINES)}."
        )
    if seed < 0:
        raise BadInputError(f"seed is {seed}, but must not be negative.")
    for number, pair in enumerate(pairs, 1):
        _validate_length(max(pair, key=len), f"pair {number}")
    complete_pairs = [pair for pair in pairs if all(pair)]
    if not complete_pairs:
        raise BadInputError(
            f"None of the {len(pairs)} pairs has tokens on both sides. Give at least one that does."
        )
    source, target = (Vocabulary(chain.from_iterable(side)) for side in zip(*complete_pairs, strict=True))
    corpus = [
        (source.encode(source_tokens), target.encode(target_tokens))
        for source_tokens, target_tokens in complete_pairs
    ]
    rng = np.random.default_rng(seed)
    on_progress = progress or (lambda _: None)
    on_progress(0.0)
    ranker, trials = _import_family(engine).train(engine, corpus, len(source), len(target), rng, on_progress)
    confidence = fit_confidence_model([source_tokens for source_tokens, _ in corpus], len(source), trials)
    on_progress(1.0)
    return TextModel(engine, source, target, ranker, confidence)


def load(data: bytes) -> TextModel:
    """Invert `TextModel.to_bytes`. Raises `BadInputError` if `data` is not a model of this format."""
    try:
        arrays, metadata = unpack_arrays(data)
    except (SafetensorError, KeyError, ValueError) as error:
        raise BadInputError("This is not a text translator's model. Train it again.") from error
    if metadata.get("format") != FORMAT_VERSION or metadata.get("engine") not in TEXT_ENGINES:
        raise BadInputError("This is not a text translator's model of this version. Train it again.")
    ranker = _import_family(metadata["engine"]).load(section(arrays, "ranker"))
    confidence = TextConfidenceModel.from_arrays(section(arrays, "confidence"))
    source, target = Vocabulary(metadata["source"]), Vocabulary(metadata["target"])
    return TextModel(metadata["engine"], source, target, ranker, confidence)


def _import_family(engine: str) -> Family:
    with IMPORT_LOCK:
        return cast(Family, import_module(TEXT_ENGINES[engine]))


def _validate_length(sentence: Sequence[str], description: str) -> None:
    if len(sentence) > MAX_TOKENS:
        raise BadInputError(
            f"{description} has {len(sentence)} tokens, and the limit is {MAX_TOKENS}. Split it."
        )
