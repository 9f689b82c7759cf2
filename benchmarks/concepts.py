"""Discovering many motions, and the effect of single labels, through the Python client with default settings.

python -m benchmarks.concepts [PART...]

The parts are the keys of `BENCHMARKS`. Scenes are simulated tracks, and speech is synthesized unless stated.
"""

import csv
import sys
from collections import Counter
from functools import partial
from statistics import fmean

from benchmarks.label_free import open_trained_learner, report_outcomes, train_and_run_commands
from testing import corpora
from testing.commands import run_benchmarks
from testing.corpora import shuffle_copy
from testing.many_motions import MOTION_SETS, build_motion_lesson
from testing.simulated_lessons import build_track_episodes, split_by_meaning
from testing.teaching import run_commands, teach_episodes

DRAWS = range(3)


def count_motions(learner):
    return sum(concept.kind == "motion" for concept in learner.inspect().concepts)


def score_motion_set(motion_set, directory, *, is_labeled=False):
    runs, motion_counts = [], []
    for draw in DRAWS:
        lesson, commands = build_motion_lesson(motion_set, draw)
        rows = [episode.row | episode.meaning if is_labeled else episode.row for episode in lesson]
        with open_trained_learner(rows) as learner:
            runs.append(run_commands(learner, commands))
            motion_counts.append(count_motions(learner))
    title = f"{len(MOTION_SETS[motion_set])} motions ({motion_set}), {'with' if is_labeled else 'no'} labels"
    report_outcomes(f"{title}, {motion_counts} found", *runs)


def score_habitual_layouts(directory):
    """Each draw teaches 72 of the 96 episodes, whose speech is GRID's, and tests the other utterances."""
    case_directory = corpora.DATA_DIRECTORY.parent / "cases" / "closer-and-away"
    lesson, truths = (
        csv.DictReader((case_directory / name).read_text().splitlines())
        for name in ("lesson.csv", "truth.csv")
    )
    episodes = [
        ({column: (case_directory / cell).resolve() for column, cell in row.items()}, truth)
        for row, truth in zip(lesson, truths, strict=True)
    ]
    runs, motion_counts = [], []
    for draw in DRAWS:
        shuffled = shuffle_copy(episodes, draw)
        with open_trained_learner([row for row, _ in shuffled[:72]]) as learner:
            pairs = Counter(
                (episode.meaning.get("motion"), truth["motion"])
                for episode, (_, truth) in zip(learner.episodes(), shuffled, strict=False)
            )
            motions = dict(pair for pair, _ in reversed(pairs.most_common()))
            outcomes = []
            for row, truth in shuffled[72:]:
                answer = learner.understand(row["audio"])
                meaning = {role: motions.get(name, name) for role, name in (answer.meaning or {}).items()}
                outcomes.append((answer.status, meaning | {"row": truth["row"]} == truth))
            runs.append(outcomes)
            motion_counts.append(count_motions(learner))
    report_outcomes(f"Habitual layouts (real speech), {motion_counts} motions found", *runs)


def score_single_labels(directory):
    episodes, accuracies = build_track_episodes(directory, 100, 2), []
    for draw in DRAWS:
        lesson, commands = split_by_meaning(episodes, 48, draw, 30)
        first = lesson[0]
        other = next(episode for episode in lesson if episode.meaning["motion"] != first.meaning["motion"])
        with open_trained_learner(lesson) as learner:
            runs = [run_commands(learner, commands)]
            for row in first.row | first.meaning, other.row | {"motion": first.meaning["motion"]}:
                teach_episodes(learner, [row])
                runs.append(run_commands(learner, commands))
        accuracies.append([fmean(is_correct for _, is_correct in run) for run in runs])
    print(
        "48 episodes: correct {:.3f} with no label, {:.3f} after a true one, {:.3f} after a false one".format(
            *map(fmean, zip(*accuracies, strict=True))
        )
    )


def score_few_tracks(directory):
    episodes = build_track_episodes(directory, 100, 2)
    for count in 8, 15, 22, 30:
        runs = (train_and_run_commands(*split_by_meaning(episodes, count, draw, 40)) for draw in DRAWS)
        report_outcomes(f"{count} episodes", *runs)


BENCHMARKS = {
    **{motion_set: partial(score_motion_set, motion_set) for motion_set in MOTION_SETS},
    "labeled_sides": partial(score_motion_set, "sides", is_labeled=True),
    "habitual_layouts": score_habitual_layouts,
    "single_labels": score_single_labels,
    "few_tracks": score_few_tracks,
}


if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
