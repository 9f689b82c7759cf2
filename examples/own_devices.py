"""A lab's own camera and button. Neither inherits from anything: each has the one method that showsay calls.

PYTHONPATH=examples showsay run --video python:own_devices:PipedCamera --button python:own_devices:Pedal
"""

import os
import struct
import threading
import time
from collections.abc import Generator
from pathlib import Path

import numpy as np

from showsay.edge.devices import Shot
from showsay.scene import Camera

CAMERA = Camera(width=640, height=480, fx=570.3, fy=570.3, cx=319.5, cy=239.5, depth_unit_m=0.001)
INPUT_EVENT, EV_KEY = struct.Struct("llHHi"), 1  # linux/input.h


class PipedCamera:
    """For a camera whose driver is another program, which writes raw frames into the pipe $CAMERA_PIPE."""

    def shots(self) -> Generator[Shot]:
        size = CAMERA.height, CAMERA.width
        layout = np.dtype([("rgb", "u1", (*size, 3)), ("depth", "<u2", size)])
        with Path(os.environ["CAMERA_PIPE"]).open("rb") as pipe:
            while len(content := pipe.read(layout.itemsize)) == layout.itemsize:
                (frame,) = np.frombuffer(content, layout)
                yield Shot(time.monotonic(), frame["rgb"], frame["depth"], CAMERA)


class Pedal:
    """A USB foot switch at $PEDAL, such as /dev/input/event7, which leaves both hands free to demonstrate."""

    def __init__(self) -> None:
        self._down = False
        self._events = Path(os.environ["PEDAL"]).open("rb", buffering=0)  # noqa: SIM115
        threading.Thread(target=self._read_events, daemon=True).start()

    def is_down(self) -> bool:
        return self._down

    def _read_events(self) -> None:
        try:
            while event := self._events.read(INPUT_EVENT.size):
                *_, kind, _, value = INPUT_EVENT.unpack(event)
                if kind == EV_KEY:
                    self._down = value > 0
        finally:
            self._down = False
            self._events.close()
