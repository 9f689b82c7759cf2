"""Pairs a recording's color and depth frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Floats, Ints
from showsay.config.limits import MAX_EPISODE_S, MAX_FRAMES
from showsay.defaults import FPS
from showsay.errors import BadInputError, error_context
from showsay.formats.media.images import read_color, read_depth
from showsay.formats.media.video import VideoIndex, index_video, read_video
from showsay.rpc.episode_messages import span_from_proto
from showsay.v1.episode_pb2 import File, Footage, Recording, Topic

if TYPE_CHECKING:  # rosbags takes a tenth of a second to load, so that waits for a bag
    from showsay.formats.rosbag.images import TopicIndex


@dataclass(frozen=True)
class FramePairingConfig:
    """Heuristic values; no tuning data is recorded for them."""

    tracking_fps: int = 10
    tick_tolerance: float = 0.05  # of a tracking period, by which a frame's timestamp may be early
    max_pair_offset_s: float = 0.05  # color and depth further apart than this are not one frame
    min_paired_fraction: float = 0.5  # of the color frames


CONFIG = FramePairingConfig()

type FramePair = tuple[float, NDArray[Any], NDArray[Any] | None]


class FileResolver(Protocol):
    """Resolves the files that a message names."""

    def get_source(self, file: File) -> Path | BinaryIO: ...

    def get_path(self, file: File) -> Path: ...


@dataclass(frozen=True, eq=False)
class _FrameSource:
    name: str
    times_s: Floats
    has_timestamps: bool  # by the user, so that frames can be paired by time
    read_frames: Callable[[Sequence[int]], Iterator[NDArray[Any]]]
    lag_s: float = 0.0  # of the clock that start and end are on, behind `times_s`


def get_footage_name(footage: Footage) -> str:
    """Return what error messages call `footage`."""
    if footage.topic.files:
        return f"{footage.topic.files[0].name}#{footage.topic.name}"
    return str(Path(footage.frames[0].name).parent) if footage.frames else footage.video.name


def iter_frame_pairs(
    recording: Recording, files: FileResolver, duration_s: float = inf, max_duration_s: float = MAX_EPISODE_S
) -> Iterator[FramePair]:
    """Yield (time, color, depth) at the rate that tracking needs. Times start at 0.

    Args:
        recording: Only its span is read.
        files: Resolves its files.
        duration_s: How much to yield.
        max_duration_s: The limit on what is yielded.

    Raises:
        BadInputError: The footage is unreadable, empty or too long, or color and depth do not match.
    """
    fps = recording.fps or FPS
    color = _open_footage(recording.colour, fps, files, depth=False)
    depth = _open_footage(recording.depth, fps, files, depth=True) if recording.HasField("depth") else None
    depth_indices = _match_depth_frames(color, depth) if depth else np.arange(len(color.times_s))
    span = span_from_proto(recording.span)
    clock_s = color.times_s + color.lag_s + 1e-3  # times within a rounding error of a bound are on it
    frame_indices = np.flatnonzero((depth_indices >= 0) & (clock_s >= span.start_s) & (clock_s < span.end_s))
    if not len(frame_indices):
        raise BadInputError(f"{color.name} has no frames after {span.start_s:g} s")
    times_s = color.times_s[frame_indices] - color.times_s[frame_indices[0]]
    if min(times_s[-1], duration_s) > max_duration_s:
        raise BadInputError(f"{color.name} is longer than the {max_duration_s} s limit. Give start and end")
    ticks = np.floor(times_s[times_s <= duration_s] * CONFIG.tracking_fps + CONFIG.tick_tolerance)
    kept_positions = np.unique(ticks, return_index=True)[1]
    frame_indices = frame_indices[kept_positions]
    yield from zip(
        times_s[kept_positions].tolist(),
        color.read_frames(frame_indices.tolist()),
        depth.read_frames(depth_indices[frame_indices].tolist()) if depth else [None] * len(frame_indices),
        strict=True,
    )


def _open_footage(footage: Footage, fps: float, files: FileResolver, depth: bool) -> _FrameSource:
    name = get_footage_name(footage)
    if footage.topic.files:
        return _open_topic(footage.topic, name, files, depth)
    if not footage.frames:
        return _open_video(footage.video, files, depth)
    if len(footage.frames) > MAX_FRAMES:
        raise BadInputError(
            f"{name} has {len(footage.frames):,} frames, over the limit of {MAX_FRAMES:,}. Split it"
        )

    def read_frames(frame_indices: Sequence[int]) -> Iterator[NDArray[Any]]:
        for file in (footage.frames[frame_index] for frame_index in frame_indices):
            with error_context(file.name, " "):
                yield (read_depth if depth else read_color)(files.get_source(file))

    times_s = np.array(footage.times_s) if footage.times_s else np.arange(len(footage.frames)) / fps
    if len(times_s) != len(footage.frames) or not (np.diff(times_s) >= 0).all():
        raise BadInputError(
            f"{name} needs one non-decreasing timestamp for each of its {len(footage.frames)} frames, and has"
            f" {len(times_s)} timestamps"
        )
    return _FrameSource(name, times_s, bool(footage.times_s), read_frames)


def _open_video(video: File, files: FileResolver, depth: bool) -> _FrameSource:
    source = files.get_source(video)
    with error_context(video.name, " "):
        index = (
            _get_video_index(source, _get_change_time_ns(source))
            if isinstance(source, Path)
            else index_video(source)
        )

    def read_frames(frame_indices: Sequence[int]) -> Iterator[NDArray[Any]]:
        with error_context(video.name, " "):
            yield from read_video(files.get_source(video), index, frame_indices, depth=depth)

    return _FrameSource(video.name, index.times_s, False, read_frames)


def _open_topic(topic: Topic, name: str, files: FileResolver, depth: bool) -> _FrameSource:
    from showsay.formats.rosbag.images import read_topic

    paths = tuple(map(files.get_path, topic.files))
    with error_context(name, " "):
        index = _get_topic_index(paths, tuple(map(_get_change_time_ns, paths)), topic.name)

    def read_frames(frame_indices: Sequence[int]) -> Iterator[NDArray[Any]]:
        with error_context(name, " "):
            yield from read_topic(
                list(map(files.get_path, topic.files)), topic.name, index, frame_indices, depth=depth
            )

    return _FrameSource(name, index.times_s, True, read_frames, index.lag_s)


@lru_cache(maxsize=16)  # many episodes may be cut from one long recording
def _get_video_index(path: Path, change_time_ns: int) -> VideoIndex:
    return index_video(path)


@lru_cache(maxsize=16)
def _get_topic_index(paths: tuple[Path, ...], change_times_ns: tuple[int, ...], topic: str) -> TopicIndex:
    from showsay.formats.rosbag.images import index_topic

    return index_topic(paths, topic)


def _get_change_time_ns(path: Path) -> int:
    return path.stat().st_ctime_ns


def _match_depth_frames(color: _FrameSource, depth: _FrameSource) -> Ints:
    """Return the index of each color frame's depth frame, or -1."""
    if not (color.has_timestamps or depth.has_timestamps):
        if len(color.times_s) != len(depth.times_s):
            raise BadInputError(
                f"{depth.name} has {len(depth.times_s)} frames but {color.name} has {len(color.times_s)}."
                " Record it again, or add timestamps"
            )
        return np.arange(len(color.times_s))
    nearest = np.rint(np.interp(color.times_s, depth.times_s, np.arange(len(depth.times_s)))).astype(int)
    is_paired = np.abs(depth.times_s[nearest] - color.times_s) < CONFIG.max_pair_offset_s
    if is_paired.mean() < CONFIG.min_paired_fraction:
        raise BadInputError(
            f"only {is_paired.mean():.0%} of the frames of {color.name} have a frame of {depth.name} within"
            f" {CONFIG.max_pair_offset_s} s. Check their timestamps"
        )
    return np.where(is_paired, nearest, -1)
