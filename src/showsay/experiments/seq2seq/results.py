"""The results as tables."""

import csv
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from showsay import metrics
from showsay.defaults import ENGINE, TEXT_ENGINES
from showsay.domain.meaning import MOTION, Meaning
from showsay.experiments.seq2seq import paper
from showsay.experiments.seq2seq.recognition import UNKNOWN
from showsay.experiments.seq2seq.run import ExperimentResults
from showsay.experiments.tables import Cell, Table
from showsay.formats.text.conceptual_structure import parse_structure

_COLUMNS = list(product(paper.DIRECTIONS, paper.CONDITIONS))
_INTERVAL_HEADERS = "low", "high"


def build_tables(results: ExperimentResults) -> list[Table]:
    """Return the report's tables for `results`, omitting those that have no rows."""
    scores_by_key = {}
    for (condition, engine, to), translation in results.translations.items():
        test_examples = [
            results.examples[index]
            for index in (results.unseen_split if condition == "unseen" else results.split).test_indices
        ]
        references = [example.structure if to == "meaning" else example.text for example in test_examples]
        if all(references):
            scores_by_key[condition, engine, to] = metrics.compute_scores(
                translation["outputs"], references, results.seed
            )
    tables = [
        _build_comparison_table(
            "table-2-bleu",
            "Table 2: BLEU",
            paper.BLEU,
            {key: metric_scores.bleu.value for key, metric_scores in scores_by_key.items()},
            2,
        ),
        _build_comparison_table(
            "table-3-ribes",
            "Table 3: RIBES",
            paper.RIBES,
            {key: metric_scores.ribes.value for key, metric_scores in scores_by_key.items()},
            4,
        ),
        *_build_recognition_tables(results),
        _build_all_errors_table(results),
        _build_accuracy_curve_table(results),
        _build_scores_table(scores_by_key),
        _build_training_loss_table(results),
    ]
    return [table for table in tables if table.rows]


def _build_comparison_table(
    name: str,
    title: str,
    paper_scores: Mapping[str, Sequence[float]],
    scores: Mapping[tuple[str, str, str], float],
    digits: int,
) -> Table:
    rows: list[list[Cell]] = []
    below_target = set()
    for engine in TEXT_ENGINES:
        values = [scores.get((condition, engine, to)) for to, condition in _COLUMNS]
        if engine not in paper_scores:
            rows.append([engine, *values])
            continue
        max_score = 100 if digits == 2 else 1
        for column, (value, target) in enumerate(zip(values, paper_scores[engine], strict=True), 1):
            if value is not None and round(value, digits) < (
                0.995 * max_score if target == max_score else target
            ):
                below_target.add((len(rows), column))
        rows += [[engine, *values], [f"paper: {paper.ENGINE_NAMES[engine]}", *paper_scores[engine]]]
    note = (
        "Recognition errors are in both the training and the test input; references are always clean."
        " A marked figure is below the paper's, or more than 0.5 % below where that is perfect."
    )
    header = ["engine", *(f"to {to}, {condition}" for to, condition in _COLUMNS)]
    return Table(name, title, header, rows, note, digits, below_target=frozenset(below_target))


def _build_recognition_tables(results: ExperimentResults) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    details = []
    if results.visual_predictions:
        objects = [
            pair for prediction in results.visual_predictions for pair in prediction["objects"].items()
        ]
        pairs = list(zip(results.examples, results.visual_predictions, strict=True))
        motions = [
            (example.meaning[MOTION], prediction["meaning"].get(MOTION, UNKNOWN))
            for example, prediction in pairs
        ]
        folds = f"{results.scale.folds}-fold"
        for subject, trials, paper_scores in (
            ("objects", objects, paper.OBJECTS),
            ("motions", motions, paper.MOTIONS),
        ):
            rows.append(
                [
                    f"{subject}, {folds}",
                    len(trials),
                    *_estimate_accuracy([actual == expected for actual, expected in trials], results.seed),
                    paper_scores,
                ]
            )
            details.append(_build_confusion_matrix(subject, trials))
        exact = [prediction["meaning"] == example.meaning for example, prediction in pairs]
        rows.append(
            [f"whole meaning from video, {folds}", len(exact), *_estimate_accuracy(exact, results.seed), None]
        )
    if results.transcripts and all(texts := [example.text for example in results.examples]):
        errors = metrics.compute_wer(results.transcripts, texts, results.seed)
        accuracy = 1 - errors.value, 1 - errors.high, 1 - errors.low
        rows.append(["syllables", errors.reference_tokens, *accuracy, paper.SYLLABLES])
        exact = [transcript == text for transcript, text in zip(results.transcripts, texts, strict=True)]
        rows.append(
            ["whole sentences", len(exact), *_estimate_accuracy(exact, results.seed), paper.SENTENCES]
        )
        header = "said", "typed", "times"
        details.append(
            Table("syllable-confusions", "The typewriter's commonest confusions", header, errors.confusions)
        )
    yield Table(
        "recognition", "The recognisers", ["what", "trials", "accuracy", *_INTERVAL_HEADERS, "paper"], rows
    )
    yield from details


