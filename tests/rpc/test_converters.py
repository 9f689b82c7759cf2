import numpy as np

from showsay.rpc import converters
from showsay.scene import Footprint, MaskContour, Opening, Scene, Track
from showsay.v1 import common_pb2


def round_trip_scene(scene):
    return converters.scene_from_proto(
        common_pb2.Scene.FromString(converters.scene_to_proto(scene).SerializeToString())
    )


def test_track_attributes_survive_serialization():
    attributes = {
        "footprint": Footprint(0.2, 0.1, -0.5),
        "color": (0, 0, 0),
        "opening": Opening(0.08, 0.05),
        "moved": False,
    }
    (track,) = round_trip_scene(Scene((Track(1, np.zeros(1), np.zeros((1, 3)), **attributes),))).tracks
    assert {name: getattr(track, name) for name in attributes} == attributes


def test_absent_track_attributes_stay_absent():
    (track,) = round_trip_scene(Scene((Track(1, np.zeros(1), np.zeros((1, 3))),))).tracks
    assert (track.footprint, track.color, track.opening, track.moved) == (None, None, None, None)


def test_ambiguity_and_contours_survive_serialization():
    points_px = np.array([[1.5, 2], [30, 4], [5, 60]])
    scene = round_trip_scene(
        Scene((), ambiguity="Two objects moved.", contours=(MaskContour(3, 0.1, points_px),))
    )
    (contour,) = scene.contours
    assert scene.ambiguity == "Two objects moved."
    assert (contour.track_id, contour.time_s, contour.points_px.tolist()) == (3, 0.1, points_px.tolist())
