"""Spoken descriptions of unseen combinations. One is correct if it has every content word, in order.

python -m benchmarks.speech_synthesis [grid simulated]
"""

import sys
from difflib import SequenceMatcher
from io import BytesIO

import numpy as np
from scipy.signal import fftconvolve

import showsay
from benchmarks.label_free import open_trained_learner
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.text.syllables import split_moras
from showsay.simulation.language import LANGUAGES
from showsay.simulation.object_sets import MOTIONS
from showsay.simulation.scenario import list_meanings
from testing import corpora, simulated_lessons
from testing.commands import run_benchmarks
from testing.teaching import open_rows

SLOT_INDICES = {"command": 0, "color": 1, "digit": 4}  # each content word's index in a GRID sentence


def score_grid(directory):
    """Score by true word times: a word counts if the middle 60 % of a training token is in the output."""
    labels = {
        corpora.DATA_DIRECTORY / "speech/grid" / row["file"]: row
        for row in corpora.read_labels("speech/grid")
    }
    lesson, test_episodes = simulated_lessons.split_by_meaning(
        simulated_lessons.build_grid_episodes(directory, 0, shared_objects=False), 120, 0, 60
    )
    tokens = []
    for episode in lesson:
        samples, label = read_audio(episode.row["audio"]), labels[episode.row["audio"]]
        for slot, word_index in SLOT_INDICES.items():
            start_s, end_s = map(float, label["boundaries"].split()[word_index].split("-"))
            # The first word's start time is imprecise, so limit its duration to 0.25 s.
            start_s = start_s if word_index else max(start_s, end_s - 0.25)
            start, end = (
                round(RATE_HZ * (start_s + fraction * (end_s - start_s))) for fraction in (0.2, 0.8)
            )
            tokens.append((label[slot], samples[start:end] - samples.mean()))
    correct_count = 0
    with (
        open_trained_learner(lesson) as learner,
        open_rows(learner, [episode.row for episode in test_episodes]) as rows,
    ):
        for episode, row in zip(test_episodes, rows, strict=True):
            wav = learner.describe(row, aloud=True).wav
            output = read_audio(BytesIO(wav)) if wav else np.zeros(RATE_HZ)
            matches = sorted(
                (offset, word) for word, token in tokens if (offset := _find_token_offset(token, output))
            )
            correct_count += [word for _, word in matches] == [
                labels[episode.row["audio"]][slot] for slot in SLOT_INDICES
            ]
    print(f"GRID (real speech), by true word times: {correct_count} of {len(test_episodes)}", flush=True)


def _find_token_offset(token, samples):
    """Return the sample offset at which `token` has a cosine similarity above 0.97, or None."""
    energy = np.cumsum(np.append(0, samples.astype(float) ** 2))
    energy = energy[len(token) :] - energy[: -len(token)]
    cosines = fftconvolve(samples, token[::-1], "valid") / np.sqrt((energy + 1e-4) * (token @ token))
    return cosines.argmax() if cosines.max() > 0.97 else None


def score_simulated_speech(directory):
    for language in "en", "ja":
        lesson, test_episodes = simulated_lessons.split_by_meaning(
            simulated_lessons.render_episodes(language), 120, 0, 30
        )
        with (
            open_trained_learner(lesson) as learner,
            open_rows(learner, [episode.row for episode in test_episodes]) as rows,
        ):
            wav_sets = {"the teacher's own sentences": [row.path("audio").read_bytes() for row in rows]}
            for voice in "teacher", "robot":
                wav_sets[f"in the {voice}'s voice"] = [
                    learner.describe(row, aloud=True, voice=voice).wav for row in rows
                ]
            for name, wavs in wav_sets.items():
                meanings = learner.each(
                    lambda wav, language=language: wav and _recognize_meaning(learner, wav, language), wavs
                )
                correct_count = sum(
                    meaning == episode.meaning
                    for meaning, episode in zip(meanings, test_episodes, strict=True)
                )
                print(
                    f"{language} (simulated), by Whisper small, {name}:"
                    f" {correct_count} of {len(test_episodes)}",
                    flush=True,
                )


def _recognize_meaning(learner, wav, language):
    """Return the meaning whose sentence in `language` is most similar to the transcript of `wav`."""
    typewriter, grammar = showsay.Typewriter("whisper", language), LANGUAGES[language]
    split_units = split_moras if language == "ja" else lambda text: list(text.lower().replace(" ", ""))
    transcript = learner.transcribe(read_audio(BytesIO(wav)), rate_hz=RATE_HZ, typewriter=typewriter)
    matcher = SequenceMatcher(None, [], split_units("".join(transcript.syllables)), autojunk=False)

    def compute_similarity(meaning):
        names = {"t": grammar.nouns[meaning["trajector"]], "l": grammar.nouns.get(meaning.get("landmark"))}
        texts = (pattern.format(**names) for pattern in grammar.patterns[meaning["motion"]])
        ratios = []
        for text in texts:
            matcher.set_seq1(split_units(text))
            ratios.append(matcher.ratio())
        return max(ratios)

    return max((meaning for motion in MOTIONS for meaning in list_meanings(motion)), key=compute_similarity)


BENCHMARKS = {"grid": score_grid, "simulated": score_simulated_speech}


if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
