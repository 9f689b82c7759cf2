from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from showsay.client.requests.lesson_rows import build_tracks_message
from showsay.edge.robots.kinematics import shift
from showsay.formats.lesson.sidecar_files import read_tracks
from showsay.formats.rgbd.tracks import build_scene_from_tracks
from showsay.scene import Scene, Track
from showsay.simulation.lessons import sample_scenarios
from showsay_ptmove.domain.geometry_checks import check_lesson, check_scene
from showsay_ptmove.domain.scene_geometry import TaughtGeometry
from testing import corpora
from tests.motion.builders import build_noisy_scene

Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
X_UP = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
MIRRORED = np.diag([1, 1, -1])


@cache
def build_scenes(seed, table_m=0.0):
    rng = np.random.default_rng(seed)
    scenes = [build_noisy_scene(scenario, rng, with_sizes=False) for scenario in sample_scenarios(24, seed)]
    return [transform_scene(replace(scene, frame="tracks"), offset_m=[0, 0.5, table_m]) for scene in scenes]


def transform_scene(scene, matrix=None, offset_m=0):
    matrix = np.eye(3) if matrix is None else matrix
    tracks = (replace(track, positions_m=track.positions_m @ matrix.T + offset_m) for track in scene.tracks)
    return replace(scene, tracks=tuple(tracks))


def summarize_scenes(scenes):
    return TaughtGeometry.from_bytes(check_lesson(scenes, TaughtGeometry())[1].to_bytes())


def build_still_scene(*positions_m, frame="tracks", width_m=None, camera_height_m=0):
    tracks = [
        Track(track_id, np.zeros(1), np.array([position_m], float), width_m)
        for track_id, position_m in enumerate(positions_m, 1)
    ]
    return Scene(tuple(tracks), frame, shift(z_m=camera_height_m))


def build_camera_scene(scale=1.0, height_m=0.6, width_m=0.09):
    positions_m = scale * np.array([[0.2, 0.7, 0.04], [-0.1, 0.6, 0.05]])
    return build_still_scene(
        *positions_m, frame="camera", width_m=scale * width_m, camera_height_m=scale * height_m
    )


@pytest.mark.parametrize("table_m", [0, 0.74])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (Y_UP, "up axis"),
        (X_UP, "up axis"),
        (MIRRORED, "up axis seems to be -z"),
        (np.eye(3) / 0.0254, "unit"),
        (np.eye(3) * 100, "unit"),
        (np.eye(3) / 10, "unit"),
        (np.eye(3) / 1000, "unit"),
    ],
    ids=["y up", "x up", "mirrored", "inches", "cm", "cm as mm", "m as mm"],
)
def test_a_wrong_axis_or_unit_is_named(table_m, matrix, cause):
    taught = summarize_scenes(build_scenes(0, table_m))
    problems = [check_scene(transform_scene(scene, matrix), taught) for scene in build_scenes(1, table_m)]
    assert all(problem and cause in problem.reason for problem in problems)


def test_the_up_axis_is_named_in_the_axes_of_the_file():
    rows = {"cup": np.array([[0, 0.2, 0.05, -0.3]]), "box": np.array([[0, -0.2, 0.04, -0.6]])}
    taught = summarize_scenes(build_scenes(0))
    scenes = {up: build_scene_from_tracks(build_tracks_message(rows, up)) for up in ("z", "-y", "y")}
    assert check_scene(scenes.pop("y"), taught) is None
    assert all("--up=y" in check_scene(scene, taught).reason for scene in scenes.values())


@pytest.mark.parametrize("offset_m", [[5, 0, 0], [0, 0, 0.7], [0, 0, -0.7]])
def test_a_distant_scene_is_doubted_but_not_refused(offset_m):
    problem = check_scene(
        transform_scene(build_scenes(1)[0], offset_m=offset_m), summarize_scenes(build_scenes(0))
    )
    assert ("origin" in problem.reason, problem.is_fatal) == (True, False)


@pytest.mark.parametrize("scale", [0.1, 0.25, 2, 4, 10])
def test_depth_in_another_unit_is_named(scale):
    taught = summarize_scenes([build_camera_scene()] * 3)
    assert "depth unit" in check_scene(build_camera_scene(scale), taught).reason


def test_ordinary_scenes_are_not_doubted():
    taught = summarize_scenes([*build_scenes(0), *[build_camera_scene()] * 3])
    scenes = [
        *build_scenes(1),
        build_camera_scene(height_m=1.5),
        build_camera_scene(width_m=0.25),
        build_still_scene([0, 0.1, 0.05], [0, 0.1, 0.15], [0, 0.1, 0.25]),
        build_still_scene([0.3, 0.2, 0.33], [-0.2, 0.1, 0.05]),
        build_still_scene([0.3, 0.05, 0.3]),
        build_still_scene([0.02, 0, 0.02], [-0.02, 0, 0.02]),
    ]
    assert [check_scene(scene, taught) for scene in scenes] == [None] * len(scenes)


def test_faulty_episodes_are_found_among_the_others_and_left_out_of_the_summary():
    scenes = list(build_scenes(0))
    for index, matrix in enumerate([Y_UP, Y_UP, MIRRORED, np.eye(3) / 0.0254]):
        scenes[index] = transform_scene(scenes[index], matrix)
    problems, summary = check_lesson(scenes, TaughtGeometry())
    assert [problem and problem.is_fatal for problem in problems] == [True] * 4 + [None] * 20
    assert len(summary.scenes) == 20


@pytest.mark.parametrize(("matrix", "axis"), [(Y_UP, "y"), (MIRRORED, "-z")])
def test_a_whole_lesson_with_a_wrong_up_axis_is_found(matrix, axis):
    problems, _ = check_lesson(
        [transform_scene(scene, matrix) for scene in build_scenes(0)], TaughtGeometry()
    )
    assert all(f"seems to be {axis}." in problem.reason for problem in problems)


@pytest.mark.parametrize("corpus", ["ecat-events", "ecat-slide"])
def test_real_tracks_are_not_doubted(data, corpus):
    scenes = [
        build_scene_from_tracks(build_tracks_message(read_tracks(row["tracks"], "tracks"), row["up"]))
        for row in corpora.list_motion_rows(corpus)[::4]
    ]
    problems, taught = check_lesson(scenes[::2], TaughtGeometry())
    assert not any([*problems, *(check_scene(scene, taught) for scene in scenes[1::2])])
