"""Decodes selected frames of a color or depth video."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from showsay.arrays import Floats, Ints
from showsay.errors import BadInputError
from showsay.formats.media.container import get_start_time_s, open_media
from showsay.formats.media.images import validate_image_size


@dataclass(frozen=True, eq=False)
class VideoIndex:
    """The times of a video's frames."""

    timestamps: Ints  # (frames,) rising, in the stream's own unit
    times_s: Floats
    is_intra_only: bool


def index_video(source: Path | BinaryIO) -> VideoIndex:
    """List the frames of `source` without decoding them. A video with none raises `BadInputError`."""
    with open_media(source, "video") as container:
        stream = _get_video_stream(container)
        validate_image_size(stream.cctx.width, stream.cctx.height)
        packets = [
            (packet.dts if packet.pts is None else packet.pts, packet.is_keyframe)
            for packet in container.demux(stream)
            if packet.size and not packet.is_discard
        ]
        timestamps = np.unique([timestamp for timestamp, _ in packets if timestamp is not None])
        if not len(timestamps) or not stream.time_base:
            raise BadInputError("has no frames")
        times_s = timestamps * float(stream.time_base) - get_start_time_s(container)
        return VideoIndex(timestamps, times_s, all(is_keyframe for _, is_keyframe in packets))


def read_video(
    source: Path | BinaryIO, index: VideoIndex, frame_indices: Sequence[int], *, depth: bool
) -> Iterator[NDArray[Any]]:
    """Yield frames as (H, W, 3) RGB, or as (H, W) uint16 depth.

    Args:
        source: The video.
        index: Its index.
        frame_indices: Non-decreasing; at least one.
        depth: Whether it must hold 16-bit depth instead of color.

    Raises:
        BadInputError: It holds the other kind of frames, or is truncated.
    """
    timestamps = index.timestamps[list(frame_indices)].tolist()
    with open_media(source, "video") as container:
        stream = _get_video_stream(container)
        if depth != (stream.cctx.pix_fmt or "").startswith("gray16"):
            raise BadInputError(
                "is not 16-bit depth. Save depth as gray16le FFV1, or as 16-bit PNGs"
                if depth
                else "contains depth, where colour is expected"
            )
        if frame_indices[0]:
            container.seek(timestamps[0], stream=stream)
        needed_timestamps, position, converter = set(timestamps), 0, VideoReformatter()
        for packet in container.demux(stream):
            if index.is_intra_only and packet.pts is not None and packet.pts not in needed_timestamps:
                continue
            for frame in packet.decode():
                timestamp = frame.dts if frame.pts is None else frame.pts
                while timestamp is None or timestamp >= timestamps[position]:
                    yield _apply_display_matrix(frame, "gray16le" if depth else "rgb24", converter)
                    position += 1
                    if position == len(timestamps):
                        return
        raise BadInputError(
            f"is truncated before frame {frame_indices[position] + 1} of {len(index.timestamps)}"
        )


def _apply_display_matrix(
    frame: av.VideoFrame, pixel_format: str, converter: VideoReformatter
) -> NDArray[Any]:
    """A phone stores the sensor's image, with the rotation or mirroring that a player must apply."""
    validate_image_size(frame.width, frame.height)
    pixels = converter.reformat(frame, format=pixel_format).to_ndarray()
    if not (matrix := frame.side_data.get("DISPLAYMATRIX")):
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x' = ax + cy, and y' = bx + dy
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


def _get_video_stream(container: InputContainer) -> av.VideoStream:
    if not container.streams.video:
        raise BadInputError("has no video track")
    return container.streams.video[0]
