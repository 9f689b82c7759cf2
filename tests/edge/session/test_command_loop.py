"""The live loop against real services, with the demo's learner and its commands."""

import json
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from showsay import connect
from showsay.client.answers import Plan
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_visual_input
from showsay.edge.camera_calibration import calibrate
from showsay.edge.devices import Shot
from showsay.edge.devices.factory import Devices
from showsay.edge.devices.keyboard import Keyboard
from showsay.edge.devices.replay import Replay
from showsay.edge.live import Live
from showsay.edge.moving import carry_out
from showsay.edge.robots.baxter import connect_baxter
from showsay.edge.robots.calibration import Robot
from showsay.edge.robots.kinematics import baxter_chain, transform_points, turn
from showsay.edge.session.capture import Capture
from showsay.edge.session.command_loop import CommandLoop, CommandLoopOptions
from showsay.edge.session.frame_uplink import FrameUplink
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import Row, read_lesson
from showsay.formats.rgbd.frames import iter_frames
from showsay.rpc.server.embedded import EmbeddedServices
from showsay.simulation.kinect_noise import Kinect
from showsay.simulation.render import Renderer
from showsay.simulation.scenario import sample_scenario
from testing.fake_rosbridge import TOOL_M, serve_fake_baxter
from testing.polling import wait_until
from testing.robot_plans import TABLE_TO_BASE
from tests.conftest import CAMERA, copy_store, run_cli

COMMAND_INDEX = 0


class Command(NamedTuple):
    video_row: Row
    still_row: Row
    plan: Plan


@pytest.fixture(scope="module")
def home(demo, tmp_path_factory):
    return copy_store(demo.directory / "learner", tmp_path_factory.mktemp("live") / "home")


@pytest.fixture(scope="module")
def address(home):
    with closing(EmbeddedServices(home)) as services:
        yield services.resolve_address("ptmove")


@pytest.fixture(scope="module")
def trained_learner(address):
    with connect(address) as learner:
        yield learner


@pytest.fixture(scope="module")
def command(demo, trained_learner, tmp_path_factory):
    """One demo command: its video row, a row of its speech with a still image, and its plan."""
    video_row = read_lesson(demo.directory / "commands")[COMMAND_INDEX]
    plan = trained_learner.do(video_row)
    assert plan.status == "understood"
    directory, attachments = tmp_path_factory.mktemp("still"), FileAttachments()
    frame, _ = next(iter_frames(build_row_visual_input(video_row, attachments).recording, attachments))
    Image.fromarray(frame.rgb).save(directory / "rgb.png")
    Image.fromarray(np.rint(frame.depth_m * 1000).astype(np.uint16)).save(directory / "depth.png")
    return Command(
        video_row,
        Row({"audio": str(video_row.path("audio")), "image": "rgb.png", "depth": "depth.png"}, directory),
        plan,
    )


class RecordingReporter(list):
    def __init__(self, **reactions):
        self.reactions = reactions

    def emit_event(self, event, message, fields=None):
        self.append((event, fields or message))
        self.reactions.get(event, list)()

    def report_plan(self, plan, seconds):
        self.emit_event("plan", plan)

    def report_level(self, *_):
        pass

    def get_events(self, event_type):
        return [fields for event, fields in self if event == event_type]


def run_command_loop(learner, rows, reporter, keyboard=None, **options):
    replay = Replay(rows, rest_s=2)
    with Capture(Devices(replay, replay), replay) as capture:
        loop = CommandLoop(learner, capture, keyboard or Keyboard(), reporter, CommandLoopOptions(**options))
        loop.run()
    return loop.uplink


class StillCamera:
    """A camera that repeats one frame at 10 fps."""

    def __init__(self, frame):
        self.frame = frame

    def shots(self):
        while True:
            time.sleep(0.1)
            yield Shot(time.monotonic(), self.frame.rgb, self.frame.depth_m, CAMERA)

    def set_frame(self, frame, uplink):
        self.frame, now_s = frame, time.monotonic()
        wait_until(lambda: uplink.last_frame_time_s > now_s + 0.8)


@contextmanager
def open_uplink(learner, camera):
    with Capture(Devices(camera, None)) as capture, FrameUplink(learner, capture) as uplink:
        yield uplink


@contextmanager
def open_throttled_proxy(address, bytes_per_s):
    """Yield the address of a bandwidth-limited proxy, and a function that closes all its connections."""
    sockets = []

    def relay(source, target, seconds_per_byte):
        with suppress(OSError):
            while chunk := source.recv(16384):
                time.sleep(len(chunk) * seconds_per_byte)
                target.sendall(chunk)

    def accept_connections():
        with suppress(OSError):
            while True:
                client_socket, server_socket = listener.accept()[0], socket.socket(socket.AF_UNIX)
                server_socket.connect(address.removeprefix("unix:"))
                sockets.extend([client_socket, server_socket])
                for route in (
                    (client_socket, server_socket, 1 / bytes_per_s),
                    (server_socket, client_socket, 0),
                ):
                    threading.Thread(target=relay, args=route, daemon=True).start()

    def disconnect():
        while sockets:
            with suppress(OSError), sockets.pop() as connection:
                connection.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept_connections, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", disconnect
        disconnect()


def test_push_to_talk_command_is_planned_in_the_live_scene_and_executed(trained_learner, command):
    _, still_row, expected = command
    run_command_loop(trained_learner, [still_row], reporter := RecordingReporter(), robot="sim")
    (plan,) = reporter.get_events("plan")
    assert plan.meaning == expected.meaning
    assert plan.path[0] == pytest.approx(expected.path[0], abs=0.02)
    assert [event for event, _ in reporter] == ["ready", "plan", "moving", "move"]
    assert reporter.get_events("move")[0]["reason"] is None


