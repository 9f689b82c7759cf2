"""Streams of real speech with their true word times."""

import numpy as np

from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from showsay.metrics.segmentation import Token
from testing.corpora import DATA_DIRECTORY, read_labels, shuffle_copy

DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"


def write_digits(path, words=DIGITS[:7], clips_per_word=200, seed=0, repeat_count=1):
    """Concatenate FSDD clips without gaps, reshuffled `repeat_count` times, and return the true tokens."""
    rows = shuffle_copy(read_labels("speech/fsdd"), seed)
    labeled_clips = [
        (word, read_audio(DATA_DIRECTORY / "speech/fsdd" / row["file"]))
        for word in words
        for row in [row for row in rows if row["text"] == word][:clips_per_word]
    ]
    labeled_clips = [
        clip for repetition in range(repeat_count) for clip in shuffle_copy(labeled_clips, seed + repetition)
    ]
    path.write_bytes(encode_wav(np.concatenate([clip for _, clip in labeled_clips]), RATE_HZ))
    ends_s = np.cumsum([0, *(len(clip) for _, clip in labeled_clips)]) / RATE_HZ
    return [
        Token(str(path), *ends_s[index : index + 2].tolist(), word)
        for index, (word, _) in enumerate(labeled_clips)
    ]


def read_grid_tokens():
    """Return the true word tokens of the GRID sentences."""
    return [
        Token(str(DATA_DIRECTORY / "speech/grid" / row["file"]), *map(float, times.split("-")), word)
        for row in read_labels("speech/grid")
        for times, word in zip(row["boundaries"].split(), row["text"].split(), strict=True)
    ]


def convert_to_tokens(discovery):
    return [Token(segment.file, segment.start, segment.end, segment.word) for segment in discovery.segments]
