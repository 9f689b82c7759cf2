import numpy as np
import pytest

from showsay.client.requests.lesson_rows import build_tracks_message
from showsay.errors import BadInputError
from showsay.formats.lesson.sidecar_files import read_tracks
from showsay.formats.rgbd.tracks import build_scene_from_tracks

CUP_M, BOX_M = [0.3, 0.2, 0.04], [-0.1, 0.4, 0.05]


def build_scene(cup_m, rate_hz=30, box_m=BOX_M):
    times_s = np.arange(len(cup_m)) / rate_hz
    positions_m = {"cup": cup_m, "box": np.tile(box_m, (len(cup_m), 1))}
    tracks = {name: np.column_stack([times_s, rows]) for name, rows in positions_m.items()}
    return build_scene_from_tracks(build_tracks_message(tracks, None))


@pytest.mark.parametrize("x_m", [0.55, 3, 999_999, -1e300])
@pytest.mark.parametrize(
    ("sample_count", "indices"), [(2, [0]), (4, [0]), (60, [0]), (60, [0, 1, 2]), (60, [20]), (60, [59])]
)
def test_outliers_are_removed(x_m, sample_count, indices):
    cup_m = np.tile(CUP_M, (sample_count, 1))
    cup_m[indices, 0] = x_m
    assert build_scene(cup_m).tracks[0].positions_m.tolist() == [CUP_M] * (sample_count - len(indices))


def test_a_long_run_of_distant_samples_is_removed():
    cup_m = np.tile(CUP_M, (300, 1))
    cup_m[:20, 0] = 999_999
    assert build_scene(cup_m).tracks[0].positions_m.tolist() == [CUP_M] * 280


@pytest.mark.parametrize("occluded", [slice(0, 1), slice(0, 45), slice(10, 50), slice(30, 60)])
def test_zeros_of_an_occluded_marker_are_removed(occluded):
    cup_m = np.linspace(CUP_M, BOX_M, 60)
    expected_m = np.delete(cup_m, occluded, axis=0)
    cup_m[occluded] = 0
    assert build_scene(cup_m).tracks[0].positions_m == pytest.approx(expected_m)


def test_a_marker_that_is_always_occluded_is_not_in_the_scene():
    assert [track.name for track in build_scene(np.zeros((5, 3))).tracks] == ["box"]


@pytest.mark.parametrize(
    ("cup_m", "rate_hz"),
    [
        (np.linspace([0, 0, 0], [0.4, 0, 0], 20), 30),
        (np.zeros((5, 3)), 30),
        (np.linspace([0.1, 0, 0], [1.1, 0, 0], 8), 10),
        (np.array([[0.1, 0, 0]] * 3 + [[0.5, 0, 0]]), 1),
    ],
    ids=["from the origin", "at the origin", "fast", "keyframes"],
)
def test_real_positions_are_kept(cup_m, rate_hz):
    assert build_scene(cup_m, rate_hz, box_m=[0.2, 0.3, 0]).tracks[0].positions_m == pytest.approx(cup_m)


def test_millimeters_are_not_mistaken_for_outliers():
    with pytest.raises(BadInputError, match="not in metres"):
        build_scene(1000 * np.linspace(CUP_M, BOX_M, 30), box_m=1000 * np.array(BOX_M))


def test_inches_are_converted(tmp_path):
    (tmp_path / "t.csv").write_text("t,object,x_in,y_in\n1,cup,NaN,2\n2,cup,10,2")
    assert read_tracks(tmp_path / "t.csv", "t.csv")["cup"] == pytest.approx(np.array([[2, 0.254, 0.0508, 0]]))