def test_hands_free_command_requires_key_confirmation(trained_learner, command):
    keyboard = Keyboard()
    reporter = RecordingReporter(confirm=lambda: keyboard.press("n"))
    run_command_loop(trained_learner, [command.still_row], reporter, keyboard, robot="sim", hands_free=True)
    assert [event for event, _ in reporter] == ["ready", "plan", "confirm", "move"]
    assert reporter.get_events("move")[0]["result"] == "declined"


def test_slow_interrupted_connection_drops_frames_but_no_speech_in_a_dry_run(address, command):
    with (
        open_throttled_proxy(address, 170_000) as (proxy_address, disconnect),
        connect(proxy_address) as learner,
    ):
        reporter = RecordingReporter(ready=lambda: threading.Timer(2.5, disconnect).start())
        started_s = time.monotonic()
        uplink = run_command_loop(learner, [command.still_row], reporter)
    assert uplink.frame_count < 5 * (time.monotonic() - started_s)  # the camera produces 10 a second
    assert [fields["connected"] for fields in reporter.get_events("link")] == [False, True]
    assert [plan.meaning for plan in reporter.get_events("plan")] == [command.plan.meaning]
    assert not reporter.get_events("move")


def test_speech_with_a_movement_is_taught_and_not_executed(address, command):
    with connect(address, learner="newcomer") as empty_learner:
        run_command_loop(empty_learner, [command.video_row], reporter := RecordingReporter(), robot="sim")
        assert [event for event, _ in reporter] == ["ready", "shown", "learned"]
        assert not reporter.get_events("learned")[0]["warnings"]
        assert [episode.id for episode in empty_learner.episodes()] == reporter.get_events("learned")[0][
            "ids"
        ]


def test_second_client_watches_the_camera_and_a_changed_scene_refuses_the_move(trained_learner, command):
    video_row, still_row, expected = command
    attachments, console = FileAttachments(), Live(trained_learner)
    frames = [
        frame
        for frame, _ in iter_frames(build_row_visual_input(video_row, attachments).recording, attachments)
    ]
    with pytest.raises(BadInputError, match="No camera"):
        console.plan(still_row)
    with closing(console.watch()) as views:
        assert not next(views).jpeg
        with open_uplink(trained_learner, camera := StillCamera(frames[0])) as uplink:
            with pytest.raises(BadInputError, match="Another camera"), open_uplink(trained_learner, camera):
                pass
            view = next(view for view in views if view.outlines)
            name, (x, y, z) = (trajector := expected.objects["trajector"]).name, trajector.position
            (border_px,) = [
                np.reshape(item.border_px, (-1, 2)) for item in view.outlines if item.object.name == name
            ]
            assert border_px.mean(axis=0) == pytest.approx((CAMERA.matrix @ [x / z, y / z, 1])[:2], abs=7.5)
            plan = console.plan(still_row)
            camera.set_frame(frames[len(frames) * 2 // 3], uplink)
            assert "changed" in carry_out(plan, "sim", confirm=bool, live=console).reason


def test_calibration_finds_the_camera_from_four_touches(trained_learner):
    rng = np.random.default_rng(1)
    scenario, chain = sample_scenario(rng, {"trajector": "box", "motion": "up"}), baxter_chain("left", TOOL_M)
    positions_m = iter(np.array([[x, y, 0.05] for x in (-0.2, 0.2) for y in (-0.15, 0.1)]))
    touched_positions_m = []

    def render_frame(position_m):
        single_object_scenario = replace(
            scenario, starts_m={"box": position_m}, path_m=0 * scenario.path_m + position_m
        )
        return Kinect(CAMERA, rng).capture_frame(
            Renderer(single_object_scenario, CAMERA, with_teacher=False).render_view(0), 0
        )

    def follow_prompt(prompt):
        if "Point" in prompt:
            touched_positions_m.append(next(positions_m))
            camera.set_frame(render_frame(touched_positions_m[-1]), uplink)
        else:
            pose = TABLE_TO_BASE @ turn(0, np.pi)
            pose[:3, 3] = transform_points(TABLE_TO_BASE, touched_positions_m[-1] * [1, 1, 2])
            baxter.joints = chain.solve_inverse_kinematics(pose, chain.rest, steps=80)
            wait_until(lambda: np.allclose(arm.state().joints, baxter.joints))

    camera = StillCamera(render_frame(np.array([0, 0, 0.05])))
    with (
        serve_fake_baxter() as baxter,
        connect_baxter(Robot(baxter.url)) as arm,
        open_uplink(trained_learner, camera) as uplink,
    ):
        robot, _ = calibrate(Robot(baxter.url), arm, uplink.live, 4, follow_prompt)
    table_origin_m = transform_points(np.array(robot.camera_to_base), scenario.to_camera(np.zeros(3)))
    assert table_origin_m == pytest.approx(TABLE_TO_BASE[:3, 3], abs=0.012)
    assert not baxter.commands


def test_do_moves_only_with_a_robot_and_a_confirmation(address, command):
    still_row = command.still_row
    arguments = (
        "do",
        still_row.path("audio"),
        "--scene",
        still_row.path("image"),
        "--depth",
        still_row.path("depth"),
        "--json",
    )

    def run_do(*options, stdin=""):
        return json.loads(run_cli(*arguments, "--server", address, *options, input=stdin).stdout).get("move")

    assert run_do() is None
    assert run_do("--robot", "sim")["result"] == "declined"
    assert run_do("--robot", "sim", stdin="y\n")["result"] in {"done", "holding"}
