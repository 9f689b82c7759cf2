"""Learning with no labels, through the Python client with default settings.

python -m benchmarks.label_free [PART...]

The parts are the keys of `BENCHMARKS`.

A command is correct if its path performs the commanded motion on the commanded objects, whatever its status.
No test command's combination is in the training set.
"""

import sys
from collections import Counter
from contextlib import contextmanager
from statistics import fmean
from uuid import uuid4

import numpy as np
from scipy.stats import binomtest

import showsay
from showsay.simulation.language import LANGUAGES
from testing import corpora, simulated_lessons
from testing.commands import TOOLS_DIRECTORY, run_benchmarks
from testing.corpora import shuffle_copy
from testing.simulated_lessons import render_episodes, split_by_meaning
from testing.teaching import open_rows, run_commands, teach_episodes

HOME = TOOLS_DIRECTORY / "bench" / "home"  # persistent, so that each video is tracked once
DRAWS = range(2)


@contextmanager
def open_trained_learner(rows, **options):
    """Yield a new learner that was taught `rows`."""
    with showsay.connect(home=HOME, learner=uuid4().hex) as learner:
        teach_episodes(learner, rows, **options)
        yield learner


def train_and_run_commands(lesson, commands, **options):
    with open_trained_learner(lesson, **options) as learner:
        return run_commands(learner, commands)


def format_proportion(count, total):
    """Format `count` of `total` with its 95 % Wilson interval."""
    low, high = binomtest(count, total or 1).proportion_ci(method="wilson")
    return f"{count} of {total} ({low:.1%} to {high:.1%})"


def report_outcomes(title, *runs):
    """Print the accuracy and status rates of `runs`, lists of (status, is_correct). Return them joined."""
    outcomes = [outcome for run in runs for outcome in run]
    statuses = Counter(status for status, _ in outcomes)
    error_count = outcomes.count(("understood", False))
    print(
        f"{title}: correct {fmean(is_correct for _, is_correct in outcomes):.3f} of {len(outcomes)};"
        f" acts on {statuses['understood'] / len(outcomes):.2f},"
        f" asks about {statuses['unsure'] / len(outcomes):.2f};"
        f" wrong when acting {format_proportion(error_count, statuses['understood'])}",
        flush=True,
    )
    return outcomes


def score_languages(directory):
    for count in 60, 120:
        runs = [
            report_outcomes(
                f"{language}, {count} episodes",
                *(
                    train_and_run_commands(
                        *split_by_meaning(render_episodes(language), count, 2 * language_index + draw)
                    )
                    for draw in DRAWS
                ),
            )
            for language_index, language in enumerate(LANGUAGES)
        ]
        report_outcomes(f"All languages (simulated), {count} episodes", *runs)


def score_mfcc_encoder(directory):
    for count in 60, 120:
        runs = (
            train_and_run_commands(
                *split_by_meaning(render_episodes(language), count, language_index), encoder="mfcc"
            )
            for language_index, language in enumerate(LANGUAGES)
        )
        report_outcomes(f"MFCCs, all languages (simulated), {count} episodes", *runs)


def score_few_episodes(directory):
    for count in 8, 15, 22, 30:
        runs = (
            train_and_run_commands(
                *split_by_meaning(render_episodes(language), count, 100 + 2 * language_index + draw, 40)
            )
            for language_index, language in enumerate(LANGUAGES)
            for draw in DRAWS
        )
        report_outcomes(f"All languages (simulated), {count} episodes", *runs)


def score_grid(directory):
    for shared_objects in False, True:
        runs = (
            train_and_run_commands(
                *split_by_meaning(
                    simulated_lessons.build_grid_episodes(directory, draw, shared_objects=shared_objects),
                    120,
                    draw,
                    100,
                )
            )
            for draw in DRAWS
        )
        report_outcomes(
            f"GRID (real) with simulated tracks, {10 if shared_objects else 14} objects, 120 episodes", *runs
        )


def score_ecat(directory):
    for name_objects in False, True:
        scores = []
        for draw in range(3):
            rows = shuffle_copy(
                simulated_lessons.build_ecat_rows(directory, draw, name_objects=name_objects), draw
            )
            lesson = [{column: row[column] for column in ("audio", "tracks", "up")} for row in rows[:120]]
            with open_trained_learner(lesson) as learner, open_rows(learner, rows[120:]) as test_rows:
                by_verb = learner.evaluate(test_rows).by_verb
                motion_count = sum(concept.kind == "motion" for concept in learner.inspect().concepts)
            scores.append([by_verb["describe"].exact, by_verb["understand"].exact, motion_count])
        print(
            f"ecat-events with Speech Commands (both real), {3 if name_objects else 1} words, 120 episodes:"
            " motion correct in {:.3f} of tracks and {:.3f} of speech; {:.1f} motions".format(
                *np.mean(scores, axis=0)
            ),
            flush=True,
        )


