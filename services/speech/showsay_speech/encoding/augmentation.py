"""Data augmentation, from which the translator learns what can vary while the words stay the same."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import fftconvolve, lfilter

from showsay.arrays import Floats
from showsay_speech.spectrogram import RATE_HZ

type Range = tuple[float, float]


@dataclass(frozen=True)
class AugmentationConfig:
    """Ranges of uniform draws. The kinds were chosen on GRID and coffee orders; the ranges are heuristic."""

    time_scales: tuple[Range, ...] = ((0.85, 1.0), (0.92, 1.08), (1.0, 1.15))
    delay_s: Range = (0, 0.3)  # shifts the words, since an encoder's frames also encode their position
    talker_delay_s: Range = (0, 0.9)  # another talker's speech cannot be trimmed off
    noise_snr_db: Range = (15, 40)
    noise_pole: Range = (0, 0.95)  # of the low-pass filter that colors the noise
    rt60_s: Range = (0.2, 0.7)
    reverberation_gain: Range = (0.4, 1.4)
    talker_counts: tuple[int, ...] = (1, 1, 2, 3)
    talker_time_scales: tuple[Range, ...] = ((0.65, 0.85), (1.15, 1.35))
    talker_chunk_samples: int = 3200
    talker_fade_samples: int = 320
    talker_snr_db: Range = (7, 16)
    fluctuating_snr_db: Range = (0, 12)
    fluctuation_std_db: float = 5  # over frequency, and over time
    fluctuation_samples: int = 1600
    fluctuation_band_count: int = 10
    spectral_tilt_db: Range = (5, 30)


CONFIG = AugmentationConfig()


@dataclass(frozen=True, eq=False)
class Augmentation:
    """An altered copy of an utterance. The original's time t is at `delay_s + time_scale * t` in it."""

    samples: Floats
    delay_s: float
    time_scale: float


def generate_augmentations(
    samples: Floats, rng: np.random.Generator, *, with_loud_noise: bool
) -> Iterator[Augmentation]:
    """Yield speed-perturbed copies of 16 kHz `samples`: in a room, among talkers, and in loud noise."""
    conditions = [(_add_reverberation, CONFIG.delay_s), (_add_talkers, CONFIG.talker_delay_s)]
    if with_loud_noise:
        conditions.append((_add_fluctuating_noise, CONFIG.delay_s))
    time_scales = rng.permutation([rng.uniform(*limits) for limits in CONFIG.time_scales])
    for time_scale, (add_interference, delay_limits_s) in zip(time_scales, conditions, strict=False):
        delay_s = rng.uniform(*delay_limits_s)
        speech = np.pad(_perturb_speed(samples, time_scale), (round(delay_s * RATE_HZ), 0))
        degraded = add_interference(speech, rng)
        noise = _generate_colored_noise(len(speech), rng)
        noisy = _mix_at_snr(degraded, noise, rng.uniform(*CONFIG.noise_snr_db))
        yield Augmentation(noisy.astype(np.float32), delay_s, time_scale)


def _perturb_speed(samples: Floats, time_scale: float) -> Floats:
    """Resample. A scale above 1 is slower and lower, like a longer vocal tract (Ko et al., 2015)."""
    return np.asarray(soxr.resample(samples, RATE_HZ, RATE_HZ * time_scale, quality="LQ"))


def _add_reverberation(speech: Floats, rng: np.random.Generator) -> Floats:
    rt60_s = rng.uniform(*CONFIG.rt60_s)
    delays_s = np.arange(int(rt60_s * RATE_HZ)) / RATE_HZ
    impulse_response = rng.standard_normal(len(delays_s)) * 10 ** (-3 * delays_s / rt60_s)
    impulse_response *= rng.uniform(*CONFIG.reverberation_gain) / np.linalg.norm(impulse_response)
    impulse_response[0] = 1
    return np.asarray(fftconvolve(speech, impulse_response.astype(np.float32))[: len(speech)])


def _add_talkers(speech: Floats, rng: np.random.Generator) -> Floats:
    talkers = [_generate_talker(speech, rng) for _ in range(rng.choice(CONFIG.talker_counts))]
    return _mix_at_snr(speech, np.sum(talkers, axis=0), rng.uniform(*CONFIG.talker_snr_db))


def _generate_talker(speech: Floats, rng: np.random.Generator) -> Floats:
    """Return random syllable-length chunks of `speech` in another voice, which hold no other word."""
    time_scale = rng.uniform(*rng.choice(CONFIG.talker_time_scales))
    source = _perturb_speed(np.trim_zeros(speech), time_scale)
    offsets = np.arange(CONFIG.talker_chunk_samples)
    window = np.minimum(np.minimum(offsets, offsets[::-1]) / CONFIG.talker_fade_samples, 1)
    starts = rng.integers(len(source), size=(len(speech) // len(offsets) + 1, 1))
    return np.asarray(source.take(starts + offsets, mode="wrap") * window).ravel()[: len(speech)]


def _add_fluctuating_noise(speech: Floats, rng: np.random.Generator) -> Floats:
    """Add noise of a random spectrum and a random envelope, like that of machines and dishes."""
    sample_count = next_fast_len(len(speech), real=True)
    spectrum = rfft(rng.standard_normal(sample_count, np.float32))
    band_gains_db = rng.normal(0, CONFIG.fluctuation_std_db, CONFIG.fluctuation_band_count)
    band_gains_db -= np.linspace(0, rng.uniform(*CONFIG.spectral_tilt_db), len(band_gains_db))
    spectrum *= _interpolate_gains(band_gains_db, np.sqrt(np.linspace(0, 1, len(spectrum))))
    envelope_db = rng.normal(0, CONFIG.fluctuation_std_db, len(speech) // CONFIG.fluctuation_samples + 2)
    envelope = _interpolate_gains(envelope_db, np.linspace(0, 1, len(speech)))
    noise = irfft(spectrum, sample_count)[: len(speech)] * envelope
    return _mix_at_snr(speech, noise, rng.uniform(*CONFIG.fluctuating_snr_db))


def _interpolate_gains(gains_db: Floats, positions: Floats) -> Floats:
    """Return the amplitude gains at `positions` in [0, 1], over which `gains_db` are evenly spaced."""
    return np.asarray(np.interp(positions, np.linspace(0, 1, len(gains_db)), 10 ** (gains_db / 20)))


def _generate_colored_noise(sample_count: int, rng: np.random.Generator) -> Floats:
    pole = rng.uniform(*CONFIG.noise_pole)
    return np.asarray(lfilter([1.0], [1.0, -pole], rng.standard_normal(sample_count)))


def _mix_at_snr(speech: Floats, noise: Floats, snr_db: float) -> Floats:
    return np.asarray(speech + noise * (speech.std() / (noise.std() + 1e-9) * 10 ** (-snr_db / 20)))
