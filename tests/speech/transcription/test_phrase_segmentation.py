import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from showsay_speech.spectrogram import RATE_HZ
from showsay_speech.transcription.phrase_segmentation import transcribe_stream
from showsay_speech.transcription.syllable import Syllable


def transcribe_onsets(samples):
    active_times_s = np.flatnonzero(np.abs(samples) > 0.1) / RATE_HZ
    onsets_s = active_times_s[np.diff(active_times_s, prepend=-1) > 0.1]
    return [Syllable("beep", onset_s, onset_s) for onset_s in onsets_s]


def transcribe_beeps(block_size, live):
    """Return the phrases of 30 beeps in 45 s."""
    times_s = np.arange(45 * RATE_HZ) / RATE_HZ
    samples = np.where(times_s % 1.5 > 1.2, np.sin(2000 * np.pi * times_s), 0).astype(np.float32)
    blocks = np.split(samples, range(block_size, len(samples), block_size))
    return list(transcribe_stream(blocks, transcribe_onsets, live=live))


@given(st.integers(500, 60_000), st.booleans())
def test_every_sound_is_transcribed_once_for_any_block_size(block_size, live):
    onsets_s = [syllable.start_s for phrase in transcribe_beeps(block_size, live) for syllable in phrase]
    np.testing.assert_allclose(onsets_s, np.arange(30) * 1.5 + 1.2, atol=0.01)


def test_live_phrases_end_at_every_pause():
    assert len(transcribe_beeps(7000, live=True)) == 30


def test_offline_phrases_last_10_to_20_seconds():
    assert 3 <= len(transcribe_beeps(7000, live=False)) <= 5
