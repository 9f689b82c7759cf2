"""Finds the utterance in a noisy recording, and measures the noise around it."""

from dataclasses import dataclass

import numpy as np

from showsay.algorithms.voice_activity import find_active_intervals
from showsay.arrays import Floats
from showsay_speech.endpoint_detection import MARGIN_HOPS, find_speech_hops


@dataclass(frozen=True)
class ForegroundConfig:
    """Conventional values, checked by eye on coffee orders in noise, GRID and simulated speech."""

    min_speech_probability: float = 0.5
    min_gap_hops: int = 10
    min_speech_hops: int = 10
    min_noise_hops: int = 20  # with less non-speech than this, the noise is the quietest part of the speech
    noise_percentile: float = 80
    floor_percentile: float = 5
    # Speech whose peak is closer than this to the noise, and to the loudest speech, is another talker's.
    min_snr_db: float = 10
    max_foreground_drop_db: float = 6


CONFIG = ForegroundConfig()


@dataclass(frozen=True, eq=False)
class Foreground:
    """Levels are relative to the loudest speech."""

    hops: range  # from the first speech to the last, with a margin; empty if there is none
    levels_db: Floats  # of every hop of the recording
    noise_db: float


def find_foreground(levels_db: Floats, speech_probabilities: Floats | None) -> Foreground:
    """Locate the utterance.

    Args:
        levels_db: The level of each hop, relative to the loudest.
        speech_probabilities: A voice activity detector's output for each hop. Without it, or if it finds no
            speech, the level alone decides.
    """
    floor_db = float(np.percentile(levels_db, CONFIG.floor_percentile))
    if speech_probabilities is None:
        return Foreground(find_speech_hops(levels_db), levels_db, floor_db)
    is_speech = speech_probabilities >= CONFIG.min_speech_probability
    intervals = find_active_intervals(
        is_speech, min_gap=CONFIG.min_gap_hops, min_length=CONFIG.min_speech_hops, margin=0
    )
    if not len(intervals):
        return Foreground(find_speech_hops(levels_db), levels_db, floor_db)
    peaks_db = np.array([levels_db[start:stop].max() for start, stop in intervals])
    noise_db = floor_db
    if (~is_speech).sum() >= CONFIG.min_noise_hops:
        noise_db = float(np.percentile(levels_db[~is_speech], CONFIG.noise_percentile))
    peak_db = float(peaks_db.max())
    min_peak_db = min(noise_db + CONFIG.min_snr_db, peak_db - CONFIG.max_foreground_drop_db)
    foreground = intervals[peaks_db >= min_peak_db]
    audible_hops = find_speech_hops(levels_db - peak_db)
    hops = range(
        max(int(foreground[0, 0]) - MARGIN_HOPS, audible_hops.start),
        min(int(foreground[-1, 1]) + MARGIN_HOPS, audible_hops.stop),
    )
    return Foreground(hops, np.minimum(levels_db - peak_db, 0), noise_db - peak_db)
