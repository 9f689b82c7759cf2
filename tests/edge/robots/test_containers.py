"""Moves into containers, with physics."""

from dataclasses import replace

import numpy as np
import pytest

from showsay.edge.moving import carry_out
from showsay.scene import Opening
from testing.robot_plans import build_straight_plan, simulate_plan

BALL = "ball", 0, 0, 0.05, 0.05


def build_plan(displacement_m, opening, *, container_x_m=0.25, height_m=0.06, trajector=BALL):
    """Plan a straight path, in a scene with a container whose wall is 5 mm thick."""
    container = "bowl", container_x_m, 0, opening.diameter_m + 0.01, height_m
    plan = build_straight_plan(displacement_m, container, trajector=trajector)
    tracks = plan.scene.tracks[0], replace(plan.scene.tracks[1], opening=opening)
    return replace(plan, scene=replace(plan.scene, tracks=tracks))


def test_an_object_is_released_on_the_inner_floor():
    outcome, displacements_m = simulate_plan(build_plan([0.25, 0, 0.006], Opening(0.15, 0.054)))
    assert outcome.result == "done"
    assert displacements_m == pytest.approx(np.array([[0.25, 0, 0.006], [0, 0, 0]]), abs=0.004)


def test_an_object_is_taken_out_over_the_rim():
    plan = build_plan([0.25, 0, -0.006], Opening(0.15, 0.054), container_x_m=0, trajector=(*BALL, 0.006))
    outcome, displacements_m = simulate_plan(plan)
    assert outcome.result == "done"
    assert displacements_m == pytest.approx(np.array([[0.25, 0, -0.006], [0, 0, 0]]), abs=0.004)


def test_an_object_is_not_dropped_from_the_rim():
    outcome, _ = simulate_plan(build_plan([0.25, 0, 0.06], Opening(0.15, 0.054)))
    assert outcome.result == "holding"


@pytest.mark.parametrize(
    ("opening", "height_m", "reason"),
    [
        (Opening(0.04, 0.054), 0.06, "The ball is 50 mm across, and the opening of the bowl is 40 mm."),
        (Opening(0.07, 0.054), 0.06, "The gripper does not fit into the bowl"),
        (Opening(0.15, 0.194), 0.2, "150 mm across and 194 mm deep"),
    ],
)
def test_a_container_that_is_too_narrow_or_too_deep_is_refused(opening, height_m, reason):
    outcome = carry_out(build_plan([0.25, 0, 0.006], opening, height_m=height_m), "sim", confirm=pytest.fail)
    assert outcome.result == "refused"
    assert reason in outcome.reason


def test_an_object_is_put_onto_a_flat_object():
    outcome, displacements_m = simulate_plan(
        build_straight_plan([0.25, 0, 0.015], ("plate", 0.25, 0, 0.18, 0.015))
    )
    assert outcome.result == "done"
    assert displacements_m == pytest.approx(np.array([[0.25, 0, 0.015], [0, 0, 0]]), abs=0.004)
