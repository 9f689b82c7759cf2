"""For each seed, segments the stream by both methods, and trains both agents on each segmentation."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import TypedDict

import showsay
from showsay.client.discovery_results import Attempt, Discovery
from showsay.config.versions import DERIVED_VERSION
from showsay.config.word_discovery import AGENTS, SEGMENTATION_METHODS
from showsay.experiments.babble.stream import Stream
from showsay.experiments.seq2seq.corpus import compute_short_digest
from showsay.experiments.step_cache import StepCache
from showsay.formats.media.audio import RATE_HZ
from showsay.formats.media.writers import encode_wav
from showsay.metrics.segmentation import Token, compute_purity, compute_token_f1, match_tokens

RANDOM, DISCOVERED = "random", SEGMENTATION_METHODS[0]


@dataclass(frozen=True)
class Scale:
    """The size of a run."""

    clips: int  # of each word
    seeds: int
    episodes: int


FULL = Scale(200, 10, 20)
QUICK = Scale(15, 2, 5)


class Episode(TypedDict):
    """One episode of an agent, as cached in JSON."""

    steps: int
    optimum: float
    reached: bool
    path: list[list[int]]
    said: list[tuple[float, float, str | None]]  # each step's segment, and the command heard in it


class Trial(TypedDict):
    """The scores of one seed and segmentation method, as cached in JSON."""

    useful: float  # like `recognised`, as a fraction of the true command words
    recognised: float
    token_f1: float
    purity: float
    types: int
    encoder: str
    episodes: dict[str, list[Episode]]  # by agent


@dataclass(frozen=True, eq=False)
class ExperimentResults:
    """The input stream, and every trial on it."""

    stream: Stream
    trials: dict[str, list[Trial]]  # by method, one for each seed


def run_experiments(
    output_directory: Path,
    stream: Stream,
    scale: Scale,
    seed: int,
    listener: showsay.Typewriter,
    progress: Callable[[str, float], None],
) -> ExperimentResults:
    """Run every trial that is not cached, and return all of them.

    Args:
        output_directory: The cache is under its `work` directory.
        stream: The audio to segment.
        scale: The numbers of seeds and episodes.
        seed: The first trial's seed.
        listener: The recognizer that detects commands in segments.
        progress: Called with a stage's label and its completed fraction.
    """
    wav = encode_wav(stream.samples, RATE_HZ)
    cache_key = hashlib.sha256(wav).hexdigest(), stream.commands, listener, scale.episodes
    directory = (
        output_directory.absolute() / "work" / f"babble-{DERIVED_VERSION}-{compute_short_digest(cache_key)}"
    )
    directory.mkdir(parents=True, exist_ok=True)
    (stream_path := directory / "stream.wav").write_bytes(wav)
    seeds = [(seed + offset) % 2**32 for offset in range(scale.seeds)]
    steps = {
        (method, trial_seed): partial(
            _run_trial,
            stream_path,
            stream.truth,
            stream.commands,
            listener,
            scale.episodes,
            method,
            trial_seed,
        )
        for trial_seed, method in product(seeds, (DISCOVERED, RANDOM))
    }
    trials = StepCache(directory, progress).run_steps("Babbling", steps)
    return ExperimentResults(
        stream,
        {method: [trials[method, trial_seed] for trial_seed in seeds] for method in (RANDOM, DISCOVERED)},
    )


def _run_trial(
    stream_path: Path,
    true_tokens: Sequence[Token],
    commands: Sequence[str],
    listener: showsay.Typewriter,
    episode_count: int,
    method: str,
    seed: int,
    learner: showsay.Learner,
) -> Trial:
    discovery = learner.segment(stream_path, method=method, seed=seed, commands=commands, listener=listener)
    tokens = [Token(0, segment.start, segment.end, segment.word) for segment in discovery.segments]
    useful_count = sum(
        discovery.segments[index].heard == true_tokens[true_index].word
        for index, true_index in match_tokens(tokens, true_tokens).items()
    )
    command_count = sum(token.word in commands for token in true_tokens)
    babble = partial(
        learner.babble, stream_path, commands, episodes=episode_count, seed=seed, listener=listener
    )
    return Trial(
        useful=useful_count / command_count,
        recognised=sum(segment.heard is not None for segment in discovery.segments) / command_count,
        token_f1=compute_token_f1(tokens, true_tokens),
        purity=compute_purity(tokens, true_tokens),
        types=len({token.word for token in tokens}),
        encoder=discovery.encoder,
        episodes={
            agent: [
                _summarize_attempt(attempt, discovery)
                for attempt in babble(agent=agent, discovery=discovery, restart=True)
            ]
            for agent in AGENTS
        },
    )


def _summarize_attempt(attempt: Attempt, discovery: Discovery) -> Episode:
    played = (discovery.segments[index] for index in attempt.played)
    played_segments = [
        (segment.start, segment.end, heard) for segment, heard in zip(played, attempt.heard, strict=True)
    ]
    return Episode(
        steps=attempt.steps,
        optimum=attempt.optimum,
        reached=attempt.reached,
        path=attempt.path.tolist(),
        said=played_segments,
    )
