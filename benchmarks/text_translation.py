"""Transcription and the text translators, through the command line with default settings.

python -m benchmarks.text_translation [transcription grammars]
"""

import sys

import numpy as np
import pyopenjtalk

from showsay.defaults import TEXT_ENGINES
from showsay.formats.media.writers import encode_wav
from showsay.formats.text.syllables import split_moras
from showsay.metrics import compute_exact_match, compute_wer
from showsay.simulation.language import generate_sentence
from showsay.simulation.scenario import sample_meaning
from testing import corpora, text_corpora
from testing.commands import run_benchmarks, run_json_command
from testing.corpora import shuffle_copy, write_lesson


def _synthesize_clean_speech(directory, count):
    """Return rows of the paper's sentences in Open JTalk's default voice, without reverberation or noise."""
    rng, rows = np.random.default_rng(0), []
    for index in range(count):
        text, _ = generate_sentence(sample_meaning(rng), "ja", rng)
        samples, rate_hz = pyopenjtalk.tts(text)
        (directory / f"{index}.wav").write_bytes(encode_wav(samples / np.abs(samples).max() / 2, rate_hz))
        rows.append({"audio": directory / f"{index}.wav", "text": text})
    return rows


def score_transcription(directory):
    row_sets = {"The paper's sentences, one plain voice (simulated)": _synthesize_clean_speech(directory, 60)}
    for name in "ja-words", "ja-common-voice":
        rows = corpora.read_labels(f"speech/{name}")
        row_sets[f"{name} (real)"] = [
            {"audio": corpora.DATA_DIRECTORY / "speech" / name / row["file"], "text": row["text"]}
            for row in rows
        ]
    for title, rows in row_sets.items():
        transcripts = run_json_command(
            "transcribe", write_lesson(directory / "lesson", rows), "--language", "ja", "--home", directory
        )
        pairs = [result["syllables"] for result in transcripts], [split_moras(row["text"]) for row in rows]
        error_rate = compute_wer(*pairs)
        print(
            f"{title}: syllable accuracy {1 - error_rate.value:.3f}"
            f" ({1 - error_rate.high:.3f} to {1 - error_rate.low:.3f}),"
            f" whole clips {compute_exact_match(*pairs).value:.3f}, of {len(rows)}",
            flush=True,
        )


def score_grammars(directory):
    slots = "adverb", "color", "command", "digit", "letter", "preposition"
    grid = [
        (row["text"].split(), [token for slot in slots for token in (row[slot].upper(), f"slot.{slot}")])
        for row in shuffle_copy(corpora.read_labels("speech/grid"), 0)
    ]
    reordered = text_corpora.generate_command_pairs(400, 0, text_corpora.REORDERED_PATTERNS)
    for title, pairs in {"GRID's sentences (real)": grid, "Verb first (invented)": reordered}.items():
        learner_options = "--home", directory, "--learner", title
        for name, subset in {"training": pairs[:300], "test": pairs[300:]}.items():
            for side, lines in zip(("speech", "meaning"), zip(*subset, strict=True), strict=True):
                (directory / f"{name}.{side}").write_text(
                    "".join(" ".join(line) + "\n" for line in lines), "utf-8"
                )
        run_json_command(
            "teach", directory / "training.speech", directory / "training.meaning", *learner_options
        )
        for to, source in ("meaning", "speech"), ("speech", "meaning"):
            references = [meaning if to == "meaning" else speech for speech, meaning in pairs[300:]]
            exact_matches = {}
            for engine in TEXT_ENGINES:
                translations = run_json_command(
                    "translate",
                    directory / f"test.{source}",
                    "--engine",
                    engine,
                    "--to",
                    to,
                    *learner_options,
                )
                exact_matches[engine] = compute_exact_match(
                    [result["output"].split() for result in translations], references
                ).value
            print(f"{title}, 300 taught, to {to}, exact: {exact_matches}", flush=True)


BENCHMARKS = {"transcription": score_transcription, "grammars": score_grammars}

if __name__ == "__main__":
    run_benchmarks(BENCHMARKS, sys.argv[1:])
