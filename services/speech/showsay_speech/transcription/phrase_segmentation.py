"""Incremental transcription of audio of any length, one phrase at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from showsay.arrays import Floats
from showsay_speech.endpoint_detection import compute_relative_levels_db, detect_speech_hops, find_speech_hops
from showsay_speech.level_normalization import normalize_peak
from showsay_speech.spectrogram import HOP_SAMPLES, RATE_HZ
from showsay_speech.transcription.syllable import Syllable, Transcriber


@dataclass(frozen=True)
class PhraseSegmentationConfig:
    """Heuristic values; no tuning data is recorded for them."""

    max_phrase_samples: int = 20 * RATE_HZ  # Whisper accepts at most 30 s
    live_step_samples: int = RATE_HZ // 5  # between endpoint checks, whatever the block size
    min_pause_samples: int = int(0.4 * RATE_HZ)  # after the endpoint detector's margin
    smoothing_hops: int = 20  # for finding the quietest point of a phrase with no pause


CONFIG = PhraseSegmentationConfig()


def transcribe_stream(
    blocks: Iterable[Floats], transcriber: Transcriber, *, live: bool
) -> Iterator[list[Syllable]]:
    """Split audio into phrases, and transcribe each.

    Args:
        blocks: Consecutive 16 kHz samples, in blocks of any size.
        transcriber: Transcribes one phrase.
        live: Whether every pause ends a phrase. Otherwise audio is buffered up to the maximum phrase length.

    Yields:
        The syllables of each non-empty phrase, timed from the first sample of the stream.
    """
    step = CONFIG.live_step_samples if live else CONFIG.max_phrase_samples
    buffer: Floats = np.zeros(0, np.float32)
    buffer_offset = 0
    check_length = step
    for block in blocks:
        buffer = np.concatenate([buffer, block])
        while check_length <= len(buffer):
            phrase_end = _find_phrase_end(buffer[:check_length])
            if phrase_end is None:
                check_length += step
                continue
            if syllables := _transcribe_phrase(buffer[:phrase_end], buffer_offset, transcriber):
                yield syllables
            buffer = buffer[phrase_end:]
            buffer_offset += phrase_end
            check_length = step
    if syllables := _transcribe_phrase(buffer, buffer_offset, transcriber):
        yield syllables


def _find_phrase_end(samples: Floats) -> int | None:
    """Return the sample index at which the first phrase ends, or None if it may continue."""
    levels_db = compute_relative_levels_db(samples)
    speech_hops = find_speech_hops(levels_db)
    if not speech_hops:  # discard all but the last second
        return len(samples) - RATE_HZ if len(samples) > RATE_HZ else None
    speech_end = speech_hops.stop * HOP_SAMPLES
    if len(samples) - speech_end >= CONFIG.min_pause_samples:
        return speech_end + CONFIG.min_pause_samples // 2
    if len(samples) < CONFIG.max_phrase_samples:
        return None
    midpoint = len(levels_db) // 2
    quietest_hop = midpoint + int(uniform_filter1d(levels_db, CONFIG.smoothing_hops)[midpoint:].argmin())
    return quietest_hop * HOP_SAMPLES


def _transcribe_phrase(samples: Floats, sample_offset: int, transcriber: Transcriber) -> list[Syllable]:
    speech_hops = detect_speech_hops(samples)
    if not speech_hops:
        return []
    speech = samples[speech_hops.start * HOP_SAMPLES : speech_hops.stop * HOP_SAMPLES]
    offset_s = (sample_offset + speech_hops.start * HOP_SAMPLES) / RATE_HZ
    return [
        Syllable(syllable.text, offset_s + syllable.start_s, offset_s + syllable.end_s)
        for syllable in transcriber(normalize_peak(speech))
    ]