def score_synonyms(directory):
    episodes = simulated_lessons.add_synonyms_and_fillers(directory, render_episodes("ja"), 0)
    for count in 60, 120:
        runs = (train_and_run_commands(*split_by_meaning(episodes, count, draw)) for draw in DRAWS)
        report_outcomes(f"Synonyms and fillers (simulated), {count} episodes", *runs)


def score_mismatched_audio(directory):
    for count in 60, 120:
        runs = []
        for language_index, language in enumerate(LANGUAGES):
            lesson, commands = split_by_meaning(render_episodes(language), count, 2 * language_index)
            lesson[::10] = [
                episode.with_audio(other.row["audio"])
                for episode, other in zip(lesson[::10], lesson[5::10], strict=True)
            ]
            runs.append(train_and_run_commands(lesson, commands))
        report_outcomes(f"One utterance in ten from another episode (simulated), {count} episodes", *runs)


def score_new_concepts(directory):
    cases = [
        ("ja", "cup"),
        ("en", "totoro"),
        ("zh", "lunchbox"),
        ("my", "over"),
        ("en", "away"),
        ("ja", "circle"),
    ]
    new_concept_runs, runs_before, runs_after = [], [], []
    for draw, (language, concept) in enumerate(cases):
        episodes = shuffle_copy(render_episodes(language), draw)
        with_concept = [episode for episode in episodes if concept in episode.meaning.values()]
        # Exclude the episodes in which the object is merely present, too.
        without_concept = [
            episode
            for episode in episodes
            if concept not in (*episode.meaning.values(), *episode.scenario.starts_m)
        ]
        lesson, old_commands = split_by_meaning(without_concept, 90, draw, 40)
        with open_trained_learner(lesson) as learner:
            runs_before.append(run_commands(learner, old_commands))
            for episode in with_concept[:2]:
                teach_episodes(learner, [episode])
            commands = [
                episode
                for episode in with_concept[2:]
                if all(episode.meaning != example.meaning for example in with_concept[:2])
            ]
            new_concept_runs.append(
                report_outcomes(f"  {concept} in {language}", run_commands(learner, commands[:25]))
            )
            runs_after.append(run_commands(learner, old_commands))
    report_outcomes("A new object or motion in two episodes (simulated)", *new_concept_runs)
    report_outcomes("The rest before", *runs_before)
    report_outcomes("The rest after", *runs_after)


def score_off_topic_audio(directory):
    corpus_names = ("fsdd", "speech-commands", "grid", "coffee-commands", "ja-words", "ja-common-voice")
    real_clips = [
        corpora.DATA_DIRECTORY / "speech" / name / row["file"]
        for name in corpus_names
        for row in shuffle_copy(corpora.read_labels(f"speech/{name}"), 0)[:120]
    ]
    clip_sets = {
        "other speech (real)": real_clips,
        "noise and silence": simulated_lessons.write_noise_clips(directory, 100, 0),
    }
    for language in "ja", "en":
        if language == "ja":
            clip_sets["non-commands with taught words (simulated)"] = simulated_lessons.write_non_commands(
                directory, 220, 0
            )
        with open_trained_learner(split_by_meaning(render_episodes(language), 120, 0)[0]) as learner:
            for name, files in clip_sets.items():
                # An upper bound for `do`, which also requires the objects to be in the scene.
                accepted_count = sum(
                    answer.status == "understood" for answer in learner.each(learner.understand, files)
                )
                print(
                    f"Taught {language}, {name}: understood {format_proportion(accepted_count, len(files))}",
                    flush=True,
                )
        clip_sets.pop("non-commands with taught words (simulated)", None)


def score_continuous_session(directory):
    lesson, commands = split_by_meaning(simulated_lessons.build_track_episodes(directory, 140, 1), 80, 0)
    with open_trained_learner([simulated_lessons.write_continuous_session(directory, lesson, 0)]) as learner:
        episode_count = learner.inspect().episodes
        title = f"One recording of {len(lesson)} episodes (simulated tracks), split into {episode_count}"
        report_outcomes(title, run_commands(learner, commands))
    report_outcomes("The same episodes, one a row", train_and_run_commands(lesson, commands))


BENCHMARKS = {
    "languages": score_languages,
    "mfcc": score_mfcc_encoder,
    "grid": score_grid,
    "ecat": score_ecat,
    "synonyms": score_synonyms,
    "mismatched": score_mismatched_audio,
    "new_concepts": score_new_concepts,
    "few_episodes": score_few_episodes,
    "off_topic": score_off_topic_audio,
    "continuous_session": score_continuous_session,
}


if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
