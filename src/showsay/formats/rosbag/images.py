"""A bag's sensor_msgs/Image and CompressedImage messages as arrays, and their times."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Floats, Ints
from showsay.errors import BadInputError
from showsay.formats.media.images import read_color, read_depth, validate_image_size
from showsay.formats.rosbag.reader import get_next_message, open_bag

IMAGE_TYPES = "Image", "CompressedImage"
_DEPTH_DTYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
# The names in sensor_msgs/image_encodings, with FFmpeg's name and the bytes of a pixel.
_COLOR_FORMATS = {
    "rgb8": ("rgb24", 3),
    "bgr8": ("bgr24", 3),
    "8UC3": ("bgr24", 3),
    "rgba8": ("rgba", 4),
    "bgra8": ("bgra", 4),
    "8UC4": ("bgra", 4),
    "mono8": ("gray", 1),
    **dict.fromkeys(("yuv422", "uyvy"), ("uyvy422", 2)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("yuyv422", 2)),
    **{f"bayer_{order}8": (f"bayer_{order}8", 1) for order in ("rggb", "bggr", "gbrg", "grbg")},
}
_DEPTH_HEADER = struct.Struct("<iff")  # compressed_depth_image_transport's ConfigHeader


@dataclass(frozen=True, eq=False)
class TopicIndex:
    """The times of a topic's images."""

    recorded_ns: Ints  # (frames,) when each reached the recorder
    times_s: Floats  # when each was taken, counted from the bag's beginning on the camera's clock
    lag_s: float  # what must be added to those for the recorder's clock


def get_encoding(message: Any) -> str:
    """Return the pixel encoding of an Image or CompressedImage `message`."""
    return str(message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0])


def is_depth_image(message: Any) -> bool:
    """Return whether `message` holds depth instead of color."""
    return get_encoding(message) in _DEPTH_DTYPES or "compressedDepth" in getattr(message, "format", "")


def index_topic(paths: Sequence[Path], topic: str) -> TopicIndex:
    """List the images of `topic` in the bag at `paths`. Any other topic raises `BadInputError`."""
    with open_bag(paths) as bag:
        if topic not in bag.list_topics(*IMAGE_TYPES) or not bag.read_first_message(topic):
            raise BadInputError("is not a topic of images")
        stamps = ((time_ns, message.header.stamp) for time_ns, message in bag.iter_messages(topic))
        recorded_ns, captured_ns = np.array(
            [(time_ns, stamp.sec * 10**9 + stamp.nanosec) for time_ns, stamp in stamps]
        ).T
    # Some drivers leave the stamp at zero, and a clock may be set back.
    if (np.diff(captured_ns) < 0).any() or captured_ns[0] == captured_ns[-1]:
        captured_ns = recorded_ns
    return TopicIndex(
        recorded_ns, (captured_ns - bag.start_ns) / 1e9, float((recorded_ns - captured_ns).min() / 1e9)
    )


def read_topic(
    paths: Sequence[Path], topic: str, index: TopicIndex, frame_indices: Sequence[int], *, depth: bool
) -> Iterator[NDArray[Any]]:
    """Yield the images of `topic` at the non-decreasing `frame_indices`.

    The wrong kind for `depth` raises `BadInputError`.
    """
    from_ns = int(index.recorded_ns[frame_indices[0]])
    with open_bag(paths) as bag:
        messages, current_index = (
            bag.iter_messages(topic, from_ns),
            int(np.searchsorted(index.recorded_ns, from_ns)) - 1,
        )
        for frame_index in frame_indices:
            while current_index < frame_index:
                message, current_index = get_next_message(messages), current_index + 1
            if is_depth_image(message) != depth:
                raise BadInputError("is not depth" if depth else "contains depth, where colour is expected")
            yield decode_image(message)


def decode_image(message: Any) -> NDArray[Any]:
    """Return (H, W, 3) RGB, or (H, W) depth: integer millimeters or float meters, as in REP 118."""
    if not hasattr(message, "encoding"):
        return _decompress_image(message)
    validate_image_size(message.width, message.height)
    if message.encoding in _DEPTH_DTYPES:
        byte_order = ">" if message.is_bigendian else "<"
        dtype = np.dtype(byte_order + _DEPTH_DTYPES[message.encoding])
        return _strip_row_padding(message, dtype.itemsize).view(dtype)
    if message.encoding not in _COLOR_FORMATS:
        raise BadInputError(f"has the encoding {message.encoding}, which cannot be read. Record rgb8 or bgr8")
    pixel_format, pixel_bytes = _COLOR_FORMATS[message.encoding]
    rows, frame = (
        _strip_row_padding(message, pixel_bytes),
        av.VideoFrame(message.width, message.height, pixel_format),
    )
    if pixel_format.startswith("bayer") and (message.width % 2 or message.height % 2 or message.height < 4):
        raise BadInputError(
            f"has a Bayer image of {message.width} x {message.height}. Its sides must be even, and its height"
            " at least 4"
        )
    plane = frame.planes[0]
    np.frombuffer(plane, np.uint8).reshape(len(rows), -1)[:, : rows.shape[1]] = rows
    return frame.to_ndarray(format="rgb24")


def _strip_row_padding(message: Any, pixel_bytes: int) -> NDArray[np.uint8]:
    """(H, bytes) without the padding at the end of each row."""
    row_bytes = message.width * pixel_bytes
    if not (0 < row_bytes <= message.step and 0 < len(message.data) == message.height * message.step):
        raise BadInputError(
            f"has an image whose data does not match its size: {len(message.data)} bytes for {message.width}"
            f" x {message.height} pixels with step {message.step}"
        )
    return np.ascontiguousarray(message.data.reshape(message.height, message.step)[:, :row_bytes])


def _decompress_image(message: Any) -> NDArray[Any]:
    data = message.data.tobytes()
    if "compressedDepth" not in message.format:
        return (read_depth if is_depth_image(message) else read_color)(BytesIO(data))
    if "rvl" in message.format:
        raise BadInputError("is compressed as RVL, which cannot be read. Record it raw or as PNG")
    values = read_depth(BytesIO(data[_DEPTH_HEADER.size :]))
    if get_encoding(message) != "32FC1":
        return values
    _, scale, shift = _DEPTH_HEADER.unpack_from(data)
    return np.asarray(np.divide(scale, values - shift, out=np.zeros(values.shape), where=values > 0))
