"""A sound card's microphone and loudspeaker, through sounddevice."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from showsay.arrays import Floats
from showsay.edge.devices import Sound
from showsay.errors import ShowsayError

_BLOCK_DURATION_S = 0.02
_READ_TIMEOUT_S = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SoundCard:
    """A `Microphone` and `Loudspeaker`. Its methods raise `ShowsayError` if the device fails."""

    device: int | str | None = None  # the device's index, or a substring of its name

    def sounds(self) -> Generator[Sound]:
        """Yield 20 ms blocks of the first input channel, at the device's default rate."""
        blocks: SimpleQueue[tuple[Sound, bool]] = SimpleQueue()

        def enqueue_block(block: Floats, sample_count: int, _: object, status: Any) -> None:
            sound = Sound(time.monotonic() - sample_count / rate_hz, block[:, 0].copy(), rate_hz)
            blocks.put((sound, status.input_overflow))

        with self._open_backend("microphone") as sounddevice:
            rate_hz = round(sounddevice.query_devices(self.device, "input")["default_samplerate"])
            with sounddevice.InputStream(
                rate_hz, round(rate_hz * _BLOCK_DURATION_S), self.device, 1, callback=enqueue_block
            ):
                while True:
                    try:
                        sound, overflowed = blocks.get(timeout=_READ_TIMEOUT_S)
                    except Empty as error:
                        raise ShowsayError("The microphone has stopped sending.") from error
                    if overflowed:
                        _log.warning("warning: The sound card dropped samples. This machine is too busy.")
                    yield sound

    def play(self, samples: Floats, rate_hz: int) -> None:
        """Resample (T,) `samples` from `rate_hz` to the device's rate, and block while they play."""
        with self._open_backend("loudspeaker") as sounddevice:
            # Many cards support only their default rate.
            device_rate_hz = round(sounddevice.query_devices(self.device, "output")["default_samplerate"])
            sample_count = round(len(samples) * device_rate_hz / rate_hz)
            resampled = np.fft.irfft(np.fft.rfft(samples), sample_count) * sample_count / len(samples)
            sounddevice.play(resampled.astype(np.float32), device_rate_hz, blocking=True, device=self.device)

    @contextmanager
    def _open_backend(self, device_kind: str) -> Iterator[Any]:
        try:
            import sounddevice
        except OSError as error:
            raise ShowsayError(
                "Audio input and output need PortAudio. Install it from your distribution."
            ) from error
        try:
            yield sounddevice
        except (sounddevice.PortAudioError, ValueError) as error:
            raise ShowsayError(
                f"The {device_kind} cannot be opened ({error}). `python -m sounddevice` lists the devices."
            ) from error
