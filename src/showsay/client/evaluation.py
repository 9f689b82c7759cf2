"""Scoring a learner against a lesson's labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from showsay.client.answers import Concept, Description, Knowledge, Translation, Understanding, View
from showsay.client.requests.inputs import Typewriter
from showsay.client.requests.lesson_rows import find_audio_column
from showsay.defaults import SEGMENTATION_MODEL, TEXT_ENGINES
from showsay.domain.meaning import (
    CONFIDENCE_THRESHOLD,
    LANDMARK,
    NO_LANDMARK,
    OBJECT,
    TRAJECTOR,
    Meaning,
    Status,
    get_concept_kind,
    normalize_name,
)
from showsay.errors import BadInputError, UntaughtError, error_context
from showsay.formats.lesson.reader import Row
from showsay.formats.text.conceptual_structure import parse_structure

NOT_UNDERSTOOD = "?"  # in a confusion table, where "-" is a role left unfilled


class Evaluable(Protocol):
    """The methods of `Learner` that an evaluation calls."""

    def inspect(self) -> Knowledge: ...
    def describe(self, row: Row, /) -> Description: ...
    def see(self, row: Row, /) -> View: ...
    def translate(self, text: str, /, *, engine: str, to: str) -> list[Translation]: ...
    def understand(
        self, row: Row, /, *, engine: str | None, typewriter: Typewriter | None
    ) -> Understanding: ...
    def each[Result](self, verb: Callable[[Row], Result], rows: Iterable[Row], /) -> Iterator[Result]: ...


@dataclass(frozen=True)
class Scores:
    """Accuracy over some rows: of the whole meaning, and of each role."""

    rows: int
    exact: float
    roles: dict[str, float]
    acted_on: float  # the fraction that was understood
    wrong_when_acting: float | None
    confusion: dict[str, dict[str, dict[str, int]]]  # role to label to answer to count


@dataclass(frozen=True)
class Evaluation(Scores):
    """A row counts once: by its speech if the learner can be asked about that, otherwise by what it shows."""

    mapping: dict[str, str]  # concept id to label
    by_verb: dict[
        str, Scores
    ]  # understand, describe, see and translate, each over all the rows that it applies to
    encoders: dict[str, str]


@dataclass(frozen=True)
class _Trial:
    labels: Mapping[str, str]
    answer: Meaning | None
    was_understood: bool
    used_mask_generator: bool = False  # its objects were segmented in video


def evaluate_rows(
    learner: Evaluable, rows: Sequence[Row], engine: str | None, typewriter: Typewriter | None
) -> Evaluation:
    """Score `learner` against the labels of `rows`. See `Learner.evaluate`."""
    labeled_rows = [row for row in rows if _get_expected_labels(row)]
    if not labeled_rows:
        raise BadInputError(
            "The lesson has no labels to score against. Add a motion, trajector or object column."
        )
    knowledge = learner.inspect()
    results = list(learner.each(lambda row: _run_trials(learner, row, engine, typewriter), labeled_rows))
    by_verb = defaultdict(list)
    for trials in results:
        for verb, trial in trials.items():
            by_verb[verb].append(trial)
    matched = _match_concepts_to_labels(knowledge, [trial for trials in results for trial in trials.values()])
    used_mask_generator = any(trial.used_mask_generator for trial in by_verb.get("describe", []))
    mapping = {(concept.kind, concept.name): label for concept, label in matched.items()}
    overall = _compute_scores([next(iter(trials.values())) for trials in results], mapping)
    return Evaluation(
        rows=overall.rows,
        exact=overall.exact,
        roles=overall.roles,
        acted_on=overall.acted_on,
        wrong_when_acting=overall.wrong_when_acting,
        confusion=overall.confusion,
        mapping={concept.id: label for concept, label in matched.items()},
        by_verb={verb: _compute_scores(trials, mapping) for verb, trials in by_verb.items()},
        encoders=knowledge.encoders | ({"outliner": SEGMENTATION_MODEL} if used_mask_generator else {}),
    )


def _get_expected_labels(row: Row) -> dict[str, str]:
    unfilled = dict.fromkeys(row.slots, NO_LANDMARK)
    labels = unfilled | row.labels | ({OBJECT: row.cells[OBJECT]} if OBJECT in row.cells else {})
    if not labels and (structure := parse_structure(row.cells.get("meaning", "").split())):
        return ({LANDMARK: NO_LANDMARK} if TRAJECTOR in structure else {}) | dict(structure)
    return labels


def _run_trials(
    learner: Evaluable, row: Row, engine: str | None, typewriter: Typewriter | None
) -> dict[str, _Trial]:
    labels, trials, untaught_error = _get_expected_labels(row), {}, None
    with error_context(row.origin):
        speech_column = find_audio_column(row)
    scene_labels = {role: label for role, label in labels.items() if role not in row.slots}
    labels_by_verb = {
        "understand": speech_column and labels,
        "describe": row.cells.keys() & {"video", "tracks"} and scene_labels,
    }
    for verb, expected in labels_by_verb.items():
        if expected:
            try:
                answer = (
                    learner.describe(row)
                    if verb == "describe"
                    else learner.understand(row, engine=engine, typewriter=typewriter)
                )
            except UntaughtError as error:
                untaught_error = error
            else:
                used_mask_generator = isinstance(answer, Description) and answer.frame != "tracks"
                trials[verb] = _Trial(
                    dict(expected), answer.meaning, answer.status is Status.UNDERSTOOD, used_mask_generator
                )
    if engine in TEXT_ENGINES and "text" in row.cells and not speech_column:
        (best,) = learner.translate(row.cells["text"], engine=engine, to="meaning")
        trials["translate"] = _Trial(
            labels, parse_structure(best.output.split()), best.confidence >= CONFIDENCE_THRESHOLD
        )
    if "image" in row.cells and OBJECT in scene_labels:
        if not learner.inspect().concepts:
            raise UntaughtError(
                "The learner knows no objects yet. Teach it a lesson with image and object columns."
            )
        detections = sorted(
            (detection for detection in learner.see(row).objects if detection.name),
            key=lambda detection: -detection.confidence,
        )
        names = [detection.name for detection in detections if detection.name]
        # Without a mask the label says only that the object is somewhere in view.
        name = next(
            (name for name in names if normalize_name(name) == normalize_name(scene_labels[OBJECT])),
            next(iter(names), None),
        )
        trials["see"] = _Trial({OBJECT: scene_labels[OBJECT]}, {OBJECT: name} if name else None, bool(name))
    if not trials:
        raise untaught_error or BadInputError(
            f"{row.origin}: it has labels, but nothing said or shown to score. For text, name an engine"
        )
    return trials


def _match_concepts_to_labels(knowledge: Knowledge, trials: Sequence[_Trial]) -> dict[Concept, str]:
    """Match concepts to labels one to one: by name, and those still without a name by what they answer to."""
    labels = {
        (get_concept_kind(role), normalize_name(label)): label
        for trial in reversed(trials)
        for role, label in trial.labels.items()
    }
    unmatched = {(concept.kind, concept.name): concept for concept in knowledge.concepts}
    mapping = {}
    for (kind, name), concept in list(unmatched.items()):
        if label := labels.pop((kind, normalize_name(name)), None) or labels.pop(
            (kind, normalize_name(concept.id)), None
        ):
            mapping[concept] = label
        if label or not concept.discovered:
            del unmatched[kind, name]
    votes = Counter(
        (get_concept_kind(role), answer, normalize_name(label))
        for trial in trials
        for role, label in trial.labels.items()
        if label != NO_LANDMARK and (answer := (trial.answer or {}).get(role))
    )
    for (kind, answer, label), _ in votes.most_common():
        if (kind, answer) in unmatched and (kind, label) in labels:
            mapping[unmatched.pop((kind, answer))] = labels.pop((kind, label))
    return mapping


def _compute_scores(trials: Sequence[_Trial], mapping: Mapping[tuple[str, str], str]) -> Scores:
    confusion: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    is_correct, exact = defaultdict(list), []
    for trial in trials:
        predicted = {
            normalize_name(role): mapping.get((get_concept_kind(role), concept), concept)
            for role, concept in (trial.answer or {}).items()
        }
        for role, label in trial.labels.items():
            answer = (
                NOT_UNDERSTOOD if trial.answer is None else predicted.get(normalize_name(role), NO_LANDMARK)
            )
            confusion[role][label][answer] += 1
            is_correct[role].append(
                trial.answer is not None and normalize_name(answer) == normalize_name(label)
            )
        exact.append(all(is_correct[role][-1] for role in trial.labels))
    acted_results = [is_exact for trial, is_exact in zip(trials, exact, strict=True) if trial.was_understood]
    return Scores(
        len(trials),
        fmean(exact),
        {role: fmean(results) for role, results in is_correct.items()},
        len(acted_results) / len(trials),
        1 - fmean(acted_results) if acted_results else None,
        {role: {label: dict(table[label]) for label in sorted(table)} for role, table in confusion.items()},
    )
