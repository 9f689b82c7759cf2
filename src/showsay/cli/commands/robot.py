"""The calibrate and release commands, and the confirmation prompt of every command that moves."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import showsay
from showsay.cli.options import CameraFile, Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output, print_error
from showsay.errors import BadInputError, ShowsayError

app = Typer()
RobotName = Annotated[
    str | None, Option("--robot", help="Move this robot: sim, or a file from `showsay calibrate`.")
]
Film = Annotated[
    Path | None,
    Option("--film", metavar="MP4", help="With --robot sim, write the latest move here as video."),
]
Yes = Annotated[bool, Option("--yes", help="Confirm now, instead of being asked.")]
VideoName = Annotated[
    str,
    Option(
        "--video",
        help="kinect, webcam, ws://HOST:PORT for ROS topics, replay:LESSON or python:MODULE:CLASS.",
        rich_help_panel="Devices",
    ),
]


def confirm_move(description: str) -> bool:
    """Show the `description` of a move, and return whether the user types y or yes."""
    print_error(
        f"The robot is about to move: {description}. Type y and Enter to go ahead,"
        " or Ctrl-C at any time to stop",
        "confirm",
    )
    return sys.stdin.readline().strip().lower() in {"y", "yes"}


@app.command()
def calibrate(
    robot: Annotated[Path, Argument(help="The robot file, which is made or updated.")],
    bridge: Annotated[str | None, Option(help="rosbridge's address, such as ws://baxter:9090.")] = None,
    arm: Annotated[str | None, Option(help="left or right.")] = None,
    points: Annotated[int, Option(min=4, max=20, help="How many places to touch.")] = 5,
    video: VideoName = "kinect",
    camera: CameraFile = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Find where Baxter's camera is, from a few points that you guide its hand to. It moves nothing."""
    from showsay.edge import camera_calibration
    from showsay.edge.devices.factory import create_devices
    from showsay.edge.robots.baxter import connect_baxter
    from showsay.edge.robots.calibration import Robot, read_robot, write_robot
    from showsay.edge.session.capture import Capture
    from showsay.edge.session.frame_uplink import FrameUplink

    def wait_for_enter(request: str) -> None:
        print(f"{request} Then press Enter.", file=sys.stderr, flush=True)
        if not sys.stdin.readline():
            raise ShowsayError("Calibration was not finished, so nothing was changed.")

    output = Output(json)
    if not (bridge or robot.exists()):
        raise BadInputError(f"{robot} does not exist yet, so give --bridge.")
    if not robot.parent.is_dir():
        raise BadInputError(f"The directory {robot.parent} does not exist. Create it, or give another path.")
    robot_config = read_robot(robot) if robot.exists() else Robot(bridge or "")
    robot_config = replace(robot_config, bridge=bridge or robot_config.bridge, arm=arm or robot_config.arm)
    devices = replace(create_devices(video, camera, None, None), microphone=None)
    with showsay.connect(server, home=home, learner=learner) as client, ExitStack() as resources:
        baxter = resources.enter_context(connect_baxter(robot_config))
        link = resources.enter_context(FrameUplink(client, resources.enter_context(Capture(devices))))
        calibrated, error_m = camera_calibration.calibrate(
            robot_config, baxter, link.live, points, wait_for_enter
        )
    write_robot(robot, calibrated)
    output.print_result(
        {"file": robot, "error_m": error_m},
        f"Wrote {robot}. The points agree within {error_m * 1000:.0f} mm."
        " Check its gripper and workspace before a move.",
    )


@app.command()
def release(
    robot: Annotated[Path, Argument(help="The robot file.")],
    yes: Yes = False,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Open the gripper where it is. Take hold of the object first."""
    from showsay.edge import moving

    output, outcome = (
        Output(json),
        moving.release(robot, confirm=lambda description: yes or confirm_move(description)),
    )
    output.print_result(outcome, outcome.words)
    if outcome.reason:
        raise Exit(1)
