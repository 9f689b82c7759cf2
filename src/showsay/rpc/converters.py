"""Conversion of the shared domain types to and from protobuf messages."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from showsay.algorithms.activity_intervals import Interval
from showsay.arrays import Floats
from showsay.domain.meaning import Beliefs, Event, Interpretation, Reading
from showsay.errors import BadInputError
from showsay.scene import Camera, Footprint, Frame, FrameName, MaskContour, Opening, Scene, Track
from showsay.v1 import common_pb2 as pb
from showsay.v1 import translator_pb2

FRAME_NAMES: dict[pb.CoordinateFrame.ValueType, FrameName] = {
    pb.COORDINATE_FRAME_CAMERA: "camera",
    pb.COORDINATE_FRAME_TRACKS: "tracks",
    pb.COORDINATE_FRAME_IMAGE: "image",
}
_FRAME_VALUES = {name: value for value, name in FRAME_NAMES.items()}
_PIXEL_LAYOUTS: dict[pb.PixelFormat.ValueType, tuple[np.dtype[Any], tuple[int, ...]]] = {
    pb.PIXEL_FORMAT_RGB8: (np.dtype("u1"), (3,)),
    pb.PIXEL_FORMAT_GREY8: (np.dtype("u1"), ()),
    pb.PIXEL_FORMAT_DEPTH_M: (np.dtype("<f4"), ()),
}
_PIXEL_FORMATS = {layout: pixel_format for pixel_format, layout in _PIXEL_LAYOUTS.items()}


def peek_first[Request](requests: Iterator[Request]) -> tuple[Request, Iterator[Request]]:
    """Return a stream's first message, which carries its options, and the whole stream.

    Raises:
        BadInputError: `requests` is empty.
    """
    first = next(requests, None)
    if first is None:
        raise BadInputError("The request stream is empty. Send at least one message.")
    return first, chain([first], requests)


def camera_to_proto(camera: Camera) -> pb.Camera:
    return pb.Camera(
        width=camera.width,
        height=camera.height,
        fx=camera.fx,
        fy=camera.fy,
        cx=camera.cx,
        cy=camera.cy,
        depth_unit_m=camera.depth_unit_m,
    )


def camera_from_proto(message: pb.Camera) -> Camera:
    return Camera(
        width=message.width,
        height=message.height,
        fx=message.fx,
        fy=message.fy,
        cx=message.cx,
        cy=message.cy,
        depth_unit_m=message.depth_unit_m,
    )


def image_to_proto(pixels: NDArray[Any]) -> pb.Image:
    return _fill_image(pb.Image(), pixels)


def _fill_image(image: pb.Image, pixels: NDArray[Any]) -> pb.Image:
    image.height, image.width = pixels.shape[:2]
    image.format, image.pixels = _PIXEL_FORMATS[pixels.dtype, pixels.shape[2:]], pixels.tobytes()
    return image


def image_from_proto(message: pb.Image) -> NDArray[Any]:
    """Return a read-only view of the pixels. A size that does not match raises `BadInputError`."""
    try:
        dtype, channels = _PIXEL_LAYOUTS[message.format]
        return np.frombuffer(message.pixels, dtype).reshape(message.height, message.width, *channels)
    except (KeyError, ValueError) as error:
        raise BadInputError(
            f"An image's pixels do not match its size and format: {len(message.pixels)} bytes for"
            f" {message.width} x {message.height} in format {message.format}."
        ) from error


class _FrameRequest(Protocol):
    @property
    def frame(self) -> pb.Frame: ...
    @property
    def camera(self) -> pb.Camera: ...


def fill_frame_request[Request: _FrameRequest](request: Request, frame: Frame, camera: Camera) -> Request:
    """Set `frame` and `camera` in `request`, in place: a constructor would copy the pixels at each level."""
    request.camera.CopyFrom(camera_to_proto(camera))
    request.frame.time_s = frame.time_s
    _fill_image(request.frame.colour, frame.rgb)
    if frame.depth_m is not None:
        _fill_image(request.frame.depth, frame.depth_m)
    return request


def frame_from_proto(message: pb.Frame) -> Frame:
    depth_m = image_from_proto(message.depth) if message.HasField("depth") else None
    return Frame(message.time_s, image_from_proto(message.colour), depth_m)


def footprint_to_proto(footprint: Footprint) -> pb.Footprint:
    return pb.Footprint(length_m=footprint.length_m, width_m=footprint.width_m, yaw_rad=footprint.yaw_rad)


def footprint_from_proto(message: pb.Footprint) -> Footprint:
    return Footprint(message.length_m, message.width_m, message.yaw_rad)


def opening_to_proto(opening: Opening) -> pb.Opening:
    return pb.Opening(diameter_m=opening.diameter_m, depth_m=opening.depth_m)


def opening_from_proto(message: pb.Opening) -> Opening:
    return Opening(message.diameter_m, message.depth_m)


def contour_to_proto(contour: MaskContour) -> pb.MaskContour:
    points_px = contour.points_px.ravel().tolist()
    return pb.MaskContour(track_id=contour.track_id, time_s=contour.time_s, points_px=points_px)


def contour_from_proto(message: pb.MaskContour) -> MaskContour:
    return MaskContour(message.track_id, message.time_s, np.array(message.points_px).reshape(-1, 2))


def track_to_proto(track: Track) -> pb.Track:
    embeddings, footprint, color, opening = track.looks, track.footprint, track.color, track.opening
    return pb.Track(
        id=track.id,
        times_s=track.times_s.tolist(),
        positions_m=track.positions_m.ravel().tolist(),
        width_m=track.width_m,
        height_m=track.height_m,
        name=track.name or "",
        picture=track.picture,
        looks=None
        if embeddings is None
        else pb.Looks(views=len(embeddings), values=embeddings.astype("<f4").tobytes()),
        footprint=None if footprint is None else footprint_to_proto(footprint),
        color=None if color is None else pb.Color(red=color[0], green=color[1], blue=color[2]),
        opening=None if opening is None else opening_to_proto(opening),
        moved=None if track.moved is None else bool(track.moved),
        has_flat_top=track.has_flat_top,
    )


def track_from_proto(message: pb.Track) -> Track:
    """Convert `message`. Missing, non-finite or unordered samples raise `BadInputError`."""
    times_s, positions_m, embeddings = np.array(message.times_s), np.array(message.positions_m), message.looks
    if not len(times_s) or len(positions_m) != 3 * len(times_s):
        raise BadInputError(
            f"Track {message.id} has {len(times_s)} times and {len(positions_m)} coordinates. It needs at"
            " least one time, and x, y and z for each."
        )
    if not (np.isfinite(positions_m).all() and np.isfinite(times_s).all() and (np.diff(times_s) > 0).all()):
        raise BadInputError(f"Track {message.id} needs finite positions and strictly increasing times.")
    color = message.color
    return Track(
        message.id,
        times_s,
        positions_m.reshape(-1, 3),
        width_m=message.width_m if message.HasField("width_m") else None,
        height_m=message.height_m if message.HasField("height_m") else None,
        name=message.name or None,
        looks=np.frombuffer(embeddings.values, "<f4").reshape(embeddings.views, -1)
        if embeddings.views
        else None,
        picture=message.picture,
        footprint=footprint_from_proto(message.footprint) if message.HasField("footprint") else None,
        color=(color.red, color.green, color.blue) if message.HasField("color") else None,
        opening=opening_from_proto(message.opening) if message.HasField("opening") else None,
        moved=message.moved if message.HasField("moved") else None,
        has_flat_top=message.has_flat_top if message.HasField("has_flat_top") else None,
    )


def scene_to_proto(scene: Scene) -> pb.Scene:
    return pb.Scene(
        tracks=map(track_to_proto, scene.tracks),
        frame=_FRAME_VALUES[scene.frame],
        table_to_frame=scene.table_to_frame.ravel().tolist(),
        ambiguity=scene.ambiguity,
        contours=map(contour_to_proto, scene.contours),
    )


def scene_from_proto(message: pb.Scene) -> Scene:
    pose = np.reshape(message.table_to_frame or np.eye(4), (4, 4))
    return Scene(
        tuple(map(track_from_proto, message.tracks)),
        FRAME_NAMES.get(message.frame, "tracks"),
        pose,
        ambiguity=message.ambiguity,
        contours=tuple(map(contour_from_proto, message.contours)),
    )


def reading_to_proto(reading: Reading) -> pb.Reading:
    return pb.Reading(
        meaning=reading.meaning, probability=reading.probability, open_roles=sorted(reading.open_roles)
    )


def reading_from_proto(message: pb.Reading) -> Reading:
    # A map's order differs from run to run, and results must not.
    return Reading(dict(sorted(message.meaning.items())), message.probability, frozenset(message.open_roles))


def event_to_proto(event: Event) -> pb.Event:
    return pb.Event(
        motion=event.motion or "",
        trajector_id=event.trajector_id,
        landmark_id=event.landmark_id or 0,
        probability=event.probability,
    )


def event_from_proto(message: pb.Event) -> Event:
    return Event(
        message.motion or None, message.trajector_id, message.landmark_id or None, message.probability
    )


def beliefs_to_proto(beliefs: Beliefs) -> list[pb.Belief]:
    return [pb.Belief(track_id=track_id, names=names) for track_id, names in beliefs.items()]


def beliefs_from_proto(messages: Iterable[pb.Belief]) -> Beliefs:
    return {message.track_id: dict(sorted(message.names.items())) for message in messages}


def interpretation_to_proto(interpretation: Interpretation) -> translator_pb2.Interpretation:
    return translator_pb2.Interpretation(
        reading=reading_to_proto(interpretation.reading),
        trajector_id=interpretation.trajector_id or 0,
        landmark_id=interpretation.landmark_id or 0,
    )


def interpretation_from_proto(message: translator_pb2.Interpretation) -> Interpretation:
    return Interpretation(
        reading_from_proto(message.reading), message.trajector_id or None, message.landmark_id or None
    )


def frame_name_to_proto(name: FrameName) -> pb.CoordinateFrame.ValueType:
    return _FRAME_VALUES[name]


def intervals_to_proto(intervals: Iterable[Interval]) -> list[pb.Stretch]:
    return [pb.Stretch(start_s=start_s, end_s=end_s) for start_s, end_s in intervals]


def intervals_from_proto(messages: Iterable[pb.Stretch]) -> list[Interval]:
    return [(message.start_s, message.end_s) for message in messages]


def encode_samples(samples: Floats) -> bytes:
    """Return audio `samples` as little-endian float32."""
    return samples.astype("<f4").tobytes()


def decode_samples(data: bytes) -> Floats:
    """Parse little-endian float32 `data`. Anything but finite numbers raises `BadInputError`."""
    samples = np.frombuffer(data, "<f4", len(data) // 4)
    if len(data) % 4 or not np.isfinite(samples).all():
        raise BadInputError("Samples must be finite float32 numbers.")
    return samples
