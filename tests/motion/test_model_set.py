import numpy as np
import pytest

from showsay.domain.meaning import Event
from showsay.scene import Scene, Track
from showsay.simulation.lessons import sample_scenarios
from showsay_motion.model_set import MotionModelSet, discover_motions_by_frame
from showsay_motion.planning.path_planner import plan_path
from showsay_motion.training.baum_welch import Demonstration


def build_demonstration(scenario, frame):
    times_s = np.arange(0, scenario.duration_s, 0.1)
    tracks = []
    for track_id, name in enumerate(scenario.starts_m, 1):
        points_m = np.array([scenario.get_positions_m(time_s)[name] for time_s in times_s])
        if frame == "image":
            camera_m = scenario.to_camera(points_m)
            points_m = camera_m / camera_m[:, 2:] * [1, -1 / 0.7, 0]
        tracks.append(Track(track_id, times_s, points_m))
    event = Event(scenario.meaning["motion"], 1, 2 if "landmark" in scenario.meaning else None, 1)
    return Demonstration(Scene(tuple(tracks), frame), [event])


@pytest.fixture(scope="module")
def scenarios():
    return sample_scenarios(120, 2)


@pytest.fixture(scope="module")
def models_by_frame(scenarios):
    return {
        frame: MotionModelSet().add_demonstrations(
            [build_demonstration(scenario, frame) for scenario in scenarios[:60]], 0
        )
        for frame in ("image", "camera")
    }


@pytest.mark.parametrize("training_frame", ["image", "camera"])
def test_image_plane_recognition_works_after_training_in_either_frame(
    scenarios, models_by_frame, training_frame
):
    model = models_by_frame[training_frame]
    test_set = [build_demonstration(scenario, "image") for scenario in scenarios[60:]]
    events_by_scene = MotionModelSet.from_bytes(model.to_bytes()).recognize_scenes(
        [demonstration.scene for demonstration in test_set]
    )
    is_correct = [
        events[0].motion == demonstration.events[0].motion
        for events, demonstration in zip(events_by_scene, test_set, strict=True)
    ]
    assert np.mean(is_correct) > 0.8


def test_image_plane_motion_is_not_used_in_3d(scenarios, models_by_frame):
    model = models_by_frame["image"]
    over_episodes = [scenario for scenario in scenarios[60:] if scenario.meaning["motion"] == "over"]
    spatial_scene = build_demonstration(over_episodes[0], "camera").scene
    assert model.find_plannable_motion("over", spatial_scene, has_landmark=True) is None
    assert not any(event.motion for event in model.recognize_scenes([spatial_scene])[0])


def test_image_plane_motion_is_planned_in_image_plane(scenarios, models_by_frame):
    model = models_by_frame["image"]
    over_episodes = [scenario for scenario in scenarios[60:] if scenario.meaning["motion"] == "over"]
    assert over_episodes
    for scene in (build_demonstration(scenario, "image").scene for scenario in over_episodes):
        path_m = plan_path(
            model.find_plannable_motion("over", scene, has_landmark=True).template, scene, 1, 2
        ).path_m
        start_m, landmark_m = (track.positions_m[0] for track in scene.tracks[:2])
        assert (path_m[-1] - landmark_m) @ (start_m - landmark_m) < 0


def test_mixed_scenes_are_clustered_by_frame_and_keep_their_order(scenarios):
    scenes = [
        build_demonstration(scenario, ["camera", "image"][index % 2]).scene
        for index, scenario in enumerate(scenarios[:20])
    ]
    names = [
        {event.motion for event in events} - {None} for events in discover_motions_by_frame(scenes, "m", 0)
    ]
    assert all(names)
    assert not set().union(*names[::2]) & set().union(*names[1::2])
