from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from showsay.errors import BadInputError
from showsay.scene import Camera, Frame
from showsay.simulation.render import Renderer, render_handheld_video, render_rgbd_video
from showsay.simulation.scenario import sample_scenario
from showsay_vision.tracking.tracker import track_objects
from testing import real_clips

CAMERA = Camera.from_kinect_width(320)
ONTO_BOOK = {"trajector": "apple", "motion": "onto", "landmark": "book"}


def render_episode(seed, meaning):
    rng = np.random.default_rng(seed)
    scenario = sample_scenario(rng, meaning, "household")
    return scenario, list(render_rgbd_video(scenario, CAMERA, rng, fps=10))


@pytest.fixture(scope="module")
def onto_episode():
    return render_episode(3, ONTO_BOOK)


def assert_mover_is_tracked(scenario, scene):
    (mover,) = (track for track in scene.tracks if track.moved)
    path_m = scenario.from_camera(scene.to_user_frame(mover.positions_m))
    expected_m = np.array(
        [scenario.get_positions_m(time_s)[scenario.meaning["trajector"]] for time_s in mover.times_s]
    )
    errors_m = np.linalg.norm(path_m - expected_m, axis=1)
    assert max(errors_m[0], errors_m.mean(), np.linalg.norm(path_m[-1] - scenario.path_m[-1])) < 0.035
    assert (np.diff(mover.times_s) > 0).all()
    assert not scene.ambiguity


@pytest.mark.parametrize(
    "meaning",
    [
        {"trajector": "box", "motion": "up"},
        {"trajector": "plate", "motion": "circle"},
        {"trajector": "pen", "motion": "onto", "landmark": "book"},
        {"trajector": "cup", "motion": "over", "landmark": "box"},
        {"trajector": "apple", "motion": "into", "landmark": "bowl"},
    ],
    ids=lambda meaning: "-".join(meaning.values()),
)
def test_a_simulated_mover_is_tracked(meaning):
    scenario, frames = render_episode(0, meaning)
    assert_mover_is_tracked(scenario, track_objects(frames, CAMERA, None))


@pytest.mark.parametrize(
    "name",
    [
        "mustard/place",  # held from the first frame
        "honnotate/bowl-sub2",  # rotated, with a person behind the table
        "screwmimic/insert_roll_1",  # it ends hidden in a box
        "xsim/mug-on-holder",  # stereo depth
    ],
)
def test_a_real_rgbd_clip_is_tracked_within_tolerance(data, name):
    clip = real_clips.list_rgbd_clips()[name]
    frames, camera = real_clips.read_frames(clip.cells)
    assert real_clips.find_rgbd_tracking_error(track_objects(frames, camera, None), camera, clip) is None


@pytest.mark.parametrize("name", ["bridge-clips/corn-in-pot-2", "human-clips/block-next-to-block"])
def test_without_depth_the_object_is_tracked_and_not_the_real_arm(data, name):
    frames, camera = real_clips.read_frames(real_clips.list_color_clips()[name])
    assert real_clips.is_color_clip_tracked(track_objects(frames, camera, None), camera, name)


def test_a_shaky_color_clip_is_tracked_in_its_first_frames_pixels():
    rng = np.random.default_rng(1)
    scenario = sample_scenario(rng, {"trajector": "elmo", "motion": "over", "landmark": "cup"})
    frames = list(render_handheld_video(scenario, CAMERA, rng, 10, 0.7))
    scene = track_objects([Frame(-0.1, 0 * frames[0].rgb, None), *frames], CAMERA, None)
    (mover,) = (track for track in scene.tracks if track.moved)
    expected_m = np.array([scenario.get_positions_m(time_s)["elmo"] for time_s in mover.times_s])
    expected_px = Renderer(scenario, CAMERA).project(expected_m)
    errors_px = scene.project_to_image(mover.positions_m, CAMERA) - expected_px
    assert scene.frame == "image"
    assert np.quantile(np.abs(errors_px), 0.9) < 8
    assert len(mover.times_s) > 0.8 * len(frames)


def test_tracking_survives_frames_without_readings(onto_episode):
    scenario, frames = onto_episode
    frames = list(frames)
    for index in 0, 12, 13, 14:
        frames[index] = replace(frames[index], depth_m=0 * frames[index].depth_m)
    assert_mover_is_tracked(scenario, track_objects(frames, CAMERA, None))


def test_tracking_survives_depth_that_lags_by_a_frame(onto_episode):
    scenario, frames = onto_episode
    lagging = [replace(frame, depth_m=earlier.depth_m) for earlier, frame in pairwise(frames)]
    assert_mover_is_tracked(scenario, track_objects(lagging, CAMERA, None))


def test_a_real_scene_at_rest_stays_at_rest(stills, encoder):
    frames = [replace(stills["osd/learn3"].frame, time_s=index / 10) for index in range(8)]
    scene = track_objects(frames, Camera(), encoder, with_contours=True)
    assert [(track.moved, np.ptp(track.positions_m, axis=0).max()) for track in scene.tracks] == [
        (False, 0)
    ] * 2
    assert {(contour.track_id, contour.time_s) for contour in scene.contours} == {
        (track_id, frame.time_s) for track_id in (1, 2) for frame in frames
    }


def test_an_object_that_starts_mostly_hidden_in_the_hand_is_followed_or_reported():
    scenario, frames = render_episode(0, {"trajector": "ball", "motion": "into", "landmark": "cup"})
    scene = track_objects(frames, CAMERA, None)
    if not scene.ambiguity:
        assert_mover_is_tracked(scenario, scene)


def test_an_object_that_vanishes_is_reported_as_ambiguous(onto_episode):
    scenario, _ = onto_episode
    vanishing = replace(scenario, path_m=scenario.path_m * 0 + [0, 0, -5])
    frames = list(islice(render_rgbd_video(scenario, CAMERA, np.random.default_rng(0), 10), 6))
    frames += list(render_rgbd_video(vanishing, CAMERA, np.random.default_rng(0), 10))[6:]
    scene = track_objects(frames, CAMERA, None)
    assert "no object could be followed" in scene.ambiguity


def test_a_moving_depth_camera_is_reported_and_gives_no_mover(stills):
    frame = stills["osd/learn3"].frame
    frames = [
        Frame(index / 10, np.roll(frame.rgb, 8 * index, axis=1), np.roll(frame.depth_m, 8 * index, axis=1))
        for index in range(10)
    ]
    scene = track_objects(frames, Camera(), None)
    assert "camera moves" in scene.ambiguity
    assert not any(track.moved for track in scene.tracks)


def test_a_color_camera_that_moves_too_much_is_rejected():
    images = (
        np.random.default_rng(0)
        .integers(256, size=(6, 12, 16, 3), dtype=np.uint8)
        .repeat(20, 1)
        .repeat(20, 2)
    )
    with pytest.raises(BadInputError, match="moves too much"):
        track_objects([Frame(index / 10, rgb, None) for index, rgb in enumerate(images)], CAMERA, None)


@pytest.mark.parametrize(
    ("frames", "message"), [([], "no frames"), ([Frame(0, np.zeros((240, 320, 3), np.uint8), None)], "blank")]
)
def test_an_empty_or_blank_recording_is_refused(frames, message):
    with pytest.raises(BadInputError, match=message):
        track_objects(frames, CAMERA, None)


def test_depth_that_ends_before_color_is_rejected(stills):
    frame = stills["osd/learn3"].frame
    with pytest.raises(BadInputError, match=r"at 0\.1 s differs"):
        track_objects([frame, Frame(0.1, frame.rgb, None)], Camera(), None)
