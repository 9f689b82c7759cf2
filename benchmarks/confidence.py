"""Fits the confidence model, and scores it on tasks that it was not fitted to.

python -m benchmarks.confidence [held_out fit]

`fit` overwrites the shipped weights, and runs only when it is named. No trial uses `speech/noise` or
`speech/rooms`, which are for testing only.
"""

import json
import sys
import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cache, partial

import numpy as np
from joblib import Memory
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from showsay.defaults import SPEECH_ENCODER
from showsay.domain.meaning import CONFIDENCE_THRESHOLD, Reading
from showsay.formats.media.audio import read_audio
from showsay_speech.encoding.utterance_encoder import load_utterance_encoder
from showsay_translator.grounded.acoustic.coverage import Mismatch
from showsay_translator.grounded.decoding.confidence_features import extract_confidence_features
from showsay_translator.grounded.decoding.confidence_model import (
    WEIGHTS_PATH,
    ConfidenceModel,
    LogisticRegression,
)
from showsay_translator.grounded.decoding.utterance_decoder import recognize_utterance
from showsay_translator.grounded.training.pipeline import train_grounded_model
from showsay_translator.grounded.training.utterance import Utterance
from testing.acoustic_conditions import add_babble, add_reverberation, add_talkers
from testing.commands import TOOLS_DIRECTORY, run_benchmarks
from testing.corpora import shuffle_copy
from testing.speech_tasks import (
    NON_COMMAND_PATTERNS,
    list_clips,
    list_double_commands,
    list_non_commands,
    list_untaught_words,
    split_clips,
)

LESSON_SIZES = {
    "ja": (4, 8, 15, 30, 48, 100),
    "en": (4, 8, 15, 30, 48, 100),
    "invented": (8, 30, 60),
    "grid": (10, 30, 100, 300),
    "speech-commands": (1, 1, 2, 5, 5),
    "gold-objects": (2, 5, 10, 10),
    "gpsr-commands": (60, 200, 200),
    "coffee-orders": (30, 100, 300),
}
CONDITIONS = {
    "babble": add_babble,
    "talker": partial(add_talkers, talker_count=1, corpus="speech/bank-requests"),
    "room": partial(add_reverberation, order=12),
}
OFF_TOPIC_COUNT = 5  # from each other task
# The sign that each feature's weight must have, so that no task can reverse its meaning; 0 is either.
FEATURE_DIRECTIONS = {
    "in_domain": {
        "mean_fit": 1, "min_fit": 1, "classifier_log_odds": 1, "median_excess": -1, "median_score": -1,
        "surprisal": -1, "lesson_median_mismatch": 0, "noise_db": 1, "log_word_count": 0,
        "lesson_smallness": 0,
    },
    "covered": {
        **{f"{name}_score": -1 for name in Mismatch._fields[1:]}, "max_score": -1, "max_excess": -1,
        "median_excess": 0, "lesson_median_mismatch": 0, "lesson_peak_mismatch": 0, "noise_db": 1,
        "lesson_smallness": -1,
    },
    "correct": {
        "fused_log_odds": 1, "first_pass_log_odds": 1, "classifier_log_odds": 1, "mean_fit": 1, "min_fit": 1,
        "max_fit_deficit": -1, "median_excess": -1, "max_excess": -1, "noise_db": -1, "word_rarity": -1,
        "singleton_rate": -1, "lesson_smallness": -1, "lesson_error_log_rate": -1, "log_word_count": 0,
        "surprisal": -1, "is_unseen_order": -1, "is_fragment": -1,
    },
}  # fmt: skip
# Off-topic speech is rarer in use than in these trials. A wrong action costs more than a question.
NEGATIVE_WEIGHTS = {"in_domain": 0.5, "covered": 1, "correct": 1.5}
RIDGE = 2.0

memory = Memory(TOOLS_DIRECTORY / "bench" / "confidence", verbose=0)  # delete it when the encoding changes


@dataclass(frozen=True)
class Trial:
    task: str
    size: int
    condition: str  # "clean", "degraded", "non-command" or "off-topic"
    is_correct: bool
    features: dict


@memory.cache
def encode_clip(path, encoder, *, augment=False, degrade=False):
    samples = read_audio(path)
    if degrade:
        rng = np.random.default_rng(zlib.crc32(samples.tobytes()))
        samples = CONDITIONS[rng.choice(list(CONDITIONS))](samples, rng)
    return load_utterance_encoder(encoder).encode_utterance(samples, augment)


def train_model(clips, encoder):
    return train_grounded_model(
        [
            Utterance(encode_clip(clip.path, encoder, augment=True), [Reading(clip.meaning, 1)])
            for clip in clips
        ]
    ).model


