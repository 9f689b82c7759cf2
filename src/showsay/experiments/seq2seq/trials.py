"""Trains one learner on a training split, and returns its predictions for the test split."""

from collections.abc import Sequence
from typing import TypedDict

import showsay
from showsay.defaults import ENGINE
from showsay.formats.lesson.reader import Row

type Pair = tuple[Sequence[str], Sequence[str]]  # syllables and structure


class TranslationResult(TypedDict):
    """The output tokens for each test sentence, as cached in JSON."""

    outputs: list[list[str]]
    training: str  # a network's learning curve as CSV, or empty


def run_translation_trial(
    train_pairs: Sequence[Pair],
    test_pairs: Sequence[Pair],
    engine: str,
    to: str,
    seed: int,
    learner: showsay.Learner,
) -> TranslationResult:
    """Train `learner` on `train_pairs`, and translate `test_pairs` with `engine` to speech or meaning."""
    rows = [
        Row({"text": " ".join(text), "meaning": " ".join(structure)})
        for text, structure in train_pairs
        if text and structure
    ]
    learner.teach(rows, seed=seed)
    sources = [structure if to == "speech" else text for text, structure in test_pairs]
    translations = learner.translate([" ".join(source) for source in sources], engine=engine, to=to)
    training = learner.tables(engine=engine, to=to).get("training.csv", "")
    return TranslationResult(
        outputs=[translation.output.split() for translation in translations], training=training
    )


def run_speech_trial(
    train_rows: Sequence[Row],
    test_rows: Sequence[Row],
    engines: Sequence[str],
    seed: int,
    learner: showsay.Learner,
) -> dict[str, list[dict[str, str] | None]]:
    """Train `learner` on `train_rows`, and return each engine's meanings for `test_rows`.

    The default engine is always included. The text `engines` read units discovered in the training audio.
    """
    learner.teach(train_rows, seed=seed)
    units = showsay.Typewriter("units")
    return {
        engine: [learner.understand(row, engine=engine, typewriter=units).meaning for row in test_rows]
        for engine in (ENGINE, *engines)
    }
