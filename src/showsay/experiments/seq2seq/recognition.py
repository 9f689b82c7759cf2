"""Measures recognition errors: objects and motions by cross-validation, and syllables by transcription."""

from collections.abc import Sequence
from functools import partial
from itertools import batched
from math import dist
from typing import TypedDict

import showsay
from showsay.client.answers import Description
from showsay.domain.meaning import LANDMARK, TRAJECTOR
from showsay.experiments.seq2seq.corpus import Example
from showsay.experiments.step_cache import StepCache

UNKNOWN = "unknown"
_BATCH_SIZE = 20  # episodes in a step
_MAX_MATCH_DISTANCE_M = 0.05


class VisualPrediction(TypedDict):
    """What vision and motion recognized in one episode, as cached in JSON."""

    meaning: dict[str, str]  # as described; empty if it was not
    objects: dict[str, str]  # the predicted name, by true name


def cross_validate(
    step_cache: StepCache, examples: Sequence[Example], fold_count: int
) -> list[VisualPrediction]:
    """Return a prediction for each of `examples`, by cross-validation over `fold_count` folds."""
    # The store caches each episode's tracks, so each video is processed once, here.
    batches = enumerate(batched(examples, _BATCH_SIZE, strict=False))
    step_cache.run_steps(
        "Watching the videos", {number: partial(_cache_visual_features, batch) for number, batch in batches}
    )
    steps = {fold: partial(_evaluate_fold, examples, fold, fold_count) for fold in range(fold_count)}
    results = step_cache.run_steps("Recognising objects and motions", steps)
    return [results[index % fold_count][index // fold_count] for index in range(len(examples))]


def transcribe_examples(
    step_cache: StepCache, examples: Sequence[Example], typewriter: showsay.Typewriter
) -> list[list[str]]:
    """Return the syllables that `typewriter` recognizes in each of `examples`."""
    batches = enumerate(batched(examples, _BATCH_SIZE, strict=False))
    results = step_cache.run_steps(
        "Typing the speech",
        {number: partial(_transcribe_batch, batch, typewriter) for number, batch in batches},
    )
    return [syllables for batch in results.values() for syllables in batch]


def _cache_visual_features(examples: Sequence[Example], learner: showsay.Learner) -> None:
    learner.teach([example.build_visual_row() for example in examples])


def _evaluate_fold(
    examples: Sequence[Example], fold: int, fold_count: int, learner: showsay.Learner
) -> list[VisualPrediction]:
    learner.teach(
        [
            example.build_visual_row(example.meaning)
            for index, example in enumerate(examples)
            if index % fold_count != fold
        ]
    )
    return [
        _build_prediction(example, learner.describe(example.build_visual_row()))
        for example in examples[fold::fold_count]
    ]


def _build_prediction(example: Example, answer: Description) -> VisualPrediction:
    predicted_meaning = answer.meaning or {}
    # Without true positions, a name can be checked only through its role.
    roles = [role for role in (TRAJECTOR, LANDMARK) if role in example.meaning]
    objects = {example.meaning[role]: predicted_meaning.get(role, UNKNOWN) for role in roles}
    for name, position_m in example.true_positions_m.items():
        nearest = min(answer.scene, key=lambda detection: dist(detection.position, position_m), default=None)
        if nearest and nearest.name and dist(nearest.position, position_m) < _MAX_MATCH_DISTANCE_M:
            objects[name] = nearest.name
        else:
            objects[name] = UNKNOWN
    return VisualPrediction(meaning=predicted_meaning, objects=objects)


def _transcribe_batch(
    examples: Sequence[Example], typewriter: showsay.Typewriter, learner: showsay.Learner
) -> list[list[str]]:
    return [
        learner.transcribe(example.build_speech_row(), typewriter=typewriter).syllables
        for example in examples
    ]
