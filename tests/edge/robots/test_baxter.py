"""The real client against the fake rosbridge server, over a WebSocket.

Stop latency is counted in joint commands (20 are 200 ms); benchmarks/edge.py measures it in time.
"""

import json
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from showsay.domain.meaning import Status
from showsay.edge.moving import carry_out, real_arm
from showsay.edge.robots.kinematics import baxter_chain, shift, transform_points
from showsay.errors import UnreachableError
from testing.fake_rosbridge import LOWER_LIMITS, TOOL_M, UPPER_LIMITS, compute_endpoint, serve_fake_baxter
from testing.polling import wait_until
from testing.robot_plans import TABLE_TO_BASE, build_straight_plan, write_robot_file
from tests.conftest import run_cli

SLIDE, LIFT = build_straight_plan([0.12, 0, 0]), build_straight_plan([0, 0, 0.08])


@pytest.fixture
def baxter(tmp_path):
    with serve_fake_baxter() as robot:
        robot.file = write_robot_file(tmp_path, robot.url)
        yield robot
        assert not robot.violations


def execute_plan(plan, baxter, **options):
    return carry_out(plan, baxter.file, **{"confirm": lambda _: True} | options)


def to_table_frame(point_m):
    return transform_points(np.linalg.inv(TABLE_TO_BASE), point_m)


def trigger_during_transport(baxter, event):
    """Call `event` just after the grasp. Return a list that then holds the number of commands so far."""
    command_counts = []

    def trigger_once():
        if not command_counts and baxter.gripping and to_table_frame(baxter.tips_m)[0] > 0.02:
            command_counts.append(len(baxter.commands))
            event()

    baxter.on_command = trigger_once
    return command_counts


def assert_stopped_holding(baxter, command_counts):
    wait_until(lambda: baxter.target is None and not baxter.clients)
    assert len(baxter.commands) - command_counts[0] < 20
    assert to_table_frame(baxter.tips_m)[0] < 0.1
    assert baxter.gripping
    assert [opening > 0 for opening, _ in baxter.gripper_commands] == [True, False]


@pytest.mark.parametrize("side", ["left", "right"])
def test_forward_kinematics_agree_with_the_urdf(side):
    chain, rng = baxter_chain(side, TOOL_M), np.random.default_rng(0)
    for joints in rng.uniform(LOWER_LIMITS, UPPER_LIMITS, (20, 7)):
        position_m, orientation = compute_endpoint(side, joints)
        assert chain.compute_tool_pose(joints)[:3] == pytest.approx(
            np.column_stack([orientation, position_m]), abs=1e-5
        )


@pytest.mark.parametrize("side", ["left", "right"])
def test_inverse_kinematics_solves_only_reachable_poses(side):
    chain, rng = baxter_chain(side, TOOL_M), np.random.default_rng(0)
    for joints in chain.rest + rng.uniform(-0.5, 0.5, (10, 7)):
        solution = chain.solve_inverse_kinematics(chain.compute_tool_pose(joints), chain.rest, steps=80)
        assert compute_endpoint(side, solution)[0] == pytest.approx(
            compute_endpoint(side, joints)[0], abs=1e-3
        )
    assert chain.solve_inverse_kinematics(shift(2, 0, 0), chain.rest, steps=80) is None


def test_pick_and_place_succeeds_and_the_arm_returns_to_its_initial_pose(baxter):
    initial_tips_m = baxter.tips_m
    assert execute_plan(SLIDE, baxter).result == "done"
    (opened, _), (closed, grasp_m), (released, release_m) = baxter.gripper_commands
    assert min(opened, released) > baxter.object_opening > closed
    assert to_table_frame(grasp_m) == pytest.approx([0, 0, 0.015], abs=0.008)
    assert to_table_frame(release_m) == pytest.approx([0.12, 0, 0.015], abs=0.008)
    assert baxter.tips_m == pytest.approx(initial_tips_m, abs=0.01)
    tips_m = np.array([compute_endpoint("left", joints)[0] for _, joints in baxter.commands])
    assert np.linalg.norm(np.diff(tips_m, axis=0), axis=1).max() * 100 <= 0.5
    assert baxter.timeout_s < 0.2


def test_lift_keeps_the_grasp_and_refuses_commands_until_release(baxter):
    assert execute_plan(LIFT, baxter).result == "holding"
    assert baxter.gripping
    assert to_table_frame(baxter.tips_m)[2] == pytest.approx(0.095, abs=0.01)
    assert "still holds" in execute_plan(SLIDE, baxter).reason
    assert json.loads(run_cli("release", baxter.file, "--json", input="n\n").stdout)["result"] == "declined"
    assert baxter.gripping
    assert run_cli("release", baxter.file, input="y\n").returncode == 0
    assert not baxter.gripping


