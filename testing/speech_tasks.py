"""Tasks of labeled speech, each with a split that leaves out what the task is meant to generalize to."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from showsay.simulation.language import generate_sentence
from showsay.simulation.scenario import sample_meaning
from showsay.simulation.speech_synthesis import synthesize_utterance
from testing import corpora
from testing.commands import TOOLS_DIRECTORY
from testing.corpora import shuffle_copy
from testing.simulated_lessons import write_audio

REAL_SLOTS = {
    "grid": corpora.GRID_SLOTS,
    "coffee-orders": ("coffeeDrink", "milkAmount", "numberOfShots", "roast", "size", "sugarAmount"),
    "gold-objects": ("object",),
    "gpsr-commands": ("task", "place", "last_place"),
    "bank-requests": ("intent",),
    "speech-commands": ("text",),
}
SIMULATED_COMMAND_COUNT = 160
# {command} and {other} are taught commands, and {stem} is the first without its last character.
NON_COMMAND_PATTERNS = {
    "en": (
        "don't {command}", "never {command}", "did you {command}?", "I'll {command}", "do not {command}",
        "{command} tomorrow", "why did you {command}?", "we could {command}", "I {command}",
        "{command}, or not",
    ),
    "ja": (
        "{stem}た", "{command}いい?", "{command}はだめ", "{command}はいけません", "{command}いる",
        "{command}くれた?", "きのう{stem}た", "{command}ない", "{stem}たの?", "{command}あった",
    ),
    "invented": ("ne {command}", "{command} ne", "ĉu {command}?", "{command}ta", "mi {command}"),
}  # fmt: skip


@dataclass(frozen=True)
class Clip:
    path: Path
    meaning: dict
    group: str = ""  # a speaker or a prompt, which is never on both sides of a split

    @property
    def row(self):
        return {"audio": self.path} | {f"slot.{role}": concept for role, concept in self.meaning.items()}


@cache
def list_clips(task):
    """Return the clips of `task`: a key of `REAL_SLOTS`, or a language to simulate."""
    if task not in REAL_SLOTS:
        return _synthesize_clips(task, ("{command}",), SIMULATED_COMMAND_COUNT)
    group_column = {"gpsr-commands": "prompt", "grid": "", "coffee-orders": ""}.get(task, "speaker")
    return [
        Clip(
            corpora.DATA_DIRECTORY / "speech" / task / row["file"],
            {slot: row[slot] for slot in REAL_SLOTS[task] if row[slot]},
            row.get(group_column, ""),
        )
        for row in corpora.read_labels(f"speech/{task}")
        if task != "speech-commands" or row["text"] in corpora.EIGHT_WORDS
    ]


def list_non_commands(language, count=80, seed=0):
    """Return negations, questions and statements around commands, with the meanings of those commands."""
    return _synthesize_clips(language, NON_COMMAND_PATTERNS[language], count, seed)


def list_double_commands(language, count=12):
    """Return utterances of two commands, with the meaning of the first."""
    return _synthesize_clips(language, ("{command} {other}",), count)


def list_untaught_words(count=40):
    """Return clips of Speech Commands whose word is not one of the task's eight."""
    directory, rows = (
        corpora.DATA_DIRECTORY / "speech/speech-commands",
        corpora.read_labels("speech/speech-commands"),
    )
    rows = [row for row in shuffle_copy(rows, 0) if row["text"] not in corpora.EIGHT_WORDS]
    return [Clip(directory / row["file"], {}) for row in rows[:count]]


def split_clips(task, count, seed, max_test_count=100):
    """Return training and test clips. For a task of one slot, `count` is for each of its values."""
    clips = shuffle_copy(list_clips(task), seed)
    groups = shuffle_copy(sorted({clip.group for clip in clips}), seed)
    if len(groups) == 1:
        return clips[:count], clips[count:][-max_test_count:]
    clips.sort(key=lambda clip: groups.index(clip.group) >= len(groups) * 3 // 5)
    if len(REAL_SLOTS[task]) > 1:
        training = sorted(clips, key=lambda clip: groups.index(clip.group))[:count]
    else:
        counts, training = Counter(), []
        for clip in clips:
            counts.update(clip.meaning.values())
            if all(counts[concept] <= count for concept in clip.meaning.values()):
                training.append(clip)
    taught_groups = {clip.group for clip in training}
    return training, [clip for clip in clips if clip.group not in taught_groups][-max_test_count:]


def _synthesize_clips(language, patterns, count, seed=0):
    seed += zlib.crc32(repr((language, patterns)).encode())
    directory = TOOLS_DIRECTORY / "bench" / f"speech-{language}-{seed}"
    directory.mkdir(parents=True, exist_ok=True)
    clips = []
    for index in range(count):
        rng, path = np.random.default_rng([seed, index]), directory / f"{index}.wav"
        meaning = dict(sample_meaning(rng))
        command, _ = generate_sentence(meaning, language, rng)
        if not path.exists():
            other, _ = generate_sentence(
                sample_meaning(np.random.default_rng(index)), language, np.random.default_rng(0)
            )
            text = patterns[index % len(patterns)].format(command=command, stem=command[:-1], other=other)
            write_audio(path, synthesize_utterance(text, language, rng))
        clips.append(Clip(path, meaning))
    return clips
