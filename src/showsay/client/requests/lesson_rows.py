"""Converts a lesson's row to messages. An invalid row raises `BadInputError`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from showsay.arrays import Floats
from showsay.client.file_upload import FileAttachments
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.reader import NO_DEPTH, Row
from showsay.formats.lesson.sidecar_files import read_cameras, read_times
from showsay.formats.lesson.tables import get_natural_sort_key, parse_number, parse_seconds
from showsay.formats.lesson.tracks_file import TracksFile, read_tracks_file
from showsay.formats.media.file_types import DEPTH_SUFFIXES, IMAGE_SUFFIXES, list_bag_files
from showsay.rpc import converters
from showsay.rpc.episode_messages import span_from_proto
from showsay.scene import Camera, DepthCamera, Track
from showsay.v1 import episode_pb2 as pb

VISUAL_COLUMNS = "video", "image", "tracks"
_UP_AXES = {"z": pb.UP_AXIS_Z, "y": pb.UP_AXIS_Y, "-y": pb.UP_AXIS_MINUS_Y}


def build_episode(row: Row, attachments: FileAttachments) -> pb.Episode:
    """Return the episode of `row`, and add its files to `attachments`."""
    visual_input = build_row_visual_input(row, attachments)
    return assemble_episode(row, build_row_audio(row, attachments), visual_input)


def assemble_episode(row: Row, audio: pb.Audio | None, visual_input: pb.Sight | None) -> pb.Episode:
    """Return an episode with the labels and text of `row`, and with `audio` and `visual_input`."""
    cells = row.cells
    return pb.Episode(
        origin=row.origin,
        sight=visual_input,
        audio=audio,
        labels=row.labels,
        object=cells.get("object", ""),
        text=cells.get("text", ""),
        meaning=cells.get("meaning", ""),
        speaker=cells.get("speaker", ""),
        notes=row.notes,
    )


def find_audio_column(row: Row) -> str | None:
    """Return the column of `row` that holds speech: "audio", or else "video" if that has sound."""
    if "audio" in row.cells:
        return "audio"
    if "video" in row.cells and _is_bag(row, "video"):
        from showsay.client.requests import rosbag

        return "video" if rosbag.has_audio_topic(row, "video") else None
    if "video" in row.cells and row.path("video").is_file():
        from showsay.formats.media.audio import has_audio_stream

        with error_context(row.cells["video"], " "):
            return "video" if has_audio_stream(row.path("video")) else None
    return None


def build_row_audio(row: Row, attachments: FileAttachments) -> pb.Audio | None:
    """Return the audio of `row`, if any, and add its file to `attachments`."""
    if not (column := find_audio_column(row)):
        return None
    if _is_bag(row, column):
        from showsay.client.requests import rosbag

        return rosbag.build_bag_audio(row, column, span_from_proto(_build_span(row)))
    return pb.Audio(file=_attach_file(row, column, attachments), span=_build_span(row))


def build_row_visual_input(row: Row, attachments: FileAttachments) -> pb.Sight | None:
    """Return the recording, still or tracks of `row`, if any, and add its files to `attachments`."""
    columns = [column for column in VISUAL_COLUMNS if column in row.cells]
    if len(columns) > 1:
        raise BadInputError(f"it has both {columns[0]} and {columns[1]}. Give one of them")
    for column, required_columns in ("depth", ("video", "image")), ("mask", ("image",)):
        if _has_cell(row, column) and not any(required in columns for required in required_columns):
            raise BadInputError(f"{column} is given without {' or '.join(required_columns)}")
    match columns:
        case ["tracks"]:
            return pb.Sight(tracks=_build_tracks(row))
        case ["image"]:
            image, depth, mask = (
                _attach_file(row, column, attachments) for column in ("image", "depth", "mask")
            )
            visual_input = pb.Sight(still=pb.Still(image=image, depth=depth, mask=mask))
        case ["video"]:
            visual_input = pb.Sight(recording=_build_recording(row, attachments))
        case _:
            return None
    if "camera" in row.cells:
        cameras = read_cameras(row.path("camera"), row.cells["camera"])
        set_cameras(
            visual_input.still if visual_input.HasField("still") else visual_input.recording, *cameras
        )
    return visual_input


def build_tracks_message(tracks: Mapping[str, Floats], up: str | None) -> pb.Tracks:
    """Convert `tracks`, which are each object's (T, 4) rows of t, x, y and z, with the `up` axis."""
    messages = [
        converters.track_to_proto(Track(track_id, rows[:, 0], rows[:, 1:], name=name))
        for track_id, (name, rows) in enumerate(tracks.items(), 1)
    ]
    return pb.Tracks(tracks=messages, up=_parse_up_axis(up))


