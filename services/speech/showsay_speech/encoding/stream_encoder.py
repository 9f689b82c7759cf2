"""Features of a recording of any length, silence included, for word discovery."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from showsay.arrays import Floats
from showsay.domain.speech_features import SpeechFeatures
from showsay_speech import spectrogram
from showsay_speech.encoding.front_ends import FRONT_END_HOP_S, MFCC, FrontEnd
from showsay_speech.encoding.utterance_encoder import HOP_S, TARGET_RMS, load_utterance_encoder
from showsay_speech.endpoint_detection import VOICE_BAND


@dataclass(frozen=True)
class StreamEncoderConfig:
    """The tempo was tuned on FSDD, where it keeps word discovery's accuracy at two thirds of the cost."""

    window_hops: int = 125  # attention's cost is quadratic in the window length
    tempo: float = 1.5
    wsola_hop_samples: int = 240  # between overlapping grains of the output
    wsola_tolerance_samples: int = 80  # how far a grain may shift to align pitch periods
    cepstrum_count: int = 13


CONFIG = StreamEncoderConfig()

_HOP_SAMPLES = round(HOP_S * spectrogram.RATE_HZ)
_FADE_IN = np.sin(np.linspace(0, np.pi / 2, CONFIG.wsola_hop_samples, dtype=np.float32)) ** 2
_FULL_SCALE_POWER = 15_000  # of a full-scale sine in `compute_power_spectrogram`


def encode_stream(blocks: Iterable[Floats], source: str) -> Iterator[SpeechFeatures]:
    """Encode a recording incrementally. Less than one 40 ms hop may be dropped from its end.

    Args:
        blocks: Consecutive 16 kHz samples.
        source: A pretrained encoder, for one frame every 40 ms, or "mfcc", for 13 cepstra every 10 ms.

    Yields:
        The features of consecutive windows, with levels relative to full scale.
    """
    front_end = None if source == MFCC else load_utterance_encoder(source).front_end
    offset = 0
    for window in _split_into_windows(blocks):
        centered = window - window.mean()
        normalized = centered * np.float32(TARGET_RMS / max(float(centered.std()), 1e-9))
        if front_end is None:
            frames, hop_s = spectrogram.compute_mfcc(normalized, CONFIG.cepstrum_count), spectrogram.HOP_S
        else:
            frames, hop_s = _encode_window(normalized, front_end), HOP_S
        levels_db = _compute_full_scale_levels_db(centered, len(frames))
        yield SpeechFeatures(frames[None], levels_db, hop_s, start_s=offset / spectrogram.RATE_HZ)
        offset += len(window)


def _split_into_windows(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Split at low-energy hops, so that few words straddle two windows."""
    buffer: Floats = np.zeros(0, np.float32)
    min_hops = CONFIG.window_hops // 2
    for block in blocks:
        buffer = np.concatenate([buffer, block])
        while len(buffer) >= (CONFIG.window_hops + min_hops // 2) * _HOP_SAMPLES:
            search_region = buffer[min_hops * _HOP_SAMPLES : CONFIG.window_hops * _HOP_SAMPLES]
            powers = search_region.reshape(-1, _HOP_SAMPLES).var(axis=1)
            split_index = (min_hops + int(uniform_filter1d(powers, 2).argmin())) * _HOP_SAMPLES
            yield buffer[:split_index]
            buffer = buffer[split_index:]
    if len(buffer) >= _HOP_SAMPLES:
        yield buffer[: len(buffer) // _HOP_SAMPLES * _HOP_SAMPLES]


def _encode_window(samples: Floats, front_end: FrontEnd) -> Floats:
    """Encode the time-compressed samples, and resample the frames to the original timeline."""
    frames = front_end(_compress_time(samples))
    times_s = np.arange(2 * len(samples) // _HOP_SAMPLES) * HOP_S / 2 / CONFIG.tempo
    aligned = frames.take(np.rint(times_s / FRONT_END_HOP_S).astype(int), axis=0, mode="clip")
    return np.asarray((aligned[::2] + aligned[1::2]) / 2)


def _compress_time(samples: Floats) -> Floats:
    """Speed up at constant pitch by WSOLA (Verhelst and Roelands, 1993), and append a short silence."""
    hop, tolerance = CONFIG.wsola_hop_samples, CONFIG.wsola_tolerance_samples
    input_hop = round(hop * CONFIG.tempo)
    padded = np.pad(samples, (tolerance, 8 * input_hop))
    starts = [tolerance]
    for earliest_start in range(input_hop, len(samples) + 5 * input_hop, input_hop):
        continuation = padded[starts[-1] + hop : starts[-1] + 2 * hop]
        search_region = padded[earliest_start : earliest_start + 2 * tolerance + hop]
        starts.append(earliest_start + int(np.correlate(search_region, continuation).argmax()))
    grains = sliding_window_view(padded, 2 * hop)[starts]
    grains[1:, :hop] = grains[1:, :hop] * _FADE_IN + grains[:-1, hop:] * (1 - _FADE_IN)
    return np.asarray(grains[:, :hop].ravel())


def _compute_full_scale_levels_db(samples: Floats, frame_count: int) -> Floats:
    hop_powers = spectrogram.compute_power_spectrogram(samples)[:, VOICE_BAND].sum(axis=1)
    frame_powers = hop_powers.reshape(frame_count, -1).mean(axis=1)
    return np.asarray(10 * np.log10(frame_powers / _FULL_SCALE_POWER + 1e-12))
