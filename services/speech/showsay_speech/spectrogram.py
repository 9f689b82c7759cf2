"""Short-time spectral features of 16 kHz audio, with Whisper's parameters (Radford et al., 2022)."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct

from showsay.arrays import Floats

RATE_HZ = 16_000
WINDOW_SAMPLES = 400
HOP_SAMPLES = 160
HOP_S = HOP_SAMPLES / RATE_HZ
FREQUENCIES_HZ = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE_HZ)

_HANN_WINDOW = np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)
_DYNAMIC_RANGE_DB = 80
_MFCC_BAND_COUNT = 40


def compute_power_spectrogram(samples: Floats) -> Floats:
    """Return (len(samples) // HOP_SAMPLES, 201) powers, each window centered on the start of its hop."""
    padded = np.pad(samples, WINDOW_SAMPLES // 2)
    windows = sliding_window_view(padded, WINDOW_SAMPLES)[::HOP_SAMPLES][: len(samples) // HOP_SAMPLES]
    spectra = np.fft.rfft(windows * _HANN_WINDOW)
    return np.asarray(spectra.real**2 + spectra.imag**2, np.float32)


def compute_log_mel(samples: Floats, band_count: int) -> Floats:
    """Return the (hops, band_count) log-mel spectrogram of `samples`, on Whisper's scale: 1 is 40 dB."""
    mel = compute_power_spectrogram(samples) @ _build_mel_filterbank(band_count)
    floor = max(mel.max() * 10 ** (-_DYNAMIC_RANGE_DB / 10), 1e-10)
    return np.asarray(np.log10(np.maximum(mel, floor)) / 4 + 1, np.float32)


def compute_mfcc(samples: Floats, cepstrum_count: int) -> Floats:
    """Return the (hops, cepstrum_count) mel-frequency cepstral coefficients of `samples`."""
    return np.asarray(dct(compute_log_mel(samples, _MFCC_BAND_COUNT), norm="ortho")[:, :cepstrum_count])


@cache
def _build_mel_filterbank(band_count: int) -> Floats:
    """Return (201, band_count) equal-area triangles on Slaney's scale: linear to 1 kHz (15 mel), then log."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE_HZ / 2 / 1000) / log_step, band_count + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    filters = [np.interp(FREQUENCIES_HZ, edges_hz[band : band + 3], [0, 1, 0]) for band in range(band_count)]
    return np.asarray(np.stack(filters, axis=1) * 2 / (edges_hz[2:] - edges_hz[:-2]), np.float32)
