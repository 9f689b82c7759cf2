"""Speech to meaning, on real GRID clips of 3 s."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from difflib import get_close_matches
from itertools import batched, product
from pathlib import Path
from statistics import fmean, median

from benchmarks.peers.peer_process import start_peer
from showsay import connect
from testing import corpora
from testing.commands import TOOLS_DIRECTORY, start_server, time_call
from testing.corpora import GRID_SLOTS, shuffle_copy, write_lesson
from testing.speech_streams import DIGITS


def compare_speech_recognition(directory):
    rows = shuffle_copy(corpora.list_grid_rows(), 7)
    words = {slot: sorted({row[f"slot.{slot}"] for row in rows}) for slot in GRID_SLOTS}
    rules = [
        *(words[slot] for slot in GRID_SLOTS[:3]),
        "abcdefghijklmnopqrstuvxyz",
        *(words[slot] for slot in GRID_SLOTS[3:]),
    ]
    grammar = (
        "#JSGF V1.0; grammar grid; public <s> = " + " ".join(f"({' | '.join(rule)})" for rule in rules) + ";"
    )
    trials = defaultdict(list)
    with (
        start_server(directory / "home") as server,
        connect(server["address"]) as learner,
        start_peer(
            "faster-whisper", ["faster-whisper", "soundfile"], os.process_cpu_count(), _convert_whisper_tiny()
        ) as whisper,
        start_peer("pocketsphinx", ["pocketsphinx", "soundfile", "numpy"], grammar) as sphinx,
    ):
        learner.teach(write_lesson(directory / "training", rows[:100]))
        systems = {
            "faster-whisper tiny int8": lambda path: _parse_slots(*whisper(path=path), words),
            "pocketsphinx with the grammar": lambda path: _parse_slots(*sphinx(path=path), words),
            "showsay": lambda path: time_call(lambda: learner.understand(path).meaning),
        }
        # Alternate in batches of ten, so that the systems see the same load but do not contend for threads.
        for batch, (name, system) in product(batched(rows[100:200], 10, strict=True), systems.items()):
            for row in batch:
                seconds, meaning = system(row["audio"])
                trials[name].append((seconds, meaning == {slot: row[f"slot.{slot}"] for slot in GRID_SLOTS}))
    showsay_s = median(seconds for seconds, _ in trials["showsay"])
    for name, batch in trials.items():
        times_s, correct = zip(*batch, strict=True)
        print(
            f"GRID (real), {name}: {1000 * median(times_s):.0f} ms, {median(times_s) / showsay_s:.1f}x;"
            f" accuracy {fmean(correct):.2f} of {len(batch)}"
        )


def _parse_slots(seconds, transcript, words):
    """Return `seconds`, and for each slot the value that best matches a word of `transcript`."""
    transcript_words = re.findall(
        "[a-z]+", re.sub(r"\d", lambda digit: f" {DIGITS[int(digit[0])]} ", transcript.lower())
    )
    return seconds, {
        slot: next(
            (
                matches[0]
                for cutoff in (1, 0.8, 0.6)
                for word in transcript_words
                if (matches := get_close_matches(word, options, 1, cutoff))
            ),
            None,
        )
        for slot, options in words.items()
    }


def _convert_whisper_tiny():
    """Convert OpenAI's weights to CTranslate2's format, once, and return their directory."""
    directory = TOOLS_DIRECTORY / "whisper-tiny"
    if not directory.exists():
        converter = Path(sys.executable).with_name("ct2-transformers-converter")
        options = (
            "--model",
            "openai/whisper-tiny",
            "--copy_files",
            "tokenizer.json",
            "--output_dir",
            directory,
        )
        subprocess.run([converter, *options], check=True)
    return directory