def test_stop_event_aborts_the_move(baxter):
    stop = threading.Event()
    command_counts = trigger_during_transport(baxter, stop.set)
    assert execute_plan(SLIDE, baxter, stop=stop).result == "stopped"
    assert_stopped_holding(baxter, command_counts)


def test_sigint_aborts_the_move(baxter):
    script = "import pickle, sys; from showsay.edge.moving import carry_out\n"
    script += "carry_out(pickle.load(sys.stdin.buffer), sys.argv[1], confirm=bool)"
    with subprocess.Popen([sys.executable, "-c", script, baxter.file], stdin=-1, stderr=-1) as process:
        command_counts = trigger_during_transport(baxter, lambda: process.send_signal(signal.SIGINT))
        assert b"KeyboardInterrupt" in process.communicate(pickle.dumps(SLIDE), 60)[1]
    assert_stopped_holding(baxter, command_counts)


def test_the_emergency_stop_ends_the_move_and_its_release_does_not_resume_it(baxter):
    command_counts = trigger_during_transport(
        baxter, lambda: vars(baxter).update(stopped=True, enabled=False)
    )
    assert "emergency stop" in execute_plan(SLIDE, baxter).reason
    wait_until(lambda: baxter.target is None)
    baxter.stopped, baxter.enabled = False, True
    assert_stopped_holding(baxter, command_counts)


@pytest.mark.parametrize("loss", ["closed", "silent"])
def test_lost_connection_aborts_the_move_without_reconnecting(baxter, loss):
    command_counts = trigger_during_transport(
        baxter,
        baxter.disconnect_clients if loss == "closed" else lambda: setattr(baxter, "drops_outgoing", True),
    )
    assert "connection" in execute_plan(SLIDE, baxter).reason
    if loss == "closed":
        time.sleep(3.5)  # longer than roslibpy's reconnection delay
    assert_stopped_holding(baxter, command_counts)


def test_missed_grasp_aborts_the_move_without_a_retry(baxter):
    baxter.object_opening, closed_commands = None, []
    baxter.on_command = lambda: baxter.opening or closed_commands.append(1)
    assert execute_plan(SLIDE, baxter).reason == "The grasp missed."
    assert len(closed_commands) < 20
    assert len(baxter.gripper_commands) == 2
    assert to_table_frame(baxter.tips_m) == pytest.approx([0, 0, 0.015], abs=0.008)


def test_dropped_object_aborts_the_move(baxter):
    trigger_during_transport(baxter, lambda: vars(baxter).update(object_opening=None, opening=0.0))
    assert "slipped" in execute_plan(SLIDE, baxter).reason
    assert to_table_frame(baxter.tips_m)[0] < 0.1


def test_commands_do_not_run_ahead_of_an_arm_that_is_blocked(baxter):
    baxter.jammed = True
    assert "not following" in execute_plan(SLIDE, baxter).reason
    assert (
        max(
            np.linalg.norm(compute_endpoint("left", joints)[0] - baxter.tips_m)
            for _, joints in baxter.commands
        )
        < 0.03
    )


def test_no_command_is_sent_without_confirmation_or_after_a_failed_check(baxter):
    shifted_scene = replace(SLIDE.scene, table_to_frame=shift(z_m=0.04) @ SLIDE.scene.table_to_frame)
    refusals = {
        "enough confidence": replace(SLIDE, status=Status.UNSURE),
        "image plane": replace(SLIDE, frame="image"),
        "calibrated camera": replace(SLIDE, scene=replace(SLIDE.scene, frame="tracks")),
        "calibrate again": replace(SLIDE, scene=shifted_scene),
        "workspace": build_straight_plan([0, -0.45, 0]),
        "cannot reach": build_straight_plan([0.7, 0.4, 0]),
        "through the table": build_straight_plan([0.1, 0, -0.05]),
        "gripper takes": build_straight_plan([0.1, 0, 0], trajector=("box", 0, 0, 0.1, 0.1)),
    }
    for reason, plan in refusals.items():
        assert reason in execute_plan(plan, baxter, confirm=pytest.fail).reason
    assert execute_plan(SLIDE, baxter, confirm=lambda _: False).result == "declined"

    def displace_arm(_):
        baxter.joints = baxter.joints + 0.2
        time.sleep(0.3)
        return True

    assert "was moved" in execute_plan(SLIDE, baxter, confirm=displace_arm).reason
    with real_arm(baxter.file):
        assert "Another command" in execute_plan(SLIDE, baxter).reason
    baxter.enabled = False
    assert "not enabled" in execute_plan(SLIDE, baxter).reason
    assert not baxter.commands
    assert not baxter.gripper_commands


def test_connection_timeout_error_names_the_url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(UnreachableError, match=url):
            carry_out(SLIDE, write_robot_file(tmp_path, url), confirm=bool)
