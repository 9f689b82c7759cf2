"""Word discovery, pinned to one core: python -m benchmarks.word_discovery [fsdd grid hour]."""

import os
import sys
import time

from showsay import connect
from showsay.config.word_discovery import SEGMENTATION_METHODS
from showsay.metrics.segmentation import (
    compute_boundary_f1,
    compute_exact_token_f1,
    compute_purity,
    compute_token_f1,
)
from testing.commands import measure_command, run_benchmarks
from testing.corpora import DATA_DIRECTORY
from testing.speech_streams import DIGITS, convert_to_tokens, read_grid_tokens, write_digits

TOLERANCE_S = 0.04


def score_fsdd(directory):
    """A gapless stream of seven digits, 200 of each."""
    with connect(home=directory / "home") as learner:
        write_digits(directory / "warm.wav", clips_per_word=1)
        learner.segment(directory / "warm.wav")
        for words, methods in (DIGITS[:7], SEGMENTATION_METHODS), (DIGITS[3:], SEGMENTATION_METHODS[:1]):
            expected = write_digits(directory / "stream.wav", words)
            for method in methods:
                started_s = time.perf_counter()
                tokens = convert_to_tokens(learner.segment(directory / "stream.wav", method=method))
                speed = expected[-1].end_s / (time.perf_counter() - started_s)
                print(
                    f"FSDD {words[0]} to {words[-1]}, {method}:"
                    f" token F1 {compute_token_f1(tokens, expected):.3f}, purity"
                    f" {compute_purity(tokens, expected):.3f}, {len({token.word for token in tokens})} types;"
                    f" {speed:.0f}x real time, decoding and features included",
                    flush=True,
                )


def score_grid(directory):
    """Connected speech, as a directory of 400 recordings."""
    expected = read_grid_tokens()
    with connect(home=directory / "home") as learner:
        for method in SEGMENTATION_METHODS:
            tokens = convert_to_tokens(learner.segment(DATA_DIRECTORY / "speech/grid", method=method))
            print(
                f"GRID, {method}: within {TOLERANCE_S * 1000:.0f} ms, boundary F1"
                f" {compute_boundary_f1(tokens, expected, TOLERANCE_S):.3f} and token F1"
                f" {compute_exact_token_f1(tokens, expected, TOLERANCE_S):.3f}; at IoU 0.7, token F1"
                f" {compute_token_f1(tokens, expected):.3f}; purity {compute_purity(tokens, expected):.3f}",
                flush=True,
            )


def time_long_recordings(directory):
    """The whole command, start-up included, on ten minutes and on an hour."""
    for repeat_count in 1, 7:
        duration_s = write_digits(directory / "stream.wav", repeat_count=repeat_count)[-1].end_s
        seconds, peak_gb = measure_command("segment", directory / "stream.wav", "--home", directory / "home")
        print(
            f"showsay segment, {duration_s / 60:.0f} minutes: {seconds:.1f} s"
            f" ({duration_s / seconds:.0f}x real time), {peak_gb:.2f} GB at most",
            flush=True,
        )


BENCHMARKS = {"fsdd": score_fsdd, "grid": score_grid, "hour": time_long_recordings}

if __name__ == "__main__":
    if len(cores := os.sched_getaffinity(0)) > 1:
        # Thread pools were sized when NumPy was imported, so restart the process.
        os.sched_setaffinity(0, {max(cores)})
        os.execv(sys.executable, sys.orig_argv)
    run_benchmarks(BENCHMARKS, sys.argv[1:])
