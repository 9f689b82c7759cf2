"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from showsay.errors import BadInputError
from showsay.rpc import WORKERS

_LEARNER_PANEL, _TYPEWRITER_PANEL = "Learner", "Typewriter"
_MAX_REPLICAS = 64

Home = Annotated[
    Path | None,
    Option(
        "--home",
        metavar="DIR",
        help="Where learners are kept; also SHOWSAY_HOME.",
        rich_help_panel=_LEARNER_PANEL,
    ),
]
LearnerName = Annotated[
    str | None,
    Option("--learner", metavar="NAME", help="Which learner in the store.", rich_help_panel=_LEARNER_PANEL),
]
ServerAddress = Annotated[
    str | None,
    Option(
        "--server",
        metavar="ADDRESS",
        help="Call the server at this address, or in this pairing file; also SHOWSAY_SERVER.",
        rich_help_panel=_LEARNER_PANEL,
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Encoding = Annotated[str | None, Option("--encoding", help="The tables' text encoding, if it is not UTF-8.")]
Depth = Annotated[
    Path | None, Option("--depth", help="Depth: an image, a video, a directory of frames or BAG#TOPIC.")
]
CameraFile = Annotated[Path | None, Option("--camera", help="Intrinsics as JSON. A Kinect v1 if absent.")]
Up = Annotated[str | None, Option("--up", help="The upward axis of tracks: z, y or -y.")]
Voice = Annotated[str, Option("--voice", help="Whose voice the robot speaks in: teacher or robot.")]
SpeechDirectory = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Write what the robot says here.")
]
Audio = Annotated[list[Path], Argument(help="Audio files, or a lesson.")]
Engine = Annotated[
    str | None,
    Option("--engine", help="grounded, or through the typewriter: phrase, hiero, lstm or attention."),
]
Backend = Annotated[
    str | None, Option("--backend", help="units, whisper or vosk.", rich_help_panel=_TYPEWRITER_PANEL)
]
SpokenLanguage = Annotated[
    str | None, Option("--language", help="A code such as ja.", rich_help_panel=_TYPEWRITER_PANEL)
]
TypewriterModel = Annotated[
    str | None,
    Option(
        "--model",
        help="Whisper's hub name or directory, or Vosk's directory.",
        rich_help_panel=_TYPEWRITER_PANEL,
    ),
]


def parse_replica_count(argument: str) -> tuple[str, int]:
    """Return the worker and the count of a SERVICE=N `argument`, or raise `BadInputError`."""
    worker, _, count = argument.partition("=")
    if worker not in WORKERS or not count.isdecimal() or not 0 < int(count) <= _MAX_REPLICAS:
        raise BadInputError(
            f"{argument!r} is not SERVICE=N, with SERVICE one of {', '.join(WORKERS)} and N from 1 to"
            f" {_MAX_REPLICAS}."
        )
    return worker, int(count)
