"""Kills ptmove while it teaches, and checks that the store stays consistent."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched, cycle

from showsay import UnreachableError, connect
from testing import corpora
from testing.service_processes import kill_replica, start_ptmove, start_workers


def run_kill_rounds(directory, rounds):
    """Kill ptmove `rounds` times during `teach`. Every second kill falls within the commit."""
    home, rng, outcomes = directory / "home", random.Random(0), Counter()
    lessons = cycle(batched(corpora.shuffle_copy(corpora.list_spoken_word_rows(), 0), 2, strict=False))
    acknowledged, interrupted = {}, None
    with start_workers(home, "speech", "motion", "vision", "translator") as replicas:
        for round_index in range(rounds + 1):
            with start_ptmove(home, replicas) as server:
                if interrupted:
                    outcomes[_verify_store(server.address, acknowledged, *interrupted)] += 1
                if round_index < rounds:
                    name = f"learner {round_index // 4}"
                    acknowledged_ids = acknowledged.setdefault(name, set())
                    interrupted = (
                        name,
                        _teach_until_killed(
                            server, name, lessons, acknowledged_ids, directory, rng, round_index % 2 == 1
                        ),
                    )
    print(
        f"{rounds} kills: all {sum(map(len, acknowledged.values()))} acknowledged episodes are intact."
        f" Interrupted lessons: {dict(outcomes)}",
        flush=True,
    )


def _teach_until_killed(server, name, lessons, acknowledged, directory, rng, during_commit):
    """Teach `lessons` until the server is killed, and return the interrupted lesson."""
    commit_started = threading.Event()

    def kill_after_delay():
        if during_commit:
            commit_started.wait(120)
        time.sleep(rng.uniform(0, 0.01 if during_commit else 0.8))
        kill_replica(server)

    with connect(server.address, learner=name) as learner, ThreadPoolExecutor(1) as pool:
        pool.submit(kill_after_delay)
        with suppress(UnreachableError):
            while True:
                lesson = corpora.write_lesson(directory / "lesson", next(lessons))
                result = learner.teach(
                    lesson,
                    encoder="mfcc",
                    progress=lambda stage, _: stage == "Storing" and commit_started.set(),
                )
                acknowledged.update(result.ids)
    return lesson


def _verify_store(address, acknowledged, name, lesson):
    """Assert that `lesson` was stored atomically and that no acknowledged episode was lost."""
    for learner_name, ids in acknowledged.items():
        with connect(address, learner=learner_name) as learner:
            stored = {episode.id: episode for episode in learner.episodes()}
            assert ids <= stored.keys(), "An acknowledged episode was lost."
            assert all(episode.meaning for episode in stored.values()), "An episode was not learned from."
            if learner_name == name:
                unacknowledged = stored.keys() - ids
    assert len(unacknowledged) in {0, 2}, "Half a lesson was stored."
    with connect(address, learner=name) as learner:
        assert not learner.upkeep.check_store().problems
        if unacknowledged:
            retry_result = learner.teach(lesson, encoder="mfcc")
            assert (retry_result.added, retry_result.updated, set(retry_result.ids)) == (0, 0, unacknowledged)
            learner.understand(learner.rows(lesson)[0])
            acknowledged[name] |= unacknowledged
    return "committed" if unacknowledged else "rolled back"
