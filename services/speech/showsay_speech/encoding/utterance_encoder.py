"""Samples to `SpeechFeatures`: endpoint detection, level normalization and a frozen front end."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np

from showsay.arrays import Floats
from showsay.domain.speech_features import SpeechFeatures
from showsay.utils.import_lock import IMPORT_LOCK
from showsay_speech import spectrogram
from showsay_speech.encoding.foreground import find_foreground
from showsay_speech.encoding.front_ends import FRONT_END_HOP_S, MAX_INPUT_S, MFCC, FrontEnd, load_front_end
from showsay_speech.endpoint_detection import MIN_SPEECH_SAMPLES, compute_relative_levels_db
from showsay_speech.speech_probability import compute_speech_probabilities

HOP_S = 0.04
TARGET_RMS = 0.08
_SPECTRA_PER_FRAME = round(HOP_S / spectrogram.HOP_S)


@dataclass(frozen=True)
class UtteranceEncoder:
    """Thread-safe."""

    front_end: FrontEnd
    is_pretrained: bool = True
    """If not, endpoints are found by level alone, and no augmentation has loud noise, which ruins cepstra."""

    def encode_utterance(self, samples: Floats, augment: bool = False) -> SpeechFeatures:
        """Encode one utterance, without its leading and trailing silence.

        Args:
            samples: Mono audio at 16 kHz.
            augment: Whether to add augmentations, time-aligned with the original, for training.

        Returns:
            The features, which have no frames if there is no speech.
        """
        if len(samples) < MIN_SPEECH_SAMPLES or samples.min() == samples.max():
            return SpeechFeatures.create_empty()
        samples = _normalize_rms(samples)
        probabilities = compute_speech_probabilities(samples) if self.is_pretrained else None
        foreground = find_foreground(compute_relative_levels_db(samples), probabilities)
        hops, levels_db = foreground.hops, foreground.levels_db
        frame_count = len(hops) // _SPECTRA_PER_FRAME
        if frame_count == 0:
            return SpeechFeatures.create_empty()
        speech = samples[hops.start * spectrogram.HOP_SAMPLES : hops.stop * spectrogram.HOP_SAMPLES]
        variants = [self._compute_frames(speech, frame_count)]
        if augment:
            with IMPORT_LOCK:  # deferred, because scipy.signal takes 0.4 s to import
                from showsay_speech.encoding.augmentation import generate_augmentations
            rng = np.random.default_rng(zlib.crc32(speech.tobytes()))
            variants += [
                self._compute_frames(variant.samples, frame_count, variant.delay_s, variant.time_scale)
                for variant in generate_augmentations(speech, rng, with_loud_noise=self.is_pretrained)
            ]
        speech_levels_db = levels_db[hops.start : hops.start + frame_count * _SPECTRA_PER_FRAME]
        return SpeechFeatures(
            np.stack(variants).astype(np.float16),
            levels_db=speech_levels_db.reshape(frame_count, -1).max(axis=1),
            hop_s=HOP_S,
            start_s=hops.start * spectrogram.HOP_S,
            noise_db=foreground.noise_db,
        )

    def _compute_frames(
        self, samples: Floats, frame_count: int, delay_s: float = 0.0, time_scale: float = 1.0
    ) -> Floats:
        """Return (frame_count, D) front-end features, averaged over each hop of the original recording."""
        chunk_count = ceil(len(samples) / (MAX_INPUT_S * spectrogram.RATE_HZ))
        chunks = np.array_split(_normalize_rms(samples), chunk_count)
        frames = np.concatenate([self.front_end(chunk) for chunk in chunks])
        times_s = delay_s + time_scale * np.arange(0, (frame_count - 0.25) * HOP_S, FRONT_END_HOP_S)
        aligned = frames.take(np.rint(times_s / FRONT_END_HOP_S).astype(int), axis=0, mode="clip")
        return np.asarray(aligned.reshape(frame_count, len(aligned) // frame_count, -1).mean(axis=1))


@lru_cache(maxsize=4)
def load_utterance_encoder(source: str) -> UtteranceEncoder:
    """Return a cached encoder with the front end `load_front_end(source)`."""
    return UtteranceEncoder(load_front_end(source), is_pretrained=source != MFCC)


def _normalize_rms(samples: Floats) -> Floats:
    centered = samples.astype(np.float64) - samples.mean(dtype=np.float64)
    return np.asarray(centered * (TARGET_RMS / (centered.std() or 1)), np.float32)
