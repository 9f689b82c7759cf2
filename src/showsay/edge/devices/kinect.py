"""A Kinect v1, through libfreenect's C interface (libfreenect.h)."""

import ctypes
import time
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack
from ctypes import byref, c_int8, c_int16, c_int32, c_uint32, c_void_p
from ctypes.util import find_library
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.edge.devices import Shot
from showsay.edge.devices.frame_sync import FrameSynchronizer
from showsay.errors import ShowsayError
from showsay.scene import Camera

_DEVICE_CAMERA, _RESOLUTION_MEDIUM, _VIDEO_RGB, _DEPTH_REGISTERED = 2, 1, 0, 4
_INTERRUPTED = -10  # libusb's status after a signal
_CALLBACK = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32)


class _FrameMode(ctypes.Structure):
    _fields_ = (
        ("reserved", c_uint32),
        *((name, c_int32) for name in ("resolution", "format", "bytes")),
        *((name, c_int16) for name in ("width", "height")),
        *((name, c_int8) for name in ("data_bits", "padding_bits", "framerate", "is_valid")),
    )


class Kinect:
    """The `VideoSource` for device `index`. `library` replaces the installed libfreenect."""

    def __init__(self, index: int = 0, library: Any = None) -> None:
        if not (library or find_library("freenect")):
            raise ShowsayError("A Kinect needs libfreenect. Install it from your distribution.")
        self._index, self._library = index, library or ctypes.CDLL(find_library("freenect"))

    def shots(self) -> Generator[Shot]:
        """Yield 640 x 480 frames with registered depth in millimeters.

        Raises:
            ShowsayError: The device cannot be opened, or has stopped.
        """
        library, context, device = self._library, c_void_p(), c_void_p()
        synchronizer = FrameSynchronizer[NDArray[Any]]()
        streams = {
            "video": (
                self._find_mode("video", _VIDEO_RGB),
                _create_frame_callback(synchronizer.color_frames, "u1", (480, 640, 3)),
            ),
            "depth": (
                self._find_mode("depth", _DEPTH_REGISTERED),
                _create_frame_callback(synchronizer.depth_frames, "u2", (480, 640)),
            ),
        }
        with ExitStack() as resources:
            _check_status(library.freenect_init(byref(context), None), "libfreenect cannot use USB.")
            resources.callback(library.freenect_shutdown, context)
            library.freenect_select_subdevices(context, _DEVICE_CAMERA)
            _check_status(
                library.freenect_open_device(context, byref(device), self._index),
                f"Kinect {self._index} cannot be opened. Check its power, its cable and the udev rules.",
            )
            resources.callback(library.freenect_close_device, device)
            for name, (mode, callback) in streams.items():
                getattr(library, f"freenect_set_{name}_callback")(device, callback)
                error_message = f"The Kinect will not start its {name}."
                _check_status(getattr(library, f"freenect_set_{name}_mode")(device, mode), error_message)
                _check_status(getattr(library, f"freenect_start_{name}")(device), error_message)
                resources.callback(getattr(library, f"freenect_stop_{name}"), device)
            while (status := library.freenect_process_events(context)) >= 0 or status == _INTERRUPTED:
                for time_s, rgb, depth_mm in synchronizer.pop_pairs():
                    yield Shot(time_s, rgb, depth_mm, Camera())
            raise ShowsayError("The Kinect has stopped sending.")

    def _find_mode(self, name: str, pixel_format: int) -> _FrameMode:
        """Search the listed modes, because requesting an unsupported one aborts fakenect."""
        get_mode = getattr(self._library, f"freenect_get_{name}_mode")
        get_mode.restype = _FrameMode
        modes: list[_FrameMode] = [
            get_mode(index) for index in range(getattr(self._library, f"freenect_get_{name}_mode_count")())
        ]
        for mode in modes:
            if (mode.resolution, mode.format) == (_RESOLUTION_MEDIUM, pixel_format):
                return mode
        raise ShowsayError("This libfreenect, or fakenect, does not give depth registered to colour.")


def _create_frame_callback(
    frames: deque[tuple[float, NDArray[Any]]], dtype: str, shape: tuple[int, ...]
) -> Any:
    """Return a C callback that copies each frame from the driver's buffer to `frames`."""

    def copy_frame(_device: int, pixels: int, _timestamp: int) -> None:
        content = ctypes.string_at(pixels, int(np.prod(shape)) * np.dtype(dtype).itemsize)
        frames.append((time.monotonic(), np.frombuffer(content, dtype).reshape(shape)))

    return _CALLBACK(copy_frame)


def _check_status(status: int, error_message: str) -> None:
    if status < 0:
        raise ShowsayError(error_message)
