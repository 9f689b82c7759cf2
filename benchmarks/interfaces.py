"""Every feature through every interface, at a baseline size and at ten times that, with peak memory.

python -m benchmarks.interfaces

Speech, tracks and text are simulated in English from a seed that nothing was tuned on; frames and digits
are real. The baseline is a learner of 60 episodes and 3 queries.
`benchmarks.console` times the console.
"""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import grpc
import psutil

from showsay import Learner
from showsay.rpc.channel import open_channel
from testing import corpora, simulated_lessons
from testing.commands import measure_command, run_benchmarks, start_server, time_call
from testing.corpora import write_lesson
from testing.speech_streams import DIGITS, write_digits
from testing.text_corpora import generate_command_pairs, write_parallel_corpus

SEED = 909
EPISODE_COUNT, QUERY_COUNT, PAIR_COUNT, CLIP_COUNT = 60, 3, 300, 10


@dataclass(frozen=True)
class Feature:
    name: str
    command: list
    call: Callable[[Learner], object]
    learner: str = "default"


class CallTimer(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    """Measures how long at least one call is open on a channel, which a bare gRPC client would wait."""

    def __init__(self):
        self.spans_s = []

    def intercept_unary_unary(self, continuation, details, request):
        started_s, call = time.perf_counter(), continuation(details, request)
        call.add_done_callback(lambda _: self.spans_s.append((started_s, time.perf_counter())))
        return call

    intercept_unary_stream = intercept_unary_unary

    def pop_total_s(self):
        """Return the length of the union of the recorded call intervals, and clear them."""
        time.sleep(0.05)  # a stream's callback may come just after its last message
        total_s, covered_until_s = 0, 0
        for start_s, end_s in sorted(self.spans_s):
            total_s, covered_until_s = (
                total_s + max(end_s - max(start_s, covered_until_s), 0),
                max(end_s, covered_until_s),
            )
        self.spans_s.clear()
        return total_s


def build_features(directory, scale):
    episodes = simulated_lessons.build_track_episodes(
        directory / "scenes", scale * (EPISODE_COUNT + QUERY_COUNT), SEED, "en"
    )
    rows = [episode.row | episode.meaning for episode in episodes[scale * EPISODE_COUNT :]]
    lesson = write_lesson(
        directory / "lesson", [episode.row for episode in episodes[: scale * EPISODE_COUNT]]
    )
    queries = write_lesson(directory / "queries", rows)
    osd_lesson = write_lesson(directory / "tables", corpora.list_osd_rows()[: scale * QUERY_COUNT])
    digits, command_words = directory / "digits.wav", DIGITS[:6]
    write_digits(digits, command_words, scale * CLIP_COUNT, SEED)
    texts = directory / "speech.txt", directory / "meaning.txt"
    sentences, _ = write_parallel_corpus(generate_command_pairs(PAIR_COUNT, SEED) * scale, *texts)

    def build_query_feature(verb, query_lesson=queries):
        return Feature(
            verb,
            [verb, query_lesson],
            lambda learner: list(learner.each(getattr(learner, verb), learner.rows(query_lesson))),
        )

    def build_translation_feature(engine):
        return Feature(
            f"translate, {engine}, with training",
            ["translate", texts[0], "--engine", engine, "--to", "meaning"],
            lambda learner: learner.translate(sentences, engine=engine, to="meaning"),
            "text",
        )

    return [
        Feature("teach", ["teach", lesson], lambda learner: learner.teach(lesson)),
        *map(build_query_feature, ("understand", "do", "describe", "transcribe")),
        build_query_feature("see", osd_lesson),
        Feature("evaluate", ["evaluate", queries], lambda learner: learner.evaluate(queries)),
        Feature("inspect", ["inspect"], Learner.inspect),
        Feature(
            "export",
            ["export", directory / "learner.tar", "--force"],
            lambda learner: learner.export(directory / "learner.tar", force=True),
        ),
        Feature("teach text", ["teach", *texts], lambda learner: learner.teach(*texts), "text"),
        *map(build_translation_feature, ("phrase", "attention")),
        Feature("segment", ["segment", digits], lambda learner: learner.segment(digits)),
        Feature(
            "babble",
            ["babble", digits, "--commands", ",".join(command_words), "--episodes", 2],
            lambda learner: learner.babble(digits, command_words, episodes=2),
        ),
    ]


def measure_memory_gb(server):
    """Return the proportional set size of the server's process tree, in which shared pages count once."""
    processes = [parent := psutil.Process(server["process"].pid), *parent.children(recursive=True)]
    return sum(process.memory_full_info().pss for process in processes) / 1e9


def print_timing_table(directory, scale):
    """Time each feature. Each column has a separate store, so that none uses another's cache."""
    timer = CallTimer()
    with (
        start_server(directory / "for-commands") as command_server,
        start_server(directory / "for-client") as server,
        grpc.intercept_channel(open_channel(server["address"]), timer) as channel,
    ):
        print(f"\nSize {scale}. All services, just started: {measure_memory_gb(server):.2f} GB")
        print("Feature | Cold command, s | Its peak, GB | With --server, s | Client, s | gRPC, s")
        for feature in build_features(directory, scale):
            command = *feature.command, "--learner", feature.learner
            cold_s, peak_gb = measure_command(*command, "--home", directory / "embedded")
            warm_s, _ = measure_command(*command, "--server", command_server["address"])
            client_s, _ = time_call(feature.call, Learner(feature.learner, channel, "ptmove", ExitStack()))
            measurements = cold_s, peak_gb, warm_s, client_s, timer.pop_total_s()
            print(feature.name, *(f"{value:.2f}" for value in measurements), sep=" | ", flush=True)
        print(f"All services, idle after all features: {measure_memory_gb(server):.2f} GB")


if __name__ == "__main__":
    run_benchmarks(
        {
            "baseline": lambda directory: print_timing_table(directory, 1),
            "tenfold": lambda directory: print_timing_table(directory, 10),
        },
        sys.argv[1:],
    )
