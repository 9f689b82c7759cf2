from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from showsay.domain.meaning import Event
from showsay.scene import Scene
from showsay.simulation.lessons import sample_scenarios
from showsay.simulation.object_sets import MOTIONS, SOLO_MOTIONS
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.scenario import sample_scenario
from showsay_motion.models.path_template import CoordinateSystem
from showsay_motion.planning.path_planner import plan_path
from showsay_motion.recognition import recognize_motions
from showsay_motion.training.baum_welch import Demonstration, train_motion_model
from tests.motion.builders import build_noisy_scene, build_sliding_scene, train_on_labels


def build_examples(count, seed, with_sizes=True):
    rng = np.random.default_rng(seed)
    return [
        (build_noisy_scene(scenario, rng, with_sizes), scenario.meaning["motion"], scenario)
        for scenario in sample_scenarios(count, seed)
    ]


@pytest.fixture(scope="module")
def model():
    return train_on_labels([example[:2] for example in build_examples(48, 0)])


@pytest.fixture(scope="module")
def held_out_examples():
    return build_examples(90, 1)


def test_training_infers_which_motions_have_a_landmark(model):
    assert {name: motion.has_landmark for name, motion in model.motions.items()} == {
        name: name not in SOLO_MOTIONS for name in MOTIONS
    }


def test_motion_trajector_and_landmark_are_recognized_among_distractors(model, held_out_examples):
    events_by_scene = recognize_motions([scene for scene, _, _ in held_out_examples], model)
    is_correct = [
        (top_event.motion, top_event.trajector_id, top_event.landmark_id)
        == (motion, 1, None if motion in SOLO_MOTIONS else 2)
        for (top_event, *_), (_, motion, _) in zip(events_by_scene, held_out_examples, strict=True)
    ]
    assert np.mean(is_correct) >= 0.96


def test_event_probabilities_sum_to_one(model, held_out_examples):
    events_by_scene = recognize_motions([scene for scene, _, _ in held_out_examples], model)
    assert np.allclose([sum(event.probability for event in events) for events in events_by_scene], 1)


@given(st.integers(0, 89), st.floats(-3, 3), st.floats(-2, 2))
def test_recognition_is_invariant_to_translation_and_rotation(model, held_out_examples, index, angle, shift):
    scene, rotation = held_out_examples[index][0], Rotation.from_euler("z", angle)
    transformed = Scene(
        tuple(
            replace(track, positions_m=rotation.apply(track.positions_m) + np.array([shift, 1, 0]))
            for track in scene.tracks
        )
    )
    original_event, transformed_event = (
        events[0] for events in recognize_motions([scene, transformed], model)
    )
    assume(original_event.probability >= 0.8)
    assert replace(original_event, probability=0) == replace(transformed_event, probability=0)


@pytest.mark.parametrize("held_out_motion", ["up", "circle", "over"])
def test_untrained_motion_is_not_confidently_misrecognized(held_out_examples, held_out_motion):
    model = train_on_labels(
        [example[:2] for example in build_examples(48, 0) if example[1] != held_out_motion]
    )
    events_by_scene = recognize_motions(
        [scene for scene, motion, _ in held_out_examples if motion == held_out_motion], model
    )
    assert events_by_scene
    assert not [
        event for events in events_by_scene for event in events if event.motion and event.probability >= 0.9
    ]


def test_stationary_scene_has_no_events(model):
    assert recognize_motions([build_sliding_scene((0, 0), (0.005, 0), (0.2, 0))], model) == [[]]


def test_planned_paths_start_at_the_trajector_and_are_valid(model, held_out_examples):
    for scene, motion, scenario in held_out_examples:
        plan = plan_path(model.motions[motion].template, scene, 1, None if motion in SOLO_MOTIONS else 2)
        assert find_plan_violation(scenario, plan.path_m) is None
        assert np.allclose(plan.path_m[0], scene.tracks[0].positions_m[0])


def test_planned_paths_respect_speed_limit_and_start_and_end_at_rest(model, held_out_examples):
    for scene, motion, _ in held_out_examples:
        plan = plan_path(model.motions[motion].template, scene, 1, None if motion in SOLO_MOTIONS else 2)
        speeds = np.linalg.norm(np.diff(plan.path_m, axis=0), axis=1) / np.diff(plan.times_s)
        assert speeds.max() < 0.55
        assert max(speeds[0], speeds[-1]) < 0.02


