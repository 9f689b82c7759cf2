"""Utterance endpoint detection, by push-to-talk button or by voice activity."""

from collections import deque
from dataclasses import dataclass
from math import inf

import numpy as np

from showsay.edge.devices import Sound


@dataclass(frozen=True)
class EndpointConfig:
    """Thresholds of endpoint detection."""

    pause_s: float = 0.6  # ends a hands-free utterance; pauses within a command last up to 0.5 s
    pre_roll_s: float = 0.25  # kept before the start, for a soft onset or a late button press
    min_active_s: float = 0.12  # rejects clicks and knocks
    voice_band_hz: tuple[float, float] = 200, 4000
    min_snr_db: float = 9  # above the noise floor
    min_level_db: float = -65
    noise_window_s: float = 5  # over which the noise floor is estimated


CONFIG = EndpointConfig()


@dataclass(frozen=True)
class Utterance:
    """The time span of one utterance."""

    start_s: float
    end_s: float  # when the end was detected
    is_push_to_talk: bool


def compute_level_db(sound: Sound) -> float:
    """Return the level of `sound` in the voice band, in dB relative to full scale."""
    sample_count = len(sound.samples)
    power = np.abs(np.fft.rfft(sound.samples * np.hanning(sample_count))) ** 2
    frequencies_hz = np.fft.rfftfreq(sample_count, 1 / sound.rate_hz)
    in_band = (frequencies_hz >= CONFIG.voice_band_hz[0]) & (frequencies_hz <= CONFIG.voice_band_hz[1])
    return float(10 * np.log10(power[in_band].sum() * 16 / 3 / sample_count**2 + 1e-10))


class EndpointDetector:
    """Segments an audio stream by voice activity if `hands_free`, and otherwise by the button."""

    def __init__(self, *, hands_free: bool) -> None:
        self._hands_free = hands_free
        self._levels: deque[tuple[float, float]] = deque()
        self._start_s: float | None = None
        self._last_active_s, self._active_s = -inf, 0.0
        self.level_db = -100.0

    @property
    def is_active(self) -> bool:
        """Whether an utterance is in progress."""
        return self._start_s is not None

    def reset(self) -> None:
        """Discard the utterance in progress."""
        self._start_s = None

    def process_block(self, sound: Sound, is_button_down: bool) -> Utterance | None:
        """Consume the next `sound` and button state, and return the utterance that they end, if any."""
        self.level_db = compute_level_db(sound)
        is_active = self._is_voice(sound) if self._hands_free else is_button_down
        min_pause_s = CONFIG.pause_s if self._hands_free else 0.0
        if is_active:
            if self._start_s is None:
                self._start_s, self._active_s = sound.time_s - CONFIG.pre_roll_s, 0.0
            self._last_active_s = sound.end_s
            self._active_s += sound.end_s - sound.time_s
        elif self._start_s is not None and sound.end_s - self._last_active_s >= min_pause_s:
            start_s, self._start_s = self._start_s, None
            if self._active_s >= CONFIG.min_active_s:
                return Utterance(start_s, sound.end_s, not self._hands_free)
        return None

    def _is_voice(self, sound: Sound) -> bool:
        self._levels.append((sound.time_s, self.level_db))
        while self._levels[0][0] < sound.time_s - CONFIG.noise_window_s:
            self._levels.popleft()
        noise_floor_db = sorted(level for _, level in self._levels)[len(self._levels) // 8]
        return self.level_db > max(noise_floor_db + CONFIG.min_snr_db, CONFIG.min_level_db)
