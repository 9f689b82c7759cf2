"""Real GRID commands, taught clean and tested with interfering talkers, reverberation and other codecs.

python -m benchmarks.robustness [acoustics formats]
"""

import sys
from collections import defaultdict
from itertools import product
from statistics import fmean

import numpy as np

from showsay import connect
from showsay.formats.media.audio import RATE_HZ, read_audio
from testing import corpora
from testing.acoustic_conditions import add_measured_room, add_reverberation, add_talkers
from testing.audio_files import write_encoded_audio
from testing.commands import run_benchmarks
from testing.corpora import shuffle_copy, write_lesson

CONDITIONS = {
    "clean": lambda samples, rng: samples,
    "3 talkers at 10 dB": add_talkers,
    "1 talker at 10 dB": lambda samples, rng: add_talkers(samples, rng, talker_count=1),
    "reverberation, RT60 0.5 s": add_reverberation,
    "measured rooms": add_measured_room,
}


def score_acoustic_conditions(directory):
    for count in 100, 300:
        scores = defaultdict(list)
        for seed in range(3):
            rows, rng = shuffle_copy(corpora.list_grid_rows(), seed), np.random.default_rng(seed)
            with connect(home=directory / "home", learner=f"{count} {seed}") as learner:
                learner.teach(write_lesson(directory / "training", rows[:count]))
                for row, (name, corrupt) in product(rows[-100:], CONDITIONS.items()):
                    answer = learner.understand(corrupt(read_audio(row["audio"]), rng), rate_hz=RATE_HZ)
                    expected = {slot: row[f"slot.{slot}"] for slot in corpora.GRID_SLOTS}
                    scores[name].append((answer.meaning == expected, answer.status == "understood"))
        for name, trials in scores.items():
            accepted = [is_correct for is_correct, is_accepted in trials if is_accepted]
            print(
                f"GRID (real), {count} utterances, {name}:"
                f" {fmean(is_correct for is_correct, _ in trials):.3f}"
                f" of {len(trials)}; understood {len(accepted)}, of which wrong {accepted.count(False)}",
                flush=True,
            )


FORMATS = {  # file name to codec, rate, and each channel's gain
    "8 kHz.wav": ("pcm_s16le", 8_000, [1]),
    "48 kHz float, left silent.wav": ("pcm_f32le", 48_000, [0, 1]),
    "8-bit.wav": ("pcm_u8", 22_050, [1]),
    "24-bit.flac": ("flac", 96_000, [1, 1]),
    "20 dB quieter.wav": ("pcm_s16le", 16_000, [0.1]),
    "stereo.mp3": ("libmp3lame", 44_100, [1, 1]),
    "phone.m4a": ("aac", 44_100, [1]),
    "browser.webm": ("libopus", 48_000, [1]),
}


def compare_audio_formats(directory):
    for title, rows, count in (
        ("GRID", corpora.list_grid_rows(), 100),
        ("Speech Commands", corpora.list_spoken_word_rows(), 40),
    ):
        rows, matches = shuffle_copy(rows, 0), defaultdict(list)
        with connect(home=directory / "home", learner=title) as learner:
            learner.teach(write_lesson(directory / "training", rows[:count]))
            for row in rows[-200:]:
                meaning, samples = learner.understand(row["audio"]).meaning, read_audio(row["audio"])
                for name, encoding in FORMATS.items():
                    matches[name].append(
                        learner.understand(write_encoded_audio(directory / name, samples, *encoding)).meaning
                        == meaning
                    )
        match_rates = "; ".join(f"{name} {fmean(flags):.3f}" for name, flags in matches.items())
        print(f"{title} (real), the same meaning of 200: {match_rates}", flush=True)


if __name__ == "__main__":
    run_benchmarks({"acoustics": score_acoustic_conditions, "formats": compare_audio_formats}, sys.argv[1:])
