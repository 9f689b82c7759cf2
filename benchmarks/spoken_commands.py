"""Real speakers, recorded noise and utterances that are not commands, through the Python client.

python -m benchmarks.spoken_commands [coffee gold gpsr non_commands]
"""

import sys
from statistics import median

import numpy as np

import showsay
from benchmarks.label_free import format_proportion, report_outcomes
from showsay.formats.media.audio import RATE_HZ, read_audio
from testing.acoustic_conditions import add_recorded_noise
from testing.commands import run_benchmarks, time_call
from testing.simulated_lessons import build_track_episodes, split_by_meaning
from testing.speech_tasks import list_non_commands, split_clips
from testing.teaching import run_commands, teach_episodes

SEEDS = range(10, 13)  # not those of the draws that the confidence model is fitted to


def score_task(directory, task, count, degrade=lambda samples, rng: samples):
    runs, teaching_times_s, answer_times_s = [], [], []
    for seed in SEEDS:
        training_clips, test_clips = split_clips(task, count, seed)
        rng = np.random.default_rng(seed)
        with showsay.connect(home=directory, learner=str(seed)) as learner:
            teaching_times_s.append(time_call(teach_episodes, learner, training_clips)[0])
            runs.append([])
            for clip in test_clips:
                samples = degrade(read_audio(clip.path), rng)
                seconds, answer = time_call(learner.understand, samples, rate_hz=RATE_HZ)
                runs[-1].append((answer.status, answer.meaning == clip.meaning))
                answer_times_s.append(seconds)
    report_outcomes(f"{task} (real), {len(training_clips)} taught", *runs)
    # Later draws find features in the cache.
    print(
        f"  first teaching {teaching_times_s[0]:.0f} s; median answer {median(answer_times_s) * 1000:.0f} ms"
    )


def score_non_commands(directory):
    for language in "en", "ja":
        episodes = build_track_episodes(directory / language, 120, 7, language)
        non_commands = list_non_commands(language, seed=1)
        runs, accepted_count = [], 0
        for seed in SEEDS:
            lesson, commands = split_by_meaning(episodes, 60, seed)
            with showsay.connect(home=directory / "home", learner=f"{language} {seed}") as learner:
                teach_episodes(learner, lesson)
                runs.append(run_commands(learner, commands))
                accepted_count += sum(
                    learner.understand(clip.path).status == "understood" for clip in non_commands
                )
        report_outcomes(f"Commands in {language} (simulated), 60 unlabelled episodes", *runs)
        proportion = format_proportion(accepted_count, len(SEEDS) * len(non_commands))
        print(f"  negations, questions and statements understood: {proportion}", flush=True)


BENCHMARKS = {
    "coffee": lambda directory: score_task(directory, "coffee-orders", 300, add_recorded_noise),
    "gold": lambda directory: score_task(directory, "gold-objects", 10),
    "gpsr": lambda directory: score_task(directory, "gpsr-commands", 200),
    "non_commands": score_non_commands,
}

if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
