"""The tracks that a user gave, as a scene."""

import re
from dataclasses import replace

import numpy as np

from showsay.algorithms.image_plane import build_table_to_image, convert_pixels_to_table
from showsay.algorithms.track_outliers import find_outliers, find_placeholder_zeros
from showsay.arrays import Bools
from showsay.config.limits import MAX_EPISODE_S, MAX_OBJECTS
from showsay.domain.meaning import normalize_name
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.scene import Camera, Scene, Track
from showsay.v1 import episode_pb2 as pb

HAND_TRACK_NAMES = frozenset({"hand", "hand_left", "hand_right"})
# Each rotates the table's axes into the user's, without mirroring them.
_UP_AXIS_ROTATIONS = {
    pb.UP_AXIS_Y: [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    pb.UP_AXIS_MINUS_Y: [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
}
MAX_EXTENT_M = 10  # no one moves things further by hand, so wider tracks are in another unit
_MAX_ORIGIN_DISTANCE_M = 100  # from the origin; one object that stands still has no width to judge by
_MAX_COORDINATE = 1e12  # in any unit; a larger value is a sentinel, and its square may overflow
_WRONG_UNIT_MESSAGE = (
    "so they are not in metres. Name the unit in their header, as in x_mm, or in a unit column"
)
_ANONYMOUS_NAME = re.compile(r"#\d+")


def format_anonymous_name(track_id: int) -> str:
    """Return a name that identifies an object within one tracks file only, and names no concept."""
    return f"#{track_id}"


def build_scene_from_tracks(message: pb.Tracks, max_duration_s: float = MAX_EPISODE_S) -> Scene:
    """Return the scene of `message` in the table's frame, without hands or outliers, and with ids from 1.

    Raises:
        BadInputError: The tracks are empty, too many, longer than `max_duration_s`, or not in meters.
    """
    if len(message.tracks) > MAX_OBJECTS:
        raise BadInputError(f"the tracks have {len(message.tracks)} objects, over the limit of {MAX_OBJECTS}")
    tracks = [
        converters.track_from_proto(track)
        for track in message.tracks
        if normalize_name(track.name) not in HAND_TRACK_NAMES
    ]
    pose = np.eye(4)
    pose[:3, :3] = _UP_AXIS_ROTATIONS.get(message.up, np.eye(3))
    tracks = _remove_placeholders(tracks, up_index=int(np.abs(pose[:3, 2]).argmax()))
    if not tracks:
        raise BadInputError("the tracks contain no object")
    if max(np.ptp(track.times_s) for track in tracks) > max_duration_s:
        raise BadInputError(
            f"the tracks last longer than the {max_duration_s} s limit."
            " Give t in seconds, or give start and end"
        )
    tracks = [
        replace(track, id=track_id, name=_get_concept_name(track), looks=None)
        for track_id, track in enumerate(tracks, 1)
    ]
    if message.HasField("camera"):
        return _build_image_scene(tracks, converters.camera_from_proto(message.camera))
    tracks = _remove_outliers(tracks)
    percentiles_m = np.concatenate([np.percentile(track.positions_m, [10, 90], axis=0) for track in tracks])
    if (extent := np.ptp(percentiles_m, axis=0).max()) > MAX_EXTENT_M:
        raise BadInputError(f"the tracks span {extent:.0f} units, {_WRONG_UNIT_MESSAGE}")
    if len(tracks) == 1 and (distance := np.abs(percentiles_m).max()) > _MAX_ORIGIN_DISTANCE_M:
        raise BadInputError(f"the tracks lie {distance:.0f} units from their origin, {_WRONG_UNIT_MESSAGE}")
    tracks = [replace(track, positions_m=track.positions_m @ pose[:3, :3]) for track in tracks]
    return Scene(tuple(tracks), "tracks", pose)


def _remove_placeholders(tracks: list[Track], up_index: int) -> list[Track]:
    """Remove the samples that stand for "not seen", and the tracks that have no others."""
    tracks = [
        _select_samples(track, is_valid)
        for track in tracks
        if (is_valid := (np.abs(track.positions_m) < _MAX_COORDINATE).all(axis=1)).any()
    ]
    tracks = [_select_samples(track, ~find_placeholder_zeros(track.positions_m)) for track in tracks]
    # An object may stand at the origin only if others have a height of 0 too, as in a planar file.
    located = [track for track in tracks if track.positions_m.any()]
    return located if located and all(track.positions_m[0, up_index] for track in located) else tracks


def _remove_outliers(tracks: list[Track]) -> list[Track]:
    """Remove brief excursions, and excursions of any duration that are wider than a scene can be."""
    center_m = np.median(np.concatenate([track.positions_m for track in tracks]), axis=0)
    cleaned = []
    for track in tracks:
        inliers = _select_samples(track, ~find_outliers(track.times_s, track.positions_m, center_m))
        low_m, high_m = np.percentile(inliers.positions_m, [10, 90], axis=0, method="nearest")
        excess_m = np.maximum(low_m - inliers.positions_m, inliers.positions_m - high_m).max(axis=1)
        cleaned.append(_select_samples(inliers, excess_m < MAX_EXTENT_M))
    return cleaned


def _select_samples(track: Track, mask: Bools) -> Track:
    return replace(track, times_s=track.times_s[mask], positions_m=track.positions_m[mask])


def _get_concept_name(track: Track) -> str | None:
    return None if _ANONYMOUS_NAME.fullmatch(track.name or "") else track.name


def _build_image_scene(tracks: list[Track], camera: Camera) -> Scene:
    if min(camera.width, camera.height) < 1:
        raise BadInputError(
            f"the tracks' image size is {camera.width} x {camera.height}, but must be positive"
        )
    tracks = [
        replace(track, positions_m=convert_pixels_to_table(track.positions_m[:, :2], camera))
        for track in tracks
    ]
    return Scene(tuple(_remove_outliers(tracks)), "image", build_table_to_image(camera))
