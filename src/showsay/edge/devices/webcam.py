"""A webcam, through FFmpeg's Video4Linux input."""

import time
from collections.abc import Generator
from dataclasses import dataclass

import av
import numpy as np

from showsay.edge.devices import Shot
from showsay.errors import ShowsayError


@dataclass(frozen=True)
class Webcam:
    """A color-only `VideoSource`."""

    device: str = "/dev/video0"
    driver: str = "video4linux2"

    def shots(self) -> Generator[Shot]:
        """Yield frames, or raise `ShowsayError` if the device cannot be read."""
        try:
            # A camera that does not support this size uses the nearest one.
            with av.open(self.device, "r", self.driver, {"video_size": "640x480"}) as camera:
                for frame in camera.decode(video=0):
                    yield Shot(time.monotonic(), np.asarray(frame.to_ndarray(format="rgb24"), np.uint8))
        except av.FFmpegError as error:
            raise ShowsayError(f"The webcam {self.device} cannot be read ({error.strerror}).") from error
