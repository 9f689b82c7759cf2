"""The record and run commands."""

import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import showsay
from showsay.cli.commands.robot import Film, RobotName, VideoName
from showsay.cli.formatters import build_answer_record, format_answer, format_path_notes
from showsay.cli.options import CameraFile, Home, Json, LearnerName, ServerAddress, Voice
from showsay.cli.output import Output
from showsay.errors import BadInputError

if TYPE_CHECKING:
    from showsay.client.answers import Plan
    from showsay.edge.devices.factory import Devices
    from showsay.edge.devices.keyboard import Keyboard
    from showsay.edge.session.capture import Capture

app = Typer()
_DEVICES = "Devices"
_METER_CELLS, _METER_RANGE_DB = 30, 60
_Microphone = Annotated[
    str | None,
    Option(
        "--microphone",
        help="A sound card's number or name, or python:MODULE:CLASS.",
        rich_help_panel=_DEVICES,
    ),
]
_Button = Annotated[
    str | None,
    Option("--button", help="python:MODULE:CLASS, in place of the space bar.", rich_help_panel=_DEVICES),
]
_HandsFree = Annotated[bool, Option("--hands-free", help="Find speech by its level, with no button.")]


@app.command()
def record(
    lesson: Annotated[Path, Argument(help="A directory, which is created or appended to.")],
    hands_free: _HandsFree = False,
    episodes: Annotated[int | None, Option(min=1, help="Stop after this many.")] = None,
    speaker: Annotated[str, Option(help="Who is speaking, for the lesson's speaker column.")] = "",
    check: Annotated[bool, Option(help="Track each take, and warn unless exactly one object moved.")] = True,
    video: VideoName = "kinect",
    camera: CameraFile = None,
    microphone: _Microphone = None,
    button: _Button = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Record episodes into a lesson. No learner is changed until it is taught the lesson."""
    from showsay.edge.devices.factory import create_devices
    from showsay.edge.session.lesson_writer import open_lesson_writer
    from showsay.edge.session.recorder import EpisodeRecorder
    from showsay.edge.session.take_checker import ConnectionOptions, TakeChecker

    terminal, devices = _Terminal(Output(json)), create_devices(video, camera, microphone, button)
    with ExitStack() as resources:
        lesson_writer = resources.enter_context(open_lesson_writer(lesson, speaker))
        checker = None
        if check:
            checker = resources.enter_context(TakeChecker(ConnectionOptions(server, home), terminal))
        recording = EpisodeRecorder(
            *_start_capture(devices, terminal, resources), lesson_writer, terminal, hands_free, checker
        )
        instructions = (
            "Speak and show."
            if hands_free
            else "Hold space, or press it before and after, to speak and show."
        )
        terminal.emit_event("ready", f"{instructions} r: retake the last episode, d: delete it, q: quit.")
        recording.run(episodes)
    count = len(recording.saved)
    terminal.emit_event("ended", f"Recorded {count} episodes. Next: showsay teach {lesson}", {"added": count})


@app.command()
def run(
    hands_free: _HandsFree = False,
    robot: RobotName = None,
    film: Film = None,
    learn: Annotated[bool, Option(help="Learn from speech that comes with a movement.")] = True,
    voice: Voice = "teacher",
    video: VideoName = "kinect",
    camera: CameraFile = None,
    microphone: _Microphone = None,
    button: _Button = None,
    loudspeaker: Annotated[
        str | None, Option(help="As for --microphone, or none.", rich_help_panel=_DEVICES)
    ] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Listen, look, answer and learn, live. Nothing moves without --robot."""
    from showsay.client.requests.inputs import build_voice_message
    from showsay.edge.devices.factory import create_devices, create_loudspeaker
    from showsay.edge.moving import SIMULATED, check_robot
    from showsay.edge.session.command_loop import CommandLoop, CommandLoopOptions, warm_up_models

    terminal, devices = _Terminal(Output(json)), create_devices(video, camera, microphone, button)
    build_voice_message(voice)
    check_robot(robot, film)
    if robot not in {None, SIMULATED} and video.startswith("replay:"):
        raise BadInputError(f"A replay is not the robot's table, so it moves only --robot {SIMULATED}.")
    loop_options = CommandLoopOptions(hands_free, robot, film, learn, voice, create_loudspeaker(loudspeaker))
    with showsay.connect(server, home=home, learner=learner) as client, ExitStack() as resources:
        warm_up_models(client)
        CommandLoop(client, *_start_capture(devices, terminal, resources), terminal, loop_options).run()


def _start_capture(devices: Devices, terminal: _Terminal, resources: ExitStack) -> tuple[Capture, Keyboard]:
    from showsay.edge.devices.keyboard import open_keyboard
    from showsay.edge.session.capture import Capture

    resources.callback(terminal.clear_status)
    keyboard = resources.enter_context(open_keyboard())
    return resources.enter_context(Capture(devices, devices.button or keyboard)), keyboard


class _Terminal:
    """Prints events as lines, above a level meter that is redrawn in place."""

    def __init__(self, output: Output) -> None:
        self._output, self._lock, self._meter_line = output, threading.RLock(), ""

    def emit_event(self, event: str, message: str, fields: Mapping[str, object] | None = None) -> None:
        with self._lock:
            self.clear_status()
            self._output.print_result({"event": event, "message": message, **(fields or {})}, message)

    def report_plan(self, plan: Plan, seconds: float) -> None:
        notes = [f'it says "{plan.text}"'] if plan.text else []
        notes += format_path_notes(plan)
        if plan.question:
            notes.append("Is that right? Say so, correct it, or press y or n.")
        message = "\n  ".join([format_answer(plan, "heard"), *notes])
        self.emit_event("plan", message, build_answer_record(plan) | {"seconds": round(seconds, 3)})

    def report_level(self, level_db: float, state: str) -> None:
        filled_cells = round(_METER_CELLS * min(max(1 + level_db / _METER_RANGE_DB, 0), 1))
        line = f"[{'#' * filled_cells:{_METER_CELLS}}] {state}"
        with self._lock:
            if line != self._meter_line and sys.stderr.isatty():
                self._meter_line = line
                print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    def clear_status(self) -> None:
        with self._lock:
            if self._meter_line:
                self._meter_line = ""
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
