"""Runs the experiments in order, skipping those for which a lesson has no data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import showsay
from showsay.client.requests.lesson_rows import find_audio_column
from showsay.config.versions import DERIVED_VERSION
from showsay.defaults import IMAGE_ENCODER, SPEECH_ENCODER, TEXT_ENGINES, WHISPER
from showsay.domain.meaning import MOTION, Meaning
from showsay.errors import BadInputError
from showsay.experiments.seq2seq import corpus, recognition, trials
from showsay.experiments.seq2seq.corpus import Example, Split
from showsay.experiments.seq2seq.paper import DIRECTIONS
from showsay.experiments.seq2seq.recognition import VisualPrediction
from showsay.experiments.seq2seq.trials import Pair, TranslationResult
from showsay.experiments.step_cache import StepCache
from showsay.formats.text.conceptual_structure import format_structure, parse_token_roles


@dataclass(frozen=True)
class Scale:
    """The size of a run."""

    episodes: int
    languages: tuple[str, ...]
    width: int
    folds: int
    train_sizes: tuple[int, ...]  # of the smaller training sets
    whisper: str  # transcribes the simulator's speech, unless another model is named


FULL = Scale(500, ("ja", "en", "zh", "my"), 640, 10, (25, 50, 100, 200), WHISPER)
QUICK = Scale(40, ("ja",), 320, 5, (16,), "openai/whisper-tiny")


@dataclass(eq=False)
class ExperimentResults:
    """The inputs and the predictions of every experiment. Those that were skipped stay None or empty."""

    examples: list[Example]
    simulated: bool
    scale: Scale
    seed: int
    split: Split
    unseen_split: Split
    models: list[str] = field(default_factory=list)
    visual_predictions: list[VisualPrediction] | None = None
    transcripts: list[list[str]] | None = None
    # By condition, engine and direction.
    translations: dict[tuple[str, str, str], TranslationResult] = field(default_factory=dict)
    # With all errors, by training set size and engine.
    noisy_translations: dict[tuple[int, str], TranslationResult] = field(default_factory=dict)
    # By training set size and language, and then by engine.
    speech_predictions: dict[tuple[int, str], dict[str, list[dict[str, str] | None]]] = field(
        default_factory=dict
    )


def run_experiments(
    output_directory: Path,
    scale: Scale,
    seed: int,
    lesson: Sequence[Example] | None,
    typewriter: showsay.Typewriter,
    progress: Callable[[str, float], None],
) -> ExperimentResults:
    """Run every step that is not cached, and return all results.

    Args:
        output_directory: The simulated lessons and the cache are under its `work` directory.
        scale: The size of the run.
        seed: Determines the scenarios, the splits and the training.
        lesson: The user's examples, or None to simulate them.
        typewriter: The recognizer for the speech-error condition.
        progress: Called with a stage's label and its completed fraction.

    Raises:
        BadInputError: The backend of `typewriter` is "units", or `lesson` has neither text nor audio in
            every row.
    """
    if lesson:
        directory = (
            output_directory.absolute()
            / "work"
            / f"lesson-{corpus.compute_fingerprint(lesson)}-{scale.folds}-{seed}"
        )
        corpora = {typewriter.language or "own": list(lesson)}
    else:
        directory = output_directory.absolute() / "work" / f"simulated-{scale.episodes}-{seed}"
        corpora = corpus.simulate_corpora(
            directory, scale.episodes, seed, scale.languages, scale.width, progress
        )
        typewriter = showsay.Typewriter("whisper", scale.languages[0], typewriter.model or scale.whisper)
    if typewriter.backend == "units":
        raise BadInputError("Units are always tried. For the typewriter of Table 2, choose whisper or vosk.")
    examples = next(iter(corpora.values()))
    meanings = [example.meaning for example in examples]
    splits = corpus.split_randomly(len(examples), seed), corpus.split_by_combination(meanings, seed)
    results = ExperimentResults(examples, not lesson, scale, seed, *splits)
    step_cache = StepCache(
        directory / f"run-{DERIVED_VERSION}-{corpus.compute_short_digest(typewriter)}", progress
    )

    has_audio = all(find_audio_column(example.row) for example in examples)
    if not (has_audio or all(example.text for example in examples)):
        raise BadInputError("The experiments need text in every row, or audio in every row.")
    if all(
        example.row.cells.keys() & {"video", "tracks"} and MOTION in example.meaning for example in examples
    ):
        results.visual_predictions = recognition.cross_validate(step_cache, examples, scale.folds)
        if "video" in examples[0].row.cells:
            results.models.append(IMAGE_ENCODER)
    if has_audio:
        results.transcripts = recognition.transcribe_examples(step_cache, examples, typewriter)
        results.models += [SPEECH_ENCODER, str(typewriter.model or WHISPER)]
    _run_translation_trials(step_cache, results)
    if results.unseen_split.test_indices:
        _run_all_errors_trials(step_cache, results, corpora)
    return results


def _run_translation_trials(step_cache: StepCache, results: ExperimentResults) -> None:
    """Run the trials of Tables 2 and 3, and those on the split of unseen combinations."""
    examples = results.examples
    texts, structures = [example.text for example in examples], [example.structure for example in examples]
    conditions: dict[str, tuple[Sequence[Sequence[str]], Sequence[Sequence[str]], Split]] = {}
    if all(texts):
        conditions["clean"] = texts, structures, results.split
        if results.visual_predictions:
            noisy_structures = [
                _format_in_corpus_tokens(example, _substitute_predicted_names(example, prediction), examples)
                for example, prediction in zip(examples, results.visual_predictions, strict=True)
            ]
            conditions["object errors"] = texts, noisy_structures, results.split
        if results.unseen_split.test_indices:
            conditions["unseen"] = texts, structures, results.unseen_split
    if results.transcripts:
        conditions["speech errors"] = results.transcripts, structures, results.split
    steps = {
        (name, engine, to): partial(
            trials.run_translation_trial, *_split_pairs(*conditions[name]), engine, to, results.seed
        )
        for engine, name, to in product(reversed(TEXT_ENGINES), conditions, DIRECTIONS)
    }
    results.translations = step_cache.run_steps("Translating", steps)


def _run_all_errors_trials(
    step_cache: StepCache, results: ExperimentResults, corpora: Mapping[str, Sequence[Example]]
) -> None:
    """Run speech-to-meaning trials on unseen combinations, with predicted meanings as training labels."""
    examples, split = results.examples, results.unseen_split
    predicted_meanings = (
        [prediction["meaning"] for prediction in results.visual_predictions]
        if results.visual_predictions
        else [dict(example.meaning) for example in examples]
    )
    sizes = [size for size in results.scale.train_sizes if size < len(split.train_indices)] + [
        len(split.train_indices)
    ]
    texts = results.transcripts or [example.text for example in examples]
    structures = [
        _format_in_corpus_tokens(example, meaning, examples)
        for example, meaning in zip(examples, predicted_meanings, strict=True)
    ]
    results.noisy_translations = step_cache.run_steps(
        "Translating with all errors",
        {
            (size, engine): partial(
                trials.run_translation_trial,
                *_split_pairs(texts, structures, Split(split.train_indices[:size], split.test_indices)),
                engine,
                "meaning",
                results.seed,
            )
            for engine, size in product(reversed(TEXT_ENGINES), sizes)
        },
    )
    if not results.transcripts:
        return
    cases = [(sizes[-1], language) for language in corpora] + [
        (size, next(iter(corpora))) for size in sizes[:-1]
    ]
    results.speech_predictions = step_cache.run_steps(
        "Understanding speech",
        {
            (size, language): partial(
                trials.run_speech_trial,
                [
                    corpora[language][index].build_speech_row(predicted_meanings[index])
                    for index in split.train_indices[:size]
                ],
                [corpora[language][index].build_speech_row() for index in split.test_indices],
                tuple(TEXT_ENGINES) if size == sizes[-1] else (),
                results.seed,
            )
            for size, language in cases
        },
    )


def _split_pairs(
    texts: Sequence[Sequence[str]], structures: Sequence[Sequence[str]], split: Split
) -> tuple[list[Pair], list[Pair]]:
    return [(texts[index], structures[index]) for index in split.train_indices], [
        (texts[index], structures[index]) for index in split.test_indices
    ]


def _substitute_predicted_names(example: Example, prediction: VisualPrediction) -> Meaning:
    """Return the true meaning of `example`, with each object's name replaced by its `prediction`."""
    return {
        role: name if role == MOTION else prediction["objects"].get(name, name)
        for role, name in example.meaning.items()
    }


def _format_in_corpus_tokens(example: Example, meaning: Meaning, examples: Sequence[Example]) -> list[str]:
    """Return `meaning` as a structure, in the role order of `example` and the tokens of `examples`."""
    if meaning == example.meaning:
        return example.structure
    tokens = {
        other.meaning[role]: token
        for other in examples
        for role, token in zip(parse_token_roles(other.structure) or [], other.structure, strict=False)
        if role and role in other.meaning
    }
    landmark_first = example.structure[1:2] == ["LND"]
    return format_structure(
        {role: tokens.get(name, name) for role, name in meaning.items()}, landmark_first=landmark_first
    )
