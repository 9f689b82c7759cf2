"""Noise, other talkers and rooms, to test speech in. Each function takes 16 kHz samples and a generator."""

from functools import cache
from itertools import product
from math import inf

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from showsay.formats.media.audio import RATE_HZ, read_audio
from testing import corpora

SPEED_OF_SOUND_M_S = 343
BENCHMARK_SNRS_DB = range(6, 25, 3)
_ENERGY_FRAME_SAMPLES = 2048


@cache
def load_recordings(corpus):
    directory = corpora.DATA_DIRECTORY / corpus
    return [read_audio(directory / row["file"], max_duration_s=inf) for row in corpora.read_labels(corpus)]


def add_talkers(samples, rng, talker_count=3, snr_db=10, corpus="speech/coffee-commands"):
    """Mix in real speech from `corpus`, at `snr_db`."""
    babble = np.zeros(len(samples))
    voices = load_recordings(corpus)
    for index in rng.choice(len(voices), talker_count, replace=False):
        voice = voices[index]
        voiced = np.flatnonzero(np.abs(voice) > 0.1 * np.abs(voice).max())
        voice = voice[voiced[0] : voiced[-1]]
        babble += np.resize(np.roll(voice, rng.integers(len(voice))), len(samples)) / voice.std()
    return samples + babble * samples.std() / babble.std() * 10 ** (-snr_db / 20)


def add_reverberation(samples, rng, decay_s=0.5, order=22):
    """Apply the image-source model (Allen and Berkley, 1979), which training does not use."""
    size = rng.uniform([5, 4, 2.6], [8, 6, 3.2])
    source = size / 2 + rng.uniform(-0.4, 0.4, 3)
    angle = rng.uniform(0, 2 * np.pi)
    microphone = source + rng.uniform(0.8, 1.5) * np.array([np.cos(angle), np.sin(angle), -0.2])
    absorption = 0.161 * size.prod() / (2 * (size @ np.roll(size, 1)) * decay_s)  # Sabine
    cells = np.array(list(product(range(-order, order + 1), repeat=3)))
    images = cells * size + np.where(cells % 2, size - source, source)
    distances = np.linalg.norm(images - microphone, axis=1)
    delays = np.rint((distances - distances.min()) / SPEED_OF_SOUND_M_S * RATE_HZ).astype(int)
    response = np.bincount(delays, (1 - absorption) ** (np.abs(cells).sum(axis=1) / 2) / distances)
    response = sosfilt(butter(2, 100, "high", fs=RATE_HZ, output="sos"), response[: int(decay_s * RATE_HZ)])
    return fftconvolve(samples, response / np.linalg.norm(response))[: len(samples) + RATE_HZ // 4]


def add_measured_room(samples, rng):
    """Apply one of the measured impulse responses in `speech/rooms`."""
    responses = load_recordings("speech/rooms")
    response = responses[rng.integers(len(responses))]
    return fftconvolve(samples, response / np.linalg.norm(response))[: len(samples) + RATE_HZ // 4]


def add_recorded_noise(samples, rng):
    """Mix in cafe or kitchen noise as Picovoice's benchmark does: by the energies of the loudest frames."""
    recordings = load_recordings("speech/noise")
    recording = recordings[rng.integers(len(recordings))]
    start = rng.integers(len(recording) - len(samples))
    noise = recording[start : start + len(samples)]
    energy_ratio = _compute_peak_energy(samples) / _compute_peak_energy(noise)
    return samples + noise * np.sqrt(energy_ratio / 10 ** (rng.choice(BENCHMARK_SNRS_DB) / 10))


def add_babble(samples, rng):
    """Mix in eight distant talkers, at 0 to 20 dB."""
    babble = add_talkers(samples, rng, 8, rng.uniform(0, 20), "speech/bank-requests") - samples
    return samples + add_reverberation(babble, rng, order=8)[: len(samples)]


def _compute_peak_energy(samples):
    starts = np.arange(0, len(samples), _ENERGY_FRAME_SAMPLES)
    return np.add.reduceat(np.square(samples), starts).max()