@pytest.mark.parametrize("table_m", [0, 0.74])
def test_unknown_object_heights_are_inferred_from_table_height(table_m):
    def raise_scene(scene):
        return Scene(
            tuple(
                replace(track, positions_m=track.positions_m + np.array([0, 0, table_m]))
                for track in scene.tracks
            )
        )

    model = train_on_labels(
        [(raise_scene(scene), name) for scene, name, _ in build_examples(48, 0, with_sizes=False)]
    )
    examples = [
        example for example in build_examples(60, 1, with_sizes=False) if example[1] in {"onto", "over"}
    ]
    assert {name for _, name, _ in examples} == {"onto", "over"}
    for scene, name, scenario in examples:
        path_m = plan_path(model.motions[name].template, raise_scene(scene), 1, 2).path_m
        assert find_plan_violation(scenario, path_m - [0, 0, table_m]) is None


def test_fixed_directions_and_positions_are_learned_in_table_axes():
    rng = np.random.default_rng(0)

    def sample_position():
        return rng.uniform(-0.4, 0.4, 2)

    labeled_scenes = []
    for _ in range(8):
        start, other, noise = sample_position(), sample_position(), rng.normal(0, 0.01, 2)
        labeled_scenes += [
            (build_sliding_scene(start, start + noise + [-0.2, 0], other), "left"),
            (build_sliding_scene(start, start + noise + [0.2, 0], other), "right"),
            (build_sliding_scene(start, noise + np.array([0, 0.5]), other), "to the back"),
            (build_sliding_scene(start, other + noise + [-0.15, 0], other), "left of"),
        ]
    model = train_on_labels(labeled_scenes)
    assert {name: motion.template.coordinates for name, motion in model.motions.items()} == {
        "left": CoordinateSystem.START_TABLE,
        "right": CoordinateSystem.START_TABLE,
        "to the back": CoordinateSystem.TABLE,
        "left of": CoordinateSystem.LANDMARK_TABLE,
    }
    scene = build_sliding_scene((0.3, 0.1), (0.1, 0.1), (-0.1, -0.3))
    assert recognize_motions([scene], model)[0][0].motion == "left"
    for name, end in {"right": (0.5, 0.1), "to the back": (0, 0.5), "left of": (-0.25, -0.3)}.items():
        plan = plan_path(model.motions[name].template, scene, 1, 2 if name == "left of" else None)
        assert np.allclose(plan.path_m[-1, :2], end, atol=0.02)


def plan_approach(model, obstacle_position):
    tracks = build_sliding_scene((0.5, 0), (0.5, 0), (0, 0), obstacle_position).tracks
    scene = Scene(tuple(replace(track, width_m=0.12, height_m=0.06) for track in tracks))
    return plan_path(model.motions["closer"].template, scene, 1, 2)


def test_path_is_lifted_over_obstacle(model):
    plan = plan_approach(model, (0.32, 0))
    assert plan.blocked_by is None
    assert plan.path_m[np.hypot(plan.path_m[:, 0] - 0.32, plan.path_m[:, 1]) < 0.1, 2].min() > 0.09


def test_object_at_goal_blocks_plan(model):
    assert plan_approach(model, (0.13, 0)).blocked_by == 3


def test_one_episode_is_enough_for_planning():
    model = train_on_labels([(build_sliding_scene((0.3, 0), (0.1, 0), (0, 0)), "closer")])
    path_m = plan_path(
        model.motions["closer"].template, build_sliding_scene((0, 0.4), (0, 0.4), (0, 0)), 1, 2
    ).path_m
    assert np.allclose(path_m[-1], [0, 0.1, 0.03], atol=0.02)


def test_one_fragment_does_not_give_a_motion_a_landmark():
    rng = np.random.default_rng(0)
    meaning = {"trajector": "cup", "motion": "circle"}
    whole, *scenes = (build_noisy_scene(sample_scenario(rng, meaning), rng) for _ in range(7))
    half = slice(len(whole.tracks[0].times_s) // 2)
    tracks = (
        replace(track, times_s=track.times_s[half], positions_m=track.positions_m[half])
        for track in whole.tracks
    )
    demonstrations = [Demonstration(Scene(tuple(tracks)), [Event("circle", 1, 2, 1)])]
    demonstrations += [
        Demonstration(scene, [replace(event, motion="circle") for event in events])
        for scene, events in zip(scenes, recognize_motions(scenes, None), strict=True)
    ]
    assert not train_motion_model(demonstrations).motions["circle"].has_landmark
