"""The services under load and under failure. Run `scaling` and `training` on a quiet machine.

python -m benchmarks.operations [scaling training kills soak]
"""

import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil

from showsay import connect
from testing import corpora, text_corpora
from testing.commands import run_benchmarks, run_json_command, start_server
from testing.crash_recovery import run_kill_rounds
from testing.service_processes import (
    generate_load,
    get_cpu_time_s,
    limit_cpu,
    start_ptmove,
    start_workers,
    write_text_lesson,
)

_SENTENCES = [
    (" ".join(text), " ".join(meaning)) for text, meaning in text_corpora.generate_command_pairs(400, 1)
]
_WARM_UP_S, _TIMED_S = 3, 15


def _translate(learner, call_index, line_count):
    pairs = [_SENTENCES[(call_index * line_count + line) % len(_SENTENCES)] for line in range(line_count)]
    assert len(learner.translate([text for text, _ in pairs], engine="hiero", to="meaning")) == line_count


def _teach_learners(address, directory, utterance_count):
    """Teach the learners "speech" and "text", and return held-out audio paths for the first."""
    rows = corpora.shuffle_copy(corpora.list_grid_rows(), 0)
    with connect(address, learner="speech") as learner:
        learner.teach(corpora.write_lesson(directory / "speech", rows[:utterance_count]))
    with connect(address, learner="text") as learner:
        learner.teach(write_text_lesson(directory / "text", 200))
        learner.prepare("hiero", to="meaning")
    return [row["audio"] for row in rows[-100:]]


def _measure_throughput(call, translators):
    """Return the calls per second, and the mean number of cores that a translator used."""
    with generate_load(call, 6 * len(translators)):
        time.sleep(1)
    with limit_cpu(translators, 0.25), generate_load(call, 6 * len(translators)) as (timings, errors):
        time.sleep(_WARM_UP_S)
        before = len(timings), time.monotonic(), sum(map(get_cpu_time_s, translators))
        time.sleep(_TIMED_S)
        calls, seconds, cpu_s = np.subtract(
            (len(timings), time.monotonic(), sum(map(get_cpu_time_s, translators))), before
        )
    assert not errors, errors
    return calls / seconds, cpu_s / seconds / len(translators)


def measure_scaling(directory):
    home, rates = directory / "home", {}
    with start_workers(home, "speech", "motion", "vision", *["translator"] * 4) as replicas:
        with start_ptmove(home, replicas) as server:
            commands = _teach_learners(server.address, directory, 40)
        for count in 1, 2, 4:
            with (
                start_ptmove(home, replicas[: 3 + count]) as server,
                connect(server.address, learner="text") as text_learner,
                connect(server.address, learner="speech") as speech_learner,
            ):
                for name, call in {
                    "translate (hiero, 5 sentences a request)": lambda _, call_index: _translate(
                        text_learner, call_index, 5
                    ),
                    "understand (3 s GRID clips)": lambda _, call_index: speech_learner.understand(
                        commands[call_index % 100]
                    ),
                }.items():
                    rate, cores = _measure_throughput(call, replicas[3 : 3 + count])
                    print(
                        f"{name}, {count} translators at {cores:.2f} cores each: {rate:.1f} a second,"
                        f" {rate / rates.setdefault(name, rate):.2f}x",
                        flush=True,
                    )


def measure_latency_during_training(directory):
    """Time `understand` while the only translator replica also trains."""
    home = directory / "home"
    with (
        start_workers(home, "speech", "motion", "vision", "translator") as replicas,
        start_ptmove(home, replicas) as server,
    ):
        commands = _teach_learners(server.address, directory, 40)
        with (
            connect(server.address, learner="speech") as speech_learner,
            connect(server.address, learner="text") as text_learner,
        ):

            def retrain(caller, call_index):
                if caller:
                    speech_learner.teach(directory / "speech", seed=call_index + 1)
                else:
                    text_learner.teach(directory / "text", seed=call_index + 1)
                    text_learner.prepare("hiero", to="meaning")

            for name, trainer_count in {"idle": 0, "during two trainings": 2}.items():
                with ExitStack() as stack:
                    failures = (
                        stack.enter_context(generate_load(retrain, trainer_count))[1] if trainer_count else []
                    )
                    with generate_load(
                        lambda _, call_index: speech_learner.understand(commands[call_index % 100]), 1, 0.1
                    ) as (
                        timings,
                        errors,
                    ):
                        time.sleep(_TIMED_S)
                assert not errors + failures, errors + failures
                median, p95 = np.percentile([1000 * seconds for _, seconds in timings], [50, 95])
                print(f"understand {name}: median {median:.0f} ms, 95th percentile {p95:.0f} ms", flush=True)


def check_crash_recovery(directory):
    run_kill_rounds(directory, rounds=100)


def run_soak_test(directory, minutes=10, client_count=32, pause_s=5):
    """Run paired clients, each with a separate connection, that call every `pause_s` seconds."""
    home = directory / "home"
    with start_server(home, "--tls", "--replicas", "translator=2") as server, ExitStack() as stack:
        commands, learners = _teach_learners(server["pairing"], directory, 30), []
        run_json_command(
            "pair",
            "--home",
            home,
            "--address",
            server["address"],
            "--out",
            pairing_path := directory / "robot.pairing",
        )
        for client in range(client_count):
            learners.append(
                stack.enter_context(connect(pairing_path, learner="speech" if client % 2 else "text"))
            )

        def call(client, call_index):
            if call_index % 10 == 0:
                learners[client].inspect()
            elif client % 2:
                learners[client].understand(commands[call_index % 100])
            else:
                _translate(learners[client], call_index, 1)

        processes = {name: list(map(psutil.Process, pids)) for name, pids in server["pids"].items()}
        with generate_load(call, client_count, pause_s) as (timings, errors):
            for minute in range(1, minutes + 1):
                time.sleep(60)
                sizes = {
                    name: sum(map(_get_resident_mb, service_processes))
                    for name, service_processes in processes.items()
                }
                print(f"minute {minute}: {len(timings)} calls, {len(errors)} errors, MB {sizes}", flush=True)
        assert not errors, errors


def _get_resident_mb(process):
    return process.memory_info().rss >> 20


BENCHMARKS = {
    "scaling": measure_scaling,
    "training": measure_latency_during_training,
    "kills": check_crash_recovery,
    "soak": run_soak_test,
}

if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