def list_test_cases(task, test_clips, seed):
    """Return each case's condition, clip, and whether to degrade it."""
    cases = [("clean", clip, False) for clip in test_clips]
    cases += [("degraded", clip, True) for clip in test_clips[:60]]
    if task in NON_COMMAND_PATTERNS:
        cases += [("non-command", clip, index >= 60) for index, clip in enumerate(list_non_commands(task))]
        cases += [("non-command", clip, False) for clip in list_double_commands(task)]
    if task == "speech-commands":
        cases += [("off-topic", clip, False) for clip in list_untaught_words()]
    for other_task in sorted(LESSON_SIZES.keys() - {task}):
        clips = shuffle_copy(list_clips(other_task)[:30], seed)[:OFF_TOPIC_COUNT]
        cases += [("off-topic", clip, False) for clip in clips]
    return cases


def run_trials(task, size, seed, encoder=SPEECH_ENCODER):
    training_clips, test_clips = split_clips(task, size, seed)
    model = train_model(training_clips, encoder)
    trials = []
    for condition, clip, degrade in list_test_cases(task, test_clips, seed):
        features = encode_clip(clip.path, encoder, degrade=degrade)
        if len(features.frames):
            recognition = recognize_utterance(model, features)
            is_correct = (
                condition in {"clean", "degraded"} and recognition.readings[0].meaning == clip.meaning
            )
            trials.append(
                Trial(task, size, condition, is_correct, extract_confidence_features(model, recognition))
            )
    return trials


def select_examples(event, trials):
    """Return the trials that the regression for `event` is fitted to, and their outcomes."""
    if event == "in_domain":
        return trials, [trial.condition != "off-topic" for trial in trials]
    if event == "covered":
        trials = [trial for trial in trials if trial.is_correct or trial.condition == "non-command"]
        return trials, [trial.is_correct for trial in trials]
    trials = [trial for trial in trials if trial.condition in {"clean", "degraded"}]
    return trials, [trial.is_correct for trial in trials]


def fit_regression(event, trials):
    trials, outcomes = select_examples(event, trials)
    directions = FEATURE_DIRECTIONS[event]
    inputs = np.array([[trial.features[name] for name in directions] for trial in trials])
    means, stds = inputs.mean(axis=0), inputs.std(axis=0) + 1e-9
    signs = np.where(outcomes, 1, -1)
    inputs = np.column_stack([(inputs - means) / stds, np.ones(len(inputs))]) * signs[:, None]
    weights = np.where(outcomes, 1, NEGATIVE_WEIGHTS[event])

    def compute_loss(parameters):
        margins = inputs @ parameters
        loss = RIDGE * parameters @ parameters / 2 - weights @ log_expit(margins)
        return loss, RIDGE * parameters - (weights * expit(-margins)) @ inputs

    bounds = [{1: (0, None), -1: (None, 0), 0: (None, None)}[sign] for sign in [*directions.values(), 0]]
    *slopes, bias = minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    slopes = np.array(slopes) / stds
    return LogisticRegression(
        round(float(bias - slopes @ means), 4),
        {name: round(float(slope), 4) for name, slope in zip(directions, slopes, strict=True) if slope},
    )


def fit_confidence_model(trials):
    return ConfidenceModel(**{event: fit_regression(event, trials) for event in FEATURE_DIRECTIONS})


@cache
def collect_trials():
    return [
        trial
        for task, sizes in LESSON_SIZES.items()
        for seed, size in enumerate(sizes)
        for trial in run_trials(task, size, seed)
    ]


def print_outcomes(title, trials, confidences):
    is_correct = np.array([trial.is_correct for trial in trials])
    is_accepted = np.array(
        [bool(confidence and confidence.probability >= CONFIDENCE_THRESHOLD) for confidence in confidences]
    )
    print(
        f"{title}: right {is_correct.mean():.3f} of {len(trials)}; rejects {confidences.count(None)};"
        f" acts on {is_accepted.mean():.3f}; wrong {(is_accepted & ~is_correct).sum()} of {is_accepted.sum()}"
    )


def score_held_out_tasks(_directory):
    groups = defaultdict(list)
    for task in LESSON_SIZES:
        model = fit_confidence_model([trial for trial in collect_trials() if trial.task != task])
        for trial in collect_trials():
            if trial.task == task:
                scored = trial, model.estimate_confidence(trial.features)
                kind = "commands" if trial.condition in {"clean", "degraded"} else trial.condition
                groups[f"{task}, {kind}"].append(scored)
                groups[f"All tasks, {kind}"].append(scored)
    for title, scored_trials in sorted(groups.items()):
        print_outcomes(title, *zip(*scored_trials, strict=True))


def write_weights(_directory):
    WEIGHTS_PATH.write_text(json.dumps(asdict(fit_confidence_model(collect_trials())), indent=2) + "\n")


if __name__ == "__main__":
    run_benchmarks({"held_out": score_held_out_tasks, "fit": write_weights}, sys.argv[1:] or ["held_out"])
