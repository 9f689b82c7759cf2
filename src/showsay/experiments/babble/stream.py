"""The paper's audio stream: clips of six commands and one other word, shuffled and concatenated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from showsay.arrays import Floats
from showsay.config.word_discovery import DIRECTIONS
from showsay.errors import BadInputError, error_context
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.metrics.segmentation import Token

COMMANDS = "up", "down", "left", "right", "forward", "backward"
_FALLBACK_COMMANDS = (*COMMANDS[:4], "go", "stop")
_NOISE_WORD = "marvin"
_MAX_CLIP_DURATION_S = 3
_HOP_SAMPLES = RATE_HZ // 100
_WORD_RANGE_DB, _ABOVE_FLOOR_DB, _MAX_GAP_HOPS = 30, 6, 15


@dataclass(frozen=True, eq=False)
class Stream:
    """Audio samples at `RATE_HZ`, each word's true interval, and the six command words."""

    samples: Floats
    truth: list[Token]
    commands: Sequence[str]


def load_recorded_stream(
    directory: Path, commands: Sequence[str] | None, clips_per_word: int, rng: np.random.Generator
) -> Stream:
    """Build a stream from recorded clips. Other words make up for too few clips of "marvin".

    Args:
        directory: Holds a directory of WAV or FLAC clips for each word.
        commands: Six words, or None for the default set that has the most clips.
        clips_per_word: The maximum number of clips of each word.
        rng: Selects and shuffles the clips.

    Raises:
        BadInputError: `commands` is invalid, a command has no clips, or a clip is unreadable.
    """
    if not directory.is_dir():
        raise BadInputError(f"{directory} is not a directory.")
    clips = {
        word_directory.name: sorted(
            path for path in word_directory.glob("[!.]*") if path.suffix.lower() in {".wav", ".flac"}
        )
        for word_directory in sorted(directory.glob("[!._]*/"))
    }
    clips = {
        word: [paths[index] for index in rng.permutation(len(paths))[:clips_per_word]]
        for word, paths in clips.items()
    }
    commands = commands or max(
        COMMANDS, _FALLBACK_COMMANDS, key=lambda words: sum(len(clips.get(word, [])) for word in words)
    )
    if missing_words := [word for word in _validate_commands(commands) if not clips.get(word)]:
        raise BadInputError(
            f"{directory} needs a subdirectory of WAV or FLAC clips for {', '.join(missing_words)}."
        )
    command_paths = [path for word in commands for path in clips.pop(word)]
    other_paths = clips.pop(_NOISE_WORD, []) + [
        path for paths_at_index in zip_longest(*clips.values()) for path in paths_at_index if path
    ]
    labeled_clips = []
    for path in command_paths + other_paths[: len(command_paths) // len(commands)]:
        with error_context(str(path), " "):
            labeled_clips.append((path.parent.name, read_audio(path, max_duration_s=_MAX_CLIP_DURATION_S)))
    return _concatenate_clips(labeled_clips, commands, rng)


def synthesize_stream(
    commands: Sequence[str] | None,
    clips_per_word: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Stream:
    """Build a stream from synthesized English words.

    Args:
        commands: Six words, or None for `COMMANDS`.
        clips_per_word: The number of clips of each word.
        rng: Selects the voices and shuffles the clips.
        progress: Called with the fraction of clips synthesized.

    Raises:
        BadInputError: `commands` is not six distinct words.
    """
    from showsay.simulation.speech_synthesis import synthesize_utterance

    commands, labeled_clips = _validate_commands(commands or COMMANDS), []
    words = [*commands, _NOISE_WORD] * clips_per_word
    for number, word in enumerate(words):
        progress(number / len(words))
        labeled_clips.append((word, synthesize_utterance(word, "en", rng)))
    return _concatenate_clips(labeled_clips, commands, rng)


def estimate_word_interval(clip: Floats) -> tuple[float, float]:
    """Return the start and end in seconds of the active interval around the energy peak of `clip`.

    Gaps as short as a stop closure are bridged. Speech Commands has no word times, so these serve as ground
    truth. They depend on the clip alone, never on the stream.
    """
    powers = (
        clip[: len(clip) // _HOP_SAMPLES * _HOP_SAMPLES]
        .reshape(-1, _HOP_SAMPLES)
        .var(axis=1, dtype=np.float64)
    )
    levels_db = 10 * np.log10(np.maximum(uniform_filter1d(powers, 5), 1e-12))
    floor_db = np.percentile(levels_db, 10) + _ABOVE_FLOOR_DB
    active_hops = np.flatnonzero(
        levels_db >= np.clip(floor_db, levels_db.max() - _WORD_RANGE_DB, levels_db.max() - 3)
    )
    intervals = np.split(active_hops, np.flatnonzero(np.diff(active_hops) > _MAX_GAP_HOPS) + 1)
    word_hops = next(interval for interval in intervals if levels_db.argmax() in interval)
    return int(word_hops[0]) * _HOP_SAMPLES / RATE_HZ, int(word_hops[-1] + 1) * _HOP_SAMPLES / RATE_HZ


def _validate_commands(commands: Sequence[str]) -> Sequence[str]:
    if len(set(commands) - {""}) != len(DIRECTIONS) or len(commands) != len(DIRECTIONS):
        raise BadInputError(f"Give {len(DIRECTIONS)} different commands, not {', '.join(commands)!r}.")
    return commands


def _concatenate_clips(
    labeled_clips: list[tuple[str, Floats]], commands: Sequence[str], rng: np.random.Generator
) -> Stream:
    shuffled = [
        labeled_clips[index]
        for index in rng.permutation(len(labeled_clips))
        if len(labeled_clips[index][1]) >= _HOP_SAMPLES
    ]
    if not shuffled:
        raise BadInputError("Every clip is shorter than a word.")
    true_tokens, offset_s = [], 0.0
    for word, clip in shuffled:
        start_s, end_s = estimate_word_interval(clip)
        true_tokens.append(Token(0, offset_s + start_s, offset_s + end_s, word))
        offset_s += len(clip) / RATE_HZ
    return Stream(np.concatenate([clip for _, clip in shuffled]), true_tokens, commands)
