"""Opening a media file, whatever its container."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from showsay.errors import BadInputError

# Only formats that hold their own data: a playlist could make FFmpeg open other files or addresses.
_ALLOWED_FORMATS = (
    "wav,w64,flac,mp3,aac,ac3,ogg,aiff,caf,au,amr,wv,nistsphere,mov,matroska,avi,asf,flv,mpeg,mpegts,nut"
)


@contextmanager
def open_media(source: Path | BinaryIO, media_type: str) -> Iterator[InputContainer]:
    """Open `source` for decoding as `media_type`.

    FFmpeg's errors within the block become `BadInputError`s.
    """
    try:
        with av.open(
            str(source.absolute()) if isinstance(source, Path) else source,
            "r",
            container_options={"format_whitelist": _ALLOWED_FORMATS},
        ) as container:
            yield container
    except av.FFmpegError as error:
        raise BadInputError(f"cannot be decoded as {media_type} ({error.strerror})") from error


def get_start_time_s(container: InputContainer) -> float:
    """Return the timestamp at which `container` begins. Some formats do not start at zero."""
    return (container.start_time or 0) / av.time_base


def read_duration_s(source: Path | BinaryIO, media_type: str) -> float:
    """Return the duration in the header of `source` or, since a browser writes none, by its last packet."""
    with open_media(source, media_type) as container:
        if container.duration:
            return container.duration / av.time_base
        ends_s = (
            float(packet.pts * packet.time_base) for packet in container.demux() if packet.pts is not None
        )
        return max(ends_s, default=0) - get_start_time_s(container)


def seek_to_keyframe(container: InputContainer, time_s: float) -> None:
    """Seek `container` to the last keyframe at or before `time_s`."""
    if time_s > 0:
        container.seek(int((get_start_time_s(container) + time_s) * av.time_base))
