"""Self-trained voice activity detection for long streams.

Speakers and backgrounds change along a stream, so no single energy threshold separates them. Energy rules
pseudo-label the frames that are clearly vowels or clearly background, and a linear discriminant fitted to
their features classifies the rest.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d as sliding_max
from scipy.ndimage import minimum_filter1d as sliding_min

from showsay.algorithms.lda import compute_scatter
from showsay.algorithms.voice_activity import find_active_intervals
from showsay.arrays import Bools, Floats, Ints
from showsay_segmenter.feature_stream import HOP_S, MIN_WORD_DURATION_S, FeatureStream


@dataclass(frozen=True)
class SpeechDetectionConfig:
    """Tuned jointly on FSDD, Speech Commands and GRID, as were this module's window sizes (40 ms frames)."""

    min_syllable_rise_db: float = 10  # above the local minimum; stationary noise of any color varies less
    speaker_range_db: float = 40  # from a stream's loud words down to its softest
    word_range_db: float = 35  # from a vowel down to the weakest consonant
    background_drop_db: float = 28  # below the local maximum
    vowel_range_db: float = 25  # below the stream's loud words
    weak_consonant_range_db: float = 25  # below an adjacent vowel
    min_background_fraction: float = 0.05  # of frames, for the discriminant to be fitted
    covariance_shrinkage: float = 0.3
    speech_threshold: float = 0.4  # on the discriminant, where mean background is 0 and the mean vowel is 1
    min_pause_frames: int = 6
    continuous_speech_fraction: float = 0.9  # above this, `continuous_min_pause_frames` applies
    continuous_min_pause_frames: int = 13


CONFIG = SpeechDetectionConfig()

_BLOCK_FRAMES = 4096


def detect_speech_intervals(stream: FeatureStream) -> Ints:
    """Return the (N, 2) half-open frame intervals of speech in a 40 ms `stream`, each in one recording."""
    levels_db = stream.levels_db
    is_syllable_peak = (levels_db == sliding_max(levels_db, 7)) & (
        levels_db > sliding_min(levels_db, 25) + CONFIG.min_syllable_rise_db
    )
    if not is_syllable_peak.any():
        return np.zeros((0, 2), int)
    is_speech = _classify_frames(stream, _estimate_speech_level_db(levels_db[is_syllable_peak]))
    is_continuous = sliding_max(is_speech, 7).mean() > CONFIG.continuous_speech_fraction
    intervals = []
    for start, end in pairwise(stream.recording_offsets.tolist()):
        recording_intervals = find_active_intervals(
            is_speech[start:end] & _mask_quiet_ends(levels_db[start:end]),
            min_gap=CONFIG.continuous_min_pause_frames if is_continuous else CONFIG.min_pause_frames,
            min_length=round(MIN_WORD_DURATION_S / HOP_S),
            margin=1,
        )
        intervals.append(start + recording_intervals)
    return np.concatenate(intervals)


def _mask_quiet_ends(levels_db: Floats) -> Bools:
    """Return False for a recording's leading and trailing silence, which may be shorter than a pause."""
    is_loud = levels_db > sliding_max(levels_db, 51) - CONFIG.word_range_db
    return np.asarray(np.logical_or.accumulate(is_loud) & np.logical_or.accumulate(is_loud[::-1])[::-1])


def _estimate_speech_level_db(peaks_db: Floats) -> float:
    """Return the level of the louder words, robustly to a few loud transients or many faint clicks."""
    min_peak_db = np.percentile(peaks_db, 99) - CONFIG.speaker_range_db
    return float(np.percentile(peaks_db[peaks_db > min_peak_db], 90))


def _label_background(levels_db: Floats, speech_level_db: float) -> Bools:
    rise_db = CONFIG.min_syllable_rise_db
    min_speech_db = speech_level_db - CONFIG.speaker_range_db
    flanks_db = np.maximum(sliding_min(levels_db, 9, origin=4), sliding_min(levels_db, 9, origin=-4))
    is_peak = (levels_db > sliding_max(levels_db, 7) - 3) & (levels_db > flanks_db + rise_db)
    is_low = (levels_db < sliding_max(levels_db, 51) - CONFIG.background_drop_db) | (
        levels_db < min_speech_db
    )
    # A loud background is recognized by being stationary for longer than any vowel.
    is_stationary = sliding_min(sliding_max(levels_db, 15) - sliding_min(levels_db, 15) < rise_db / 2, 5)
    is_near_peak = sliding_max(is_peak & (levels_db > min_speech_db), 7)
    return np.asarray(sliding_max(sliding_min(is_low | is_stationary, 11), 7) & ~is_near_peak)


def _label_vowels(levels_db: Floats, speech_level_db: float) -> Bools:
    peak_threshold_db = np.maximum(sliding_max(levels_db, 11) - 6, sliding_max(levels_db, 25) - 15)
    floor_threshold_db = np.maximum(
        speech_level_db - CONFIG.vowel_range_db, sliding_min(levels_db, 25) + CONFIG.min_syllable_rise_db
    )
    return np.asarray((levels_db > peak_threshold_db) & (levels_db > floor_threshold_db))


def _classify_frames(stream: FeatureStream, speech_level_db: float) -> Bools:
    levels_db = stream.levels_db
    is_background = _label_background(levels_db, speech_level_db)
    is_vowel = _label_vowels(levels_db, speech_level_db) & ~is_background
    if is_background.mean() < CONFIG.min_background_fraction or not is_vowel.any():
        return np.asarray(~is_background)
    scores = _compute_discriminant_scores(stream.frames, is_vowel, is_background)
    is_above_threshold = scores > CONFIG.speech_threshold
    peaks_db = sliding_max(np.where(is_above_threshold, levels_db, -np.inf), 11)
    is_clear_speech = is_above_threshold & (levels_db > peaks_db - CONFIG.word_range_db)
    # A weak consonant needs only half the score if it is next to a vowel.
    is_near_vowel = np.isfinite(peaks_db) & (levels_db > peaks_db - CONFIG.weak_consonant_range_db)
    is_weak_consonant = is_near_vowel & (scores > CONFIG.speech_threshold / 2)
    return np.asarray(is_clear_speech | is_weak_consonant)


def _compute_discriminant_scores(frames: Floats, is_positive: Bools, is_negative: Bools) -> Floats:
    """Project onto Fisher's discriminant, scaled so that the class means score 1 and 0."""
    positive, negative = compute_scatter([frames[is_positive]]), compute_scatter([frames[is_negative]])
    within_covariance = positive.covariance + negative.covariance
    mean_difference = positive.mean - negative.mean
    ridge = CONFIG.covariance_shrinkage * np.trace(within_covariance) / len(within_covariance) + 1e-6
    axis = np.linalg.solve(within_covariance + ridge * np.eye(len(within_covariance)), mean_difference)
    axis /= mean_difference @ axis + 1e-12
    blocks = (frames[start : start + _BLOCK_FRAMES] for start in range(0, len(frames), _BLOCK_FRAMES))
    projections = np.concatenate([block @ axis.astype(np.float32) for block in blocks])
    return np.asarray(projections - negative.mean @ axis)
