from functools import cache

import numpy as np
import pytest

from showsay.scene import Scene, Track
from showsay.simulation.lessons import sample_scenarios
from showsay.simulation.object_sets import HOUSEHOLD
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.scenario import list_meanings, sample_scenario
from showsay_motion.planning.path_planner import plan_path
from showsay_motion.recognition import recognize_motions
from showsay_motion.training.discovery import discover_motions
from tests.motion.builders import build_noisy_scene, get_dimensions, train_on_labels

PROPS = sample_scenarios(1, 0, object_set=HOUSEHOLD)[0].props


def build_episodes(count, seed, with_sizes=True):
    rng = np.random.default_rng(seed)
    return [
        (build_noisy_scene(scenario, rng, with_sizes), scenario)
        for scenario in sample_scenarios(count, seed, object_set=HOUSEHOLD)
    ]


@cache
def train_model(with_sizes):
    return train_on_labels(
        [(scene, scenario.meaning["motion"]) for scene, scenario in build_episodes(60, 0, with_sizes)]
    )


def build_scene(*objects):
    """Build a scene from (name, x, height of the base) rows. Track ids count from 1."""
    return Scene(
        tuple(
            Track(
                track_id,
                np.zeros(1),
                np.array([[x_m, 0, base_m + PROPS[name].height_m / 2]]),
                **get_dimensions(PROPS[name]),
            )
            for track_id, (name, x_m, base_m) in enumerate(objects, 1)
        )
    )


@pytest.fixture(scope="module")
def model():
    return train_model(True)


@pytest.mark.parametrize("with_sizes", [True, False])
def test_into_onto_and_over_are_distinguished(with_sizes):
    model = train_model(with_sizes)
    assert [name for name, motion in model.motions.items() if motion.template.enters_landmark] == ["into"]
    episodes = [
        episode
        for episode in build_episodes(120, 1, with_sizes)
        if episode[1].meaning["motion"] in {"into", "onto", "over"}
    ]
    recognized = [events[0].motion for events in recognize_motions([scene for scene, _ in episodes], model)]
    assert np.mean(np.array(recognized) == [scenario.meaning["motion"] for _, scenario in episodes]) > 0.96


def test_discovery_separates_into_from_onto_a_flat_landmark():
    rng, clusters = np.random.default_rng(0), {"into": set(), "onto": set()}
    meanings = list_meanings("into", HOUSEHOLD)
    meanings += [meaning for meaning in list_meanings("onto", HOUSEHOLD) if meaning["landmark"] != "box"]
    scenes = [build_noisy_scene(sample_scenario(rng, meaning, HOUSEHOLD), rng) for meaning in meanings]
    for meaning, events in zip(meanings, discover_motions(scenes, "m"), strict=True):
        clusters[meaning["motion"]].add(max(events, key=lambda event: event.probability).motion)
    assert clusters["into"].isdisjoint(clusters["onto"])


@pytest.mark.parametrize("motion", ["into", "onto", "closer"])
def test_plans_are_valid_for_every_pair_of_objects(model, motion):
    rng = np.random.default_rng(0)
    for meaning in list_meanings(motion, HOUSEHOLD):
        scenario = sample_scenario(rng, meaning, HOUSEHOLD)
        plan = plan_path(model.motions[motion].template, build_noisy_scene(scenario, rng), 1, 2)
        assert find_plan_violation(scenario, plan.path_m) is None, meaning
        assert plan.blocked_by is None or motion == "closer"


def test_into_clears_the_rim_and_ends_on_the_inner_floor(model):
    plan = plan_path(model.motions["into"].template, build_scene(("ball", 0.3, 0), ("cup", 0, 0)), 1, 2)
    distances_m, bases_m = np.hypot(*plan.path_m.T[:2]), plan.path_m[:, 2] - 0.024
    over_wall = (distances_m > 0.036 - 0.024) & (distances_m < 0.04 + 0.024)
    assert bases_m[over_wall].min() > 0.09
    assert (distances_m[-1], bases_m[-1]) == pytest.approx((0, 0.006), abs=0.001)


@pytest.mark.parametrize(("trajector", "landmark"), [("apple", "cup"), ("plate", "bowl"), ("ball", "box")])
def test_into_is_blocked_by_a_landmark_that_does_not_admit_the_trajector(model, trajector, landmark):
    scene = build_scene((trajector, 0.3, 0), (landmark, 0, 0))
    assert plan_path(model.motions["into"].template, scene, 1, 2).blocked_by == 2


def test_into_is_blocked_by_an_object_in_the_container(model):
    scene = build_scene(("ball", 0.3, 0), ("bowl", 0, 0), ("apple", 0, 0.006))
    assert plan_path(model.motions["into"].template, scene, 1, 2).blocked_by == 3


def test_path_is_lifted_over_flat_obstacle(model):
    scene = build_scene(("ball", 0.6, 0), ("apple", 0, 0), ("plate", 0.47, 0))
    path_m = plan_path(model.motions["closer"].template, scene, 1, 2).path_m
    assert path_m[np.hypot(path_m[:, 0] - 0.47, path_m[:, 1]) < 0.1, 2].min() - 0.024 > 0.03


def test_path_leaves_container_over_its_rim(model):
    scene = build_scene(("ball", 0.4, 0.006), ("apple", 0, 0), ("bowl", 0.4, 0))
    path_m = plan_path(model.motions["closer"].template, scene, 1, 2).path_m
    distances_m = np.hypot(path_m[:, 0] - 0.4, path_m[:, 1])
    assert path_m[(distances_m > 0.05) & (distances_m < 0.1), 2].min() - 0.024 > 0.06
