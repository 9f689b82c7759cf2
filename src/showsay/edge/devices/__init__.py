"""Device protocols, which a lab implements for its own hardware. Times are from `time.monotonic()`."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from showsay.arrays import Floats, Pixels
from showsay.scene import Camera


@dataclass(frozen=True, eq=False)
class Shot:
    """One camera frame."""

    time_s: float
    rgb: Pixels  # (H, W, 3)
    depth: NDArray[Any] | None = None  # (H, W), registered: uint16 in the camera's unit, or float metres
    camera: Camera | None = None  # needed with depth


@dataclass(frozen=True, eq=False)
class Sound:
    """One block of mono audio."""

    time_s: float  # of the first sample
    samples: Floats  # (T,) from -1 to 1; about 20 ms of them
    rate_hz: int

    @property
    def end_s(self) -> float:
        return self.time_s + len(self.samples) / self.rate_hz


class VideoSource(Protocol):
    def shots(self) -> Generator[Shot]:
        """Yield each frame when it is captured, in unshared arrays. Closing this releases the device."""


class Microphone(Protocol):
    def sounds(self) -> Generator[Sound]:
        """Yield all audio as it is captured. `record` and `run` exit when this ends."""


class Loudspeaker(Protocol):
    def play(self, samples: Floats, rate_hz: int) -> None:
        """Play (T,) `samples` at `rate_hz`, and block until playback ends."""


class Button(Protocol):
    def is_down(self) -> bool:
        """Return whether the push-to-talk button is pressed."""
