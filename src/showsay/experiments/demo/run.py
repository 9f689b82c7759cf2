"""Runs the demo: simulation, training, test commands and the report."""

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import showsay
from showsay.client.answers import StoredEpisode
from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR, Meaning, Status
from showsay.errors import BadInputError
from showsay.experiments.demo.animation import animate_plan, animate_recording
from showsay.experiments.demo.report import Card, write_report
from showsay.formats.lesson.reader import read_lesson
from showsay.simulation.lessons import TRUTH_FILE, LessonConfig, sample_scenarios, write_lesson
from showsay.simulation.object_sets import MOTIONS
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.props import get_paper_props
from showsay.simulation.scenario import Scenario, list_meanings, sample_scenario

_FPS = 10  # the rate at which vision samples frames
_POOL_FACTOR = 3
_MIN_CONCEPT_FRACTION = 0.1  # of the episodes
_COMMANDS_PER_MOTION = 2
_MAX_CARDS = 4


@dataclass(frozen=True)
class Summary:
    """The result of `run_demo`. Its fields are the command's JSON keys."""

    report: Path
    home: Path
    commands: int
    carried_out: int


def run_demo(
    output_directory: Path,
    language: str,
    episode_count: int,
    seed: int,
    width: int,
    progress: Callable[[str, float], None],
) -> Summary:
    """Simulate a lesson, train a new learner on it without labels, test it and write a report.

    Args:
        output_directory: For the lessons, the store and the report. An earlier demo there is replaced.
        language: The teacher's language code.
        episode_count: The number of training episodes.
        seed: Determines the scenarios.
        width: The frame width in pixels.
        progress: Called with a stage's label and its completed fraction.

    Raises:
        BadInputError: `output_directory` holds other data, or `language` or `width` is invalid.
    """
    home = output_directory / "learner"
    if home.exists():
        if not (output_directory / "lesson" / TRUTH_FILE).exists():
            raise BadInputError(f"{home} is not from an earlier demo. Give another directory with --out.")
        shutil.rmtree(home)
    test_scenarios = _sample_test_scenarios(np.random.default_rng(seed))
    train_scenarios = _sample_balanced_scenarios(
        episode_count, seed, [scenario.meaning for scenario in test_scenarios]
    )
    lesson_config = LessonConfig(language, width, _FPS, with_labels=False)
    train_sentences = write_lesson(
        output_directory / "lesson",
        train_scenarios,
        lesson_config,
        lambda fraction: progress("Filming a lesson", fraction),
    )
    test_sentences = write_lesson(
        output_directory / "commands",
        test_scenarios,
        lesson_config,
        lambda fraction: progress("Filming commands", fraction),
    )
    train_rows, test_rows = (
        read_lesson(output_directory / "lesson"),
        read_lesson(output_directory / "commands"),
    )
    with showsay.connect(home=home) as learner:
        taught = learner.teach(output_directory / "lesson", progress=progress)
        progress("Commanding", 0)
        plans = list(learner.each(learner.do, test_rows))
        descriptions = list(learner.each(partial(learner.describe, aloud=True), test_rows))
        knowledge = learner.inspect(with_media=True)
        true_names = _match_concepts_to_ground_truth(learner.episodes(), train_scenarios)

    progress("Drawing the report", 0)
    animations = Parallel(-1)(
        delayed(animate_plan)(scenario, plan.path)
        for scenario, plan in zip(test_scenarios, plans, strict=True)
    )
    commands = []
    for scenario, text, row, plan, animation in zip(
        test_scenarios, test_sentences, test_rows, plans, animations, strict=True
    ):
        is_executable = plan.status is Status.UNDERSTOOD and plan.path is not None
        problem = (
            find_plan_violation(scenario, scenario.from_camera(plan.path[:, 1:]))
            if plan.path is not None
            else None
        )
        problem = problem if is_executable else plan.reason or "it would ask before moving"
        commands.append(Card(text, row.path("audio").read_bytes(), animation, plan.meaning, plan, problem))
    first_index_by_motion = {
        scenario.meaning[MOTION]: number for number, scenario in reversed(list(enumerate(train_scenarios)))
    }
    examples = [
        Card(
            train_sentences[index],
            (row := train_rows[index]).path("audio").read_bytes(),
            animate_recording(row),
            None,
        )
        for index in sorted(first_index_by_motion.values())[:_MAX_CARDS]
    ]
    correct_description_count = sum(
        {role: true_names.get(name) for role, name in (answer.meaning or {}).items()} == scenario.meaning
        for answer, scenario in zip(descriptions, test_scenarios, strict=True)
    )
    description_cards = [
        Card(answer.text, answer.wav, animate_recording(row), answer.meaning)
        for answer, row in list(zip(descriptions, test_rows, strict=True))[2::_COMMANDS_PER_MOTION][
            -_MAX_CARDS:
        ]
        if answer.text and answer.wav
    ]
    report = output_directory / "report.html"
    write_report(
        report, language, taught, knowledge, examples, commands, description_cards, correct_description_count
    )
    return Summary(
        report.absolute(), home.absolute(), len(commands), sum(not card.problem for card in commands)
    )


def _match_concepts_to_ground_truth(
    episodes: Sequence[StoredEpisode], train_scenarios: Sequence[Scenario]
) -> dict[str, str]:
    """Return the true name that most often coincides with each discovered concept. Only for scoring."""
    pair_counts = Counter(
        (name, scenario.meaning.get(role, ""))
        for episode, scenario in zip(episodes, train_scenarios, strict=True)
        for role, name in episode.meaning.items()
    )
    return dict(pair for pair, _ in reversed(pair_counts.most_common()))


def _sample_balanced_scenarios(count: int, seed: int, held_out: Sequence[Meaning]) -> list[Scenario]:
    """Draw a lesson as a careful teacher would, who shows each object and motion several times."""
    pool = sample_scenarios(_POOL_FACTOR * count, seed, held_out)
    lesson = pool[:count]
    for candidate in pool[count:]:
        counts = Counter(concept for scenario in lesson for concept in scenario.meaning.values())
        *rarest_counts, candidate_count = (
            min(counts[concept] for concept in scenario.meaning.values()) for scenario in [*lesson, candidate]
        )
        if candidate_count < _MIN_CONCEPT_FRACTION * count:
            lesson[rarest_counts.index(max(rarest_counts))] = candidate
    return lesson


def _has_stable_goal(meaning: Meaning) -> bool:
    """The robot declines to put an object on one that would not hold it."""
    props = get_paper_props()
    return meaning[MOTION] != "onto" or props[meaning[LANDMARK]].can_support(props[meaning[TRAJECTOR]])


def _sample_test_scenarios(rng: np.random.Generator) -> list[Scenario]:
    meanings_by_motion = [list(filter(_has_stable_goal, list_meanings(motion))) for motion in MOTIONS]
    return [
        sample_scenario(rng, meanings[index])
        for meanings in meanings_by_motion
        for index in rng.permutation(len(meanings))[:_COMMANDS_PER_MOTION]
    ]
