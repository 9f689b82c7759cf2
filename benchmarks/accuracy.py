"""Accuracy through the command line with default settings, as means over random draws of the training set.

python -m benchmarks.accuracy [grid words motions eth80 simulated]
"""

import sys
from collections import Counter
from statistics import fmean, stdev

import numpy as np

from showsay.formats.lesson.reader import read_lesson
from showsay.simulation.lessons import sample_scenarios
from showsay.simulation.plan_validation import find_plan_violation
from testing import corpora
from testing.commands import TOOLS_DIRECTORY, run_benchmarks, run_json_command
from testing.corpora import shuffle_copy, split_per_class, write_lesson


def evaluate_splits(title, directory, splits):
    """Teach and evaluate a new learner on each (training rows, test rows) split, and print the means."""
    results = []
    for draw, (training_rows, test_rows) in enumerate(splits):
        learner_options = "--home", directory / "home", "--learner", f"{title} {draw}"
        run_json_command("teach", write_lesson(directory / "training", training_rows), *learner_options)
        results += run_json_command("evaluate", write_lesson(directory / "test", test_rows), *learner_options)
    accepted_count = sum(result["acted_on"] * result["rows"] for result in results)
    error_count = sum(
        result["acted_on"] * result["rows"] * (result["wrong_when_acting"] or 0) for result in results
    )
    exact_match = format_mean_and_error([result["exact"] for result in results])
    print(
        f"{title}: {exact_match}, {sum(result['rows'] for result in results)} trials;"
        f" understood {accepted_count:.0f}, of which wrong {error_count:.0f}",
        flush=True,
    )


def format_mean_and_error(values):
    """Format the mean of `values` and its standard error."""
    return f"{fmean(values):.3f} +- {stdev(values) / len(values) ** 0.5:.3f} over {len(values)} draws"


def score_grid(directory):
    draws = [shuffle_copy(corpora.list_grid_rows(), seed) for seed in range(5)]
    for count in 30, 100, 300:
        evaluate_splits(
            f"GRID (real), {count} utterances", directory, [(rows[:count], rows[-100:]) for rows in draws]
        )


def score_spoken_words(directory):
    for count in 1, 5:
        splits = []
        for seed in range(6):
            training_rows, remaining_rows = split_per_class(
                corpora.list_spoken_word_rows(), "slot.word", count, seed
            )
            speakers = {row["speaker"] for row in training_rows}
            unseen_speaker_rows = [row for row in remaining_rows if row["speaker"] not in speakers]
            splits.append((training_rows, split_per_class(unseen_speaker_rows, "slot.word", 20, seed)[0]))
        evaluate_splits(f"Speech Commands (real), {count} a word", directory, splits)


def score_motions(directory):
    for name in "ecat-events", "ecat-slide":
        splits = [split_per_class(corpora.list_motion_rows(name), "motion", 5, seed) for seed in range(8)]
        evaluate_splits(f"{name} (real), 5 a motion", directory, splits)


def score_eth80(directory):
    rows, splits = corpora.list_eth80_rows(), []
    for seed in range(20):
        objects = shuffle_copy(sorted({row["object"] for row in rows}), seed)[:10]
        training_rows, remaining_rows = split_per_class(
            [row for row in rows if row["object"] in objects], "object", 3, seed
        )
        splits.append((training_rows, split_per_class(remaining_rows, "object", 10, seed)[0]))
    evaluate_splits("ETH-80 (real), 10 objects, 3 views", directory, splits)


def score_simulated_lesson(directory, seed=0, episode_count=200):
    lesson_directory = TOOLS_DIRECTORY / "bench" / f"simulated-ja-{seed}"
    if not (lesson_directory / "lesson.csv").exists():
        run_json_command(
            "simulate", lesson_directory, "--language", "ja", "--episodes", episode_count, "--seed", seed
        )
    media_columns = "audio", "video", "depth", "camera"
    rows = [
        dict(row.cells) | {column: row.path(column) for column in media_columns}
        for row in read_lesson(lesson_directory)
    ]
    scenarios = sample_scenarios(episode_count, seed)
    success_rates, outcomes = [], Counter()
    for draw in range(4):
        order = shuffle_copy(range(episode_count), draw)
        training_meanings = [scenarios[index].meaning for index in order[:100]]
        test_indices = [index for index in order[100:] if scenarios[index].meaning not in training_meanings]
        learner_options = "--home", directory / "home", "--learner", f"simulated {draw}"
        run_json_command(
            "teach",
            write_lesson(directory / "training", [rows[index] for index in order[:100]]),
            *learner_options,
        )
        plans = run_json_command(
            "do", write_lesson(directory / "test", [rows[index] for index in test_indices]), *learner_options
        )
        draw_outcomes = [
            _classify_outcome(scenarios[index], plan) for index, plan in zip(test_indices, plans, strict=True)
        ]
        success_rates.append(draw_outcomes.count("carried out") / len(draw_outcomes))
        outcomes.update(draw_outcomes)
    print(
        f"Simulated RGB-D and speech, 100 episodes: {format_mean_and_error(success_rates)}; {dict(outcomes)}",
        flush=True,
    )


def _classify_outcome(scenario, plan):
    if plan["path"] is None:
        return f"not understood: {plan['reason']}"
    violation = find_plan_violation(scenario, scenario.from_camera(np.array(plan["path"])[:, 1:]))
    if plan["status"] != "understood":
        return f"unsure: {plan['reason'] or violation or 'the path is right'}"
    return violation or "carried out"


BENCHMARKS = {
    "grid": score_grid,
    "words": score_spoken_words,
    "motions": score_motions,
    "eth80": score_eth80,
    "simulated": score_simulated_lesson,
}


if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
