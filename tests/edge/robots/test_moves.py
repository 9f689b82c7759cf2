"""Moves with physics, and the robot file."""

import json
from dataclasses import replace

import av
import numpy as np
import pytest

from showsay.edge.moving import carry_out
from showsay.edge.robots.calibration import fit_pose, read_robot
from showsay.edge.robots.kinematics import shift, transform_points, turn
from showsay.edge.robots.mujoco_arm import SimulatedArm, build_rigid_bodies
from showsay.errors import BadInputError
from testing.robot_plans import CUP, build_straight_plan, simulate_plan, write_robot_file

PLANE_POINTS_M = np.array([[0.2, 0.15, 1], [-0.2, 0.15, 1], [0.2, -0.15, 1], [-0.2, -0.15, 1]])


def test_path_through_an_obstacle_is_lifted_over_it():
    outcome, displacements_m = simulate_plan(build_straight_plan([0.3, 0, 0], ("vase", 0.15, 0, 0.06, 0.2)))
    assert outcome.result == "done"
    assert displacements_m == pytest.approx(np.array([[0.3, 0, 0], [0, 0, 0]]), abs=0.005)


@pytest.mark.parametrize(("offset_m", "result", "rise_m"), [(0, "done", 0.08), (0.055, "holding", 0.095)])
def test_object_is_released_only_on_a_support(offset_m, result, rise_m):
    outcome, displacements_m = simulate_plan(
        build_straight_plan([0.2, offset_m, 0.095], ("box", 0.2, 0, 0.1, 0.08))
    )
    assert outcome.result == result
    assert displacements_m[0] == pytest.approx([0.2, offset_m, rise_m], abs=0.005)


def test_unsafe_plans_are_refused():
    ring = [
        (f"can {angle}", 0.07 * np.cos(angle), 0.07 * np.sin(angle), 0.07, 0.1)
        for angle in np.arange(6) * np.pi / 3
    ]
    refusals = {
        "ends in the box": build_straight_plan([0.2, 0, 0], ("box", 0.22, 0, 0.1, 0.08)),
        "lid stands on the cup": build_straight_plan([0.2, 0, 0], ("lid", 0, 0, 0.05, 0.02, 0.06)),
        "no clearance": build_straight_plan([0, 0, 0.2], *ring),
        "workspace": build_straight_plan([0.3, 0, 0], ("pole", 0.15, 0, 0.05, 0.75)),
    }
    for reason, plan in refusals.items():
        assert reason in carry_out(plan, "sim", confirm=pytest.fail).reason


@pytest.mark.parametrize(
    ("seed", "expected"), [(0, "done"), (1, "done"), (2, "refused"), (3, "done"), (4, "done"), (5, "done")]
)
def test_move_in_clutter_succeeds_or_is_refused_without_displacing_obstacles(seed, expected):
    rng = np.random.default_rng(seed)
    positions = rng.permutation([(x, y) for x in (-0.11, 0, 0.11) for y in (-0.11, 0, 0.11) if x or y])[:4]
    obstacles = [
        ("obstacle", *position, rng.uniform(0.04, 0.1), rng.uniform(0.03, 0.2)) for position in positions
    ]
    displacement_m = np.append(positions[0] * 1.9, 0)
    outcome, displacements_m = simulate_plan(build_straight_plan(displacement_m, *obstacles))
    assert outcome.result == expected
    assert displacements_m[0] == pytest.approx(
        displacement_m if expected == "done" else np.zeros(3), abs=0.005
    )
    assert np.abs(displacements_m[1:]).max() < 0.003


def test_tracks_without_sizes_are_simulated_and_rendered(tmp_path):
    plan = build_straight_plan([0.1, 0, 0])
    tracks = tuple(replace(track, width_m=None, height_m=None) for track in plan.scene.tracks)
    plan = replace(plan, frame="tracks", scene=replace(plan.scene, tracks=tracks, frame="tracks"))
    assert carry_out(plan, "sim", confirm=bool, film=tmp_path / "move.mp4").result == "done"
    with av.open(tmp_path / "move.mp4") as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
    assert (np.abs(frames[len(frames) // 2] - frames[0]) > 40).mean() > 0.01


@pytest.mark.parametrize(("rise_m", "result"), [(-0.04, "done"), (0.08, "holding")])
def test_a_stacked_object_without_a_size_is_released_only_on_a_support(rise_m, result):
    plan = build_straight_plan(
        [0.25, 0, rise_m], ("tin", 0, 0, 0.06, 0.12), ("box", 0.25, 0, 0.06, 0.08), trajector=(*CUP, 0.12)
    )
    tracks = tuple(replace(track, width_m=None, height_m=None) for track in plan.scene.tracks)
    plan = replace(plan, scene=replace(plan.scene, tracks=tracks))
    assert carry_out(plan, "sim", confirm=bool).result == result


def test_a_move_fails_if_the_object_falls_from_its_goal():
    plan = build_straight_plan([0.2, 0, 0.08], ("box", 0.2, 0, 0.1, 0.08))
    bodies = build_rigid_bodies(plan.scene)
    del bodies[2]
    arm = SimulatedArm(bodies, np.zeros(3), np.linalg.inv(plan.scene.table_to_frame))
    outcome = carry_out(plan, arm, confirm=bool)
    assert (outcome.result, outcome.reason) == ("failed", "It is 8 cm from the end of the path.")


@pytest.mark.parametrize("seed", range(10))
def test_a_pose_is_recovered_from_four_noisy_points_of_one_plane(seed):
    rng = np.random.default_rng(seed)
    pose = shift(*rng.normal(0, 1, 3)) @ turn(0, rng.uniform(-3, 3)) @ turn(2, rng.uniform(-3, 3))
    solution = fit_pose(PLANE_POINTS_M, transform_points(pose, PLANE_POINTS_M) + rng.normal(0, 0.002, (4, 3)))
    assert transform_points(solution, np.array([0, 0, 0.8])) == pytest.approx(
        transform_points(pose, np.array([0, 0, 0.8])), abs=0.01
    )


def test_nearly_collinear_calibration_points_are_rejected():
    with pytest.raises(BadInputError, match="collinear"):
        fit_pose(PLANE_POINTS_M * [1, 0.1, 1], PLANE_POINTS_M)


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"speed_m_s": 25}, "speed_m_s"),
        ({"speed_m_s": float("nan")}, "speed_m_s"),
        ({"speed_m_s": "slow"}, "not a robot file"),
        ({"sped_m_s": 0.1}, "sped_m_s"),
        ({"gripper_open_m": 74}, "metres"),
        ({"workspace_m": [[250, -900, -500], [1100, 900, 600]]}, "metres"),
        ({"camera_to_base": np.diag([1, 1, -1, 1]).tolist()}, "rigid"),
    ],
)
def test_an_invalid_robot_file_is_rejected(tmp_path, change, expected_message):
    path = write_robot_file(tmp_path, "ws://baxter:9090")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(BadInputError, match=expected_message):
        read_robot(path)
