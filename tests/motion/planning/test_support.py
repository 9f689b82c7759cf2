from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from showsay.errors import BadInputError
from showsay.scene import Footprint, Opening, Scene, Track
from showsay.simulation.lessons import sample_scenarios
from showsay_motion.planning.path_planner import plan_path
from tests.motion.builders import build_noisy_scene, train_on_labels

HEIGHTS_M = 0.06, 0.12, 0.08  # of tracks 1, 2 and 3
STACK = [(0, 0, 0.12), (0, 0, 0), (0.45, 0, 0)]  # x, y and the base's z: track 1 stands on track 2


@cache
def train_templates():
    rng = np.random.default_rng(0)
    model = train_on_labels(
        [
            (build_noisy_scene(scenario, rng), scenario.meaning["motion"])
            for scenario in sample_scenarios(30, 0)
        ]
    )
    return {name: motion.template for name, motion in model.motions.items()}


def build_scene(bases_m, with_sizes=True, table_m=0.0):
    tracks = [
        Track(
            track_id,
            np.zeros(1),
            np.array([[x_m, y_m, table_m + z_m + height_m / 2]]),
            *((0.08, height_m) if with_sizes else ()),
        )
        for track_id, ((x_m, y_m, z_m), height_m) in enumerate(zip(bases_m, HEIGHTS_M, strict=True), 1)
    ]
    return Scene(tuple(tracks), "tracks")


@pytest.mark.parametrize(("with_sizes", "table_m"), [(False, 0), (True, 0), (True, 0.74)])
@pytest.mark.parametrize(
    ("motion", "landmark_id", "base_m"), [("onto", 3, 0.08), ("closer", 3, 0), ("away", 3, 0), ("away", 2, 0)]
)
def test_a_stacked_object_ends_on_a_support(with_sizes, table_m, motion, landmark_id, base_m):
    plan = plan_path(train_templates()[motion], build_scene(STACK, with_sizes, table_m), 1, landmark_id)
    bases_m = plan.path_m[:, 2] - table_m - HEIGHTS_M[0] / 2
    assert (plan.blocked_by, bases_m[-1]) == (None, pytest.approx(base_m, abs=0.002))
    distances_m = np.hypot(*plan.path_m.T[:2])
    assert bases_m[distances_m < 0.06].min() > 0.115
    assert distances_m[-1] > 0.079


@pytest.mark.parametrize("with_sizes", [True, False])
def test_an_object_is_put_on_top_of_a_stack(with_sizes):
    plan = plan_path(train_templates()["onto"], build_scene(STACK, with_sizes), 3, 1)
    assert (plan.blocked_by, plan.path_m[-1].tolist()) == (None, pytest.approx([0, 0, 0.22], abs=0.002))


@pytest.mark.parametrize("with_sizes", [True, False])
@pytest.mark.parametrize(("trajector_id", "landmark_id"), [(3, 2), (2, 3), (2, 1)])
def test_a_stacked_object_blocks_the_use_of_its_support(with_sizes, trajector_id, landmark_id):
    scene = build_scene(STACK, with_sizes)
    assert plan_path(train_templates()["onto"], scene, trajector_id, landmark_id).blocked_by == 1


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({"has_flat_top": False}, "not flat"),
        ({"width_m": 0.025}, "too small"),
        ({"footprint": Footprint(0.14, 0.012, 0)}, "too small"),
        ({"width_m": 0.15, "opening": Opening(0.14, 0.06)}, "fall in"),
        ({"has_flat_top": True}, None),
        ({"width_m": None, "height_m": None}, None),
    ],
)
def test_a_landmark_that_would_not_hold_the_trajector_is_reported(shape, cause):
    *others, landmark = build_scene(STACK).tracks
    scene = Scene((*others, replace(landmark, **shape)), "tracks")
    problem = plan_path(train_templates()["onto"], scene, 1, 3).support_problem
    assert cause in problem if cause else not problem
    assert not plan_path(train_templates()["over"], scene, 1, 3).support_problem


def test_a_path_of_unbounded_length_is_rejected():
    with pytest.raises(BadInputError, match="over the limit of 50 m"):
        plan_path(train_templates()["onto"], build_scene([(999_999, 0, 0), *STACK[1:]]), 1, 3)