def _build_confusion_matrix(subject: str, trials: Sequence[tuple[str, str]]) -> Table:
    counts, labels = Counter(trials), sorted({label for label, _ in trials})
    answers = [*labels, *sorted({answer for _, answer in trials} - set(labels))]
    rows: list[list[Cell]] = [[label, *(counts[label, answer] for answer in answers)] for label in labels]
    return Table(
        f"confusion-{subject}",
        f"Confusion of {subject}",
        ["true / recognised", *answers],
        rows,
        is_matrix=True,
    )


def _build_all_errors_table(results: ExperimentResults) -> Table:
    size = len(results.unseen_split.train_indices)
    languages = [language for train_size, language in results.speech_predictions if train_size == size]
    rows: list[list[Cell]] = []
    for language in languages:
        for engine, meanings in results.speech_predictions[size, language].items():
            rows.append(
                [
                    language,
                    engine,
                    "" if engine == ENGINE else "units",
                    *_score_speech_predictions(results, meanings),
                ]
            )
        if language == languages[0]:
            rows += [
                [language, engine, "words or kana", *_score_noisy_translations(results, size, engine)]
                for engine in TEXT_ENGINES
            ]
    note = (
        "Exact meanings from speech, on combinations that were never taught. The training meanings are"
        " those that vision and motion recognised, errors included. "
        "The text engines read a typewriter's output."
    )
    header = ["language", "engine", "typewriter", "exact", *_INTERVAL_HEADERS]
    return Table("all-errors", "Object, motion and speech errors together", header, rows, note)


def _build_accuracy_curve_table(results: ExperimentResults) -> Table:
    predictions_by_size = {
        size: answers[ENGINE] for (size, _), answers in reversed(results.speech_predictions.items())
    }
    rows: list[list[Cell]] = [
        [
            size,
            _score_speech_predictions(results, predictions_by_size[size])[0] if predictions_by_size else None,
            *(_score_noisy_translations(results, size, engine)[0] for engine in TEXT_ENGINES),
        ]
        for size in sorted({size for size, _ in results.noisy_translations})
    ]
    note = "Exact meanings on unseen combinations, with all the errors that the data has."
    return Table(
        "episodes", "Accuracy against the number of episodes", ["episodes", ENGINE, *TEXT_ENGINES], rows, note
    )


def _build_scores_table(scores_by_key: Mapping[tuple[str, str, str], metrics.Scores]) -> Table:
    rows: list[list[Cell]] = [
        [
            *key,
            *(
                value
                for estimate in (
                    metric_scores.bleu,
                    metric_scores.ribes,
                    metric_scores.wer,
                    metric_scores.exact,
                )
                for value in (estimate.value, estimate.low, estimate.high)
            ),
        ]
        for key, metric_scores in sorted(scores_by_key.items())
    ]
    header = [
        f"{score} {part}".strip()
        for score in ("BLEU", "RIBES", "WER", "exact")
        for part in ("", *_INTERVAL_HEADERS)
    ]
    signature = next((metric_scores.bleu.signature for metric_scores in scores_by_key.values()), "")
    note = f'"unseen" is clean text with no tested combination taught. BLEU signature: {signature}'
    return Table(
        "scores", "Every score, with its 95 % interval", ["condition", "engine", "to", *header], rows, note
    )


def _build_training_loss_table(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = [
        [*key, float(point["epochs"]), float(point["held_out_loss"])]
        for key, translation in sorted(results.translations.items())
        for point in csv.DictReader(translation["training"].splitlines())
    ]
    return Table(
        "training",
        "The networks' learning curves",
        ["condition", "engine", "to", "epochs", "loss"],
        rows,
        digits=4,
    )


def _score_speech_predictions(
    results: ExperimentResults, meanings: Sequence[Meaning | None]
) -> tuple[float, float, float]:
    references = [results.examples[index].meaning for index in results.unseen_split.test_indices]
    return _estimate_accuracy(
        [meaning == reference for meaning, reference in zip(meanings, references, strict=True)], results.seed
    )


def _score_noisy_translations(
    results: ExperimentResults, size: int, engine: str
) -> tuple[float, float, float]:
    references = [results.examples[index].structure for index in results.unseen_split.test_indices]
    pairs = zip(results.noisy_translations[size, engine]["outputs"], references, strict=True)
    return _estimate_accuracy(
        [
            (parse_structure(actual) or actual) == (parse_structure(expected) or expected)
            for actual, expected in pairs
        ],
        results.seed,
    )


def _estimate_accuracy(is_correct: Sequence[bool], seed: int) -> tuple[float, float, float]:
    """Return the fraction of `is_correct` that is true, and the bounds of its bootstrap interval."""
    estimate = metrics.compute_exact_match(
        [[str(value)] for value in is_correct], [["True"]] * len(is_correct), seed
    )
    return estimate.value, estimate.low, estimate.high
