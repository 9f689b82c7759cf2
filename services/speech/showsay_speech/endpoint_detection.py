"""Energy-based detection of where speech starts and ends."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from showsay.algorithms.activity_intervals import Interval, find_activity_intervals
from showsay.algorithms.voice_activity import compute_speech_threshold_db
from showsay.arrays import Floats
from showsay_speech.spectrogram import FREQUENCIES_HZ, HOP_S, RATE_HZ, compute_power_spectrogram

VOICE_BAND = (FREQUENCIES_HZ >= 200) & (FREQUENCIES_HZ <= 6000)  # excludes hum and rumble
MIN_SPEECH_SAMPLES = RATE_HZ // 10


@dataclass(frozen=True)
class EndpointConfig:
    """For trimming one utterance. Heuristic values; no tuning data is recorded for them."""

    smoothing_hops: int = 5
    noise_floor_percentile: float = 5
    min_snr_db: float = 5.0  # stationary noise of any color stays within this of its floor
    dynamic_range_db: float = 30.0  # from a vowel down to a weak consonant
    margin_s: float = 0.16  # keeps a soft onset or release


@dataclass(frozen=True)
class UtteranceDetectionConfig:
    """For splitting a long recording. Heuristic values; no tuning data is recorded for them."""

    noise_floor_percentile: float = 10
    peak_percentile: float = 97
    min_snr_db: float = 10
    dynamic_range_db: float = 25
    min_pause_s: float = 0.7
    min_duration_s: float = 0.2
    margin_s: float = 0.25


CONFIG = EndpointConfig()
UTTERANCE_CONFIG = UtteranceDetectionConfig()
MARGIN_HOPS = round(CONFIG.margin_s / HOP_S)


def compute_relative_levels_db(samples: Floats) -> Floats:
    """Return the voice-band level of each 10 ms hop of 16 kHz `samples`, relative to the loudest hop."""
    levels_db = _compute_band_levels_db(samples)
    return np.asarray(levels_db - levels_db.max(), np.float32)


def find_speech_hops(relative_levels_db: Floats) -> range:
    """Return the hops from the first speech to the last, with a margin. Empty if the level is stationary."""
    noise_floor_db = float(np.percentile(relative_levels_db, CONFIG.noise_floor_percentile))
    if -noise_floor_db <= CONFIG.min_snr_db:
        return range(0)
    threshold_db = compute_speech_threshold_db(
        noise_floor_db=noise_floor_db,
        peak_db=0,
        min_snr_db=CONFIG.min_snr_db,
        dynamic_range_db=CONFIG.dynamic_range_db,
    )
    active_hops = np.flatnonzero(relative_levels_db >= threshold_db).tolist()
    stop = min(active_hops[-1] + 1 + MARGIN_HOPS, len(relative_levels_db))
    return range(max(active_hops[0] - MARGIN_HOPS, 0), stop)


def detect_speech_hops(samples: Floats) -> range:
    """Return `find_speech_hops` for 16 kHz `samples`. Empty if they are too short to hold speech."""
    if len(samples) < MIN_SPEECH_SAMPLES:
        return range(0)
    return find_speech_hops(compute_relative_levels_db(samples))


def detect_utterances(blocks: Iterable[Floats]) -> list[Interval]:
    """Split a long recording at its pauses.

    Args:
        blocks: Consecutive 16 kHz samples. Each block but the last is a whole number of hops.

    Returns:
        The start and end of each utterance, in seconds.
    """
    config = UTTERANCE_CONFIG
    block_levels_db = [_compute_band_levels_db(block) for block in blocks if len(block) >= RATE_HZ * HOP_S]
    if not block_levels_db:
        return []
    levels_db = np.concatenate(block_levels_db)
    noise_floor_db, peak_db = np.percentile(
        levels_db, [config.noise_floor_percentile, config.peak_percentile]
    )
    threshold_db = compute_speech_threshold_db(
        noise_floor_db=noise_floor_db,
        peak_db=peak_db,
        min_snr_db=config.min_snr_db,
        dynamic_range_db=config.dynamic_range_db,
    )
    times_s = np.arange(len(levels_db)) * HOP_S
    is_speech = levels_db > threshold_db
    return find_activity_intervals(
        times_s, is_speech, config.min_pause_s, config.min_duration_s, config.margin_s
    )


def _compute_band_levels_db(samples: Floats) -> Floats:
    power = compute_power_spectrogram(samples)[:, VOICE_BAND].sum(axis=1, dtype=np.float64)
    return np.asarray(10 * np.log10(np.maximum(uniform_filter1d(power, CONFIG.smoothing_hops), 1e-10)))