def _parse_up_axis(up: str | None) -> pb.UpAxis.ValueType:
    if (axis := _UP_AXES.get((up or "z").casefold().removeprefix("+"))) is None:
        raise BadInputError(f'up is "{up}", but must be z, y or -y')
    return axis


def set_cameras(
    message: pb.Still | pb.Recording, camera: Camera | None, depth_camera: DepthCamera | None = None
) -> None:
    """Set `camera` and `depth_camera` in `message`, unless they are None."""
    if camera:
        message.camera.CopyFrom(converters.camera_to_proto(camera))
    if depth_camera:
        message.depth_camera.camera.CopyFrom(converters.camera_to_proto(depth_camera.camera))
        message.depth_camera.to_colour[:] = depth_camera.to_colour.ravel().tolist()


def _has_cell(row: Row, column: str) -> bool:
    return column in row.cells and (column, row.cells[column]) != ("depth", NO_DEPTH)


def _is_bag(row: Row, column: str) -> bool:
    return bool(list_bag_files(row.path(column)))


def _attach_file(row: Row, column: str, attachments: FileAttachments) -> pb.File | None:
    return attachments.add_file(row.path(column), row.cells[column]) if _has_cell(row, column) else None


def _build_span(row: Row) -> pb.Span:
    start_s, end_s = (
        parse_seconds(row.cells[key], key) if key in row.cells else None for key in ("start", "end")
    )
    span = pb.Span(start_s=start_s or 0, end_s=end_s)
    span_from_proto(span)
    return span


@lru_cache(maxsize=2)  # many rows may be cut from one long file
def _read_tracks(path: Path, changed_ns: int, name: str, encoding: str | None, unit: str) -> TracksFile:
    return read_tracks_file(path, name, encoding, unit)


def _build_tracks(row: Row) -> pb.Tracks:
    path, span = row.path("tracks").absolute(), span_from_proto(_build_span(row))
    tracks_file = _read_tracks(
        path, path.stat().st_ctime_ns, row.cells["tracks"], row.encoding, row.cells.get("unit", "")
    )
    tracks = list(tracks_file.tracks)
    if "start" in row.cells or "end" in row.cells:
        bounds_s = [span.start_s, np.nextafter(span.end_s, np.inf)]
        tracks = []
        for track in tracks_file.tracks:
            samples = slice(*np.searchsorted(track.times_s, bounds_s))
            if len(times_s := track.times_s[samples]):
                positions_m = track.positions_m[samples]
                tracks.append(replace(track, id=len(tracks) + 1, times_s=times_s, positions_m=positions_m))
        if not tracks:
            raise BadInputError(f"{row.cells['tracks']} has no positions between start and end")
    return pb.Tracks(
        tracks=map(converters.track_to_proto, tracks),
        up=_parse_up_axis(row.cells.get("up")),
        camera=converters.camera_to_proto(tracks_file.camera) if tracks_file.camera else None,
    )


def _build_recording(row: Row, attachments: FileAttachments) -> pb.Recording:
    cells = row.cells
    if _is_bag(row, "video"):
        from showsay.client.requests import rosbag

        recording, camera, depth_camera = rosbag.build_bag_recording(row, attachments)
        recording.span.CopyFrom(_build_span(row))
        set_cameras(recording, camera, depth_camera)
        return recording
    fps = parse_number(cells["fps"], "fps") if "fps" in cells else None
    if fps is not None and fps <= 0:
        raise BadInputError(f"fps is {fps:g}, but must be above 0")
    times_s = read_times(row.path("times"), cells["times"], row.encoding) if "times" in cells else ([], [])
    color_times_s, depth_times_s = times_s
    color = _build_footage(row, "video", color_times_s, attachments)
    depth = _build_footage(row, "depth", depth_times_s, attachments)
    return pb.Recording(colour=color, depth=depth, span=_build_span(row), fps=fps or 0)


def _build_footage(
    row: Row, column: str, times_s: list[float], attachments: FileAttachments
) -> pb.Footage | None:
    if not _has_cell(row, column):
        return None
    directory, name = row.path(column), row.cells[column]
    if not directory.is_dir():
        return pb.Footage(video=_attach_file(row, column, attachments))
    suffixes = DEPTH_SUFFIXES if column == "depth" else IMAGE_SUFFIXES
    paths = [path for path in directory.iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    if not paths:
        raise BadInputError(f"{name} is a directory with no images")
    frames = [
        attachments.add_file(path, str(Path(name, path.name)))
        for path in sorted(paths, key=get_natural_sort_key)
    ]
    return pb.Footage(frames=frames, times_s=times_s)
