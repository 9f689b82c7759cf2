"""The `attention` engine and Joey NMT, on simulated Japanese and one thread.

The goal is the exact match on the test pairs at which showsay's training ends. Each system is scored every
ten steps, and timed until it first reaches the goal. Scoring and importing torch are not timed.
"""

import time
from itertools import chain, count, product

import numpy as np

from benchmarks.peers.peer_process import start_peer
from showsay_translator.text.corpus import UNKNOWN, Vocabulary
from showsay_translator.text.neural.training import train
from testing.commands import time_call
from testing.text_corpora import add_recognition_errors, generate_command_pairs

TRAINING_PAIRS, TEST_PAIRS = 400, 100
CHECK_STEPS = 10  # as in adapters/joeynmt_adapter.py
LIMIT_S = 40  # for Joey NMT
SEEDS = 11, 12
TASKS = {
    "to meaning": 0.0,
    "to speech": 0.0,
    "recognition errors, to meaning": 0.06,
}  # and their syllable error rates


def compare_neural_translation(directory):
    with start_peer("joeynmt", ["joeynmt==2.3.0", "importlib-metadata"]) as joey:
        for (task, error_rate), seed in product(TASKS.items(), SEEDS):
            pairs = add_recognition_errors(
                generate_command_pairs(TRAINING_PAIRS + TEST_PAIRS, seed), error_rate, seed
            )
            pairs = [pair[::-1] for pair in pairs] if task == "to speech" else pairs
            splits = {"train": pairs[:TRAINING_PAIRS], "test": pairs[TRAINING_PAIRS:]}
            for (split, subset), (side, suffix) in product(splits.items(), enumerate(("source", "target"))):
                (directory / f"{split}.{suffix}").write_text(
                    "".join(" ".join(pair[side]) + "\n" for pair in subset)
                )
            showsay_s, exact_match, decoding_s, total_s = _train_showsay(*splits.values(), seed)
            _, (peer_s, peer_exact_match, peer_decoding_s) = joey(
                directory=directory, seed=seed, goal=exact_match, limit_s=LIMIT_S
            )
            print(
                f"Text {task} (simulated): showsay {showsay_s:.1f} s to {exact_match:.2f},"
                f" {total_s:.1f} s in all;"
                f" Joey NMT {peer_s:.1f} s to {peer_exact_match:.2f};"
                f" {'over ' if peer_exact_match < exact_match else ''}{peer_s / showsay_s:.1f}x."
                f" Decoding {1000 * decoding_s:.0f} ms against {1000 * peer_decoding_s:.0f};"
                f" {peer_decoding_s / decoding_s:.1f}x",
                flush=True,
            )


def _train_showsay(training, test, seed):
    """Return the seconds to the final exact match, that match, the decoding time and the training time."""
    source, target = (Vocabulary(chain.from_iterable(side)) for side in zip(*training, strict=True))
    sources = [tuple(token for token in source.encode(sentence) if token != UNKNOWN) for sentence, _ in test]
    references = [target.encode(reference) for _, reference in test]
    curve, steps = [], count(1)

    def record_exact_match(model):
        nonlocal started_s
        seconds = time.perf_counter() - started_s
        rankings = zip(model.rank(sources, 1), references, strict=True)
        curve.append((seconds, sum(ranking[0][0] == expected for ranking, expected in rankings) / len(test)))
        started_s = time.perf_counter() - seconds

    started_s = time.perf_counter()
    model, _ = train(
        "attention",
        [(source.encode(first), target.encode(second)) for first, second in training],
        len(source),
        len(target),
        np.random.default_rng(seed),
        progress=lambda _: None,
        observe=lambda model: None if next(steps) % CHECK_STEPS else record_exact_match(model),
    )
    record_exact_match(model)
    total_s, final = curve[-1]
    decoding_s = min(time_call(model.rank, sources, 1)[0] for _ in range(5))
    return next(seconds for seconds, exact in curve if exact >= final), final, decoding_s, total_s
