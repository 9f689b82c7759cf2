"""The understand, do, reply, describe and see commands."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import showsay
from showsay.cli.batch_inputs import check_single_file, process_batch, read_batch_inputs
from showsay.cli.commands.robot import Film, RobotName, Yes, confirm_move
from showsay.cli.formatters import build_answer_record, format_answer, format_path_notes, format_point
from showsay.cli.options import (
    Audio,
    Backend,
    CameraFile,
    Depth,
    Encoding,
    Engine,
    Home,
    Json,
    LearnerName,
    ServerAddress,
    SpeechDirectory,
    SpokenLanguage,
    TypewriterModel,
    Up,
    Voice,
)
from showsay.cli.output import Output, print_error, write_output_file
from showsay.defaults import ENGINE
from showsay.domain.meaning import Status
from showsay.errors import BadInputError
from showsay.inference.device import disable_gpu

if TYPE_CHECKING:
    from showsay.client.answers import Plan, SeenObject, Spoken
    from showsay.edge.moving import Outcome

app = Typer()


@app.command()
def understand(
    audio: Audio,
    engine: Engine = None,
    backend: Backend = None,
    language: SpokenLanguage = None,
    model: TypewriterModel = None,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Turn speech into meaning."""
    output, inputs = Output(json), read_batch_inputs(audio, encoding)
    with showsay.connect(server, home=home, learner=learner) as client:
        typewriter = showsay.Typewriter(backend, language, model)
        if engine not in {None, ENGINE}:
            with output.show_progress() as progress:
                client.prepare(engine, typewriter=typewriter, progress=progress)
        for row, answer in process_batch(
            client,
            lambda audio_input: client.understand(audio_input, engine=engine, typewriter=typewriter),
            inputs,
        ):
            output.print_result(row | vars(answer), format_answer(answer))


@app.command()
def do(
    audio: Audio,
    scene: Annotated[Path | None, Option(help="Tracks, video or an image.")] = None,
    depth: Depth = None,
    camera: CameraFile = None,
    mask: Annotated[Path | None, Option(help='For "what is this?": non-zero on the object.')] = None,
    up: Up = None,
    robot: RobotName = None,
    yes: Yes = False,
    film: Film = None,
    out: SpeechDirectory = None,
    voice: Voice = "teacher",
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Plan a spoken command in the first instant of a scene, or ask about it. Only --robot moves."""
    output, inputs = Output(json), read_batch_inputs(audio, encoding)
    if not scene and any(isinstance(batch_input, Path) for batch_input in inputs):
        raise BadInputError("A command needs a scene to be planned in. Give --scene.")
    execute_move, has_failed = _create_move_executor(robot, yes, film, len(inputs)), False
    with showsay.connect(server, home=home, learner=learner) as client:
        for row, plan in process_batch(
            client,
            lambda audio_input: client.do(
                audio_input,
                scene,
                depth=depth,
                camera=camera,
                mask=mask,
                up=up,
                encoding=encoding,
                voice=voice,
            ),
            inputs,
        ):
            if not execute_move or plan.status != Status.UNDERSTOOD or plan.path is None:
                _print_spoken_answer(
                    output,
                    {**row, "move": None} if execute_move else row,
                    plan,
                    out,
                    _format_plan_notes(plan),
                )
                continue
            outcome = execute_move(plan)
            _print_spoken_answer(
                output, {**row, "move": outcome}, plan, out, [*_format_plan_notes(plan), outcome.words]
            )
            has_failed |= outcome.result not in {"done", "holding"}
    if has_failed:
        raise Exit(1)


@app.command()
def reply(
    question: Annotated[str, Argument(help="The question that `do` gave.")],
    audio: Annotated[
        Path | None, Argument(help="Yes or no as taught, or the command as it should be.")
    ] = None,
    yes: Annotated[bool | None, Option("--yes/--no", help="Reply without speaking.")] = None,
    out: SpeechDirectory = None,
    voice: Voice = "teacher",
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Answer the robot's question. A command that is confirmed or corrected becomes an episode."""
    output = Output(json)
    if (audio is None) == (yes is None):
        raise BadInputError("Reply with one of an audio file, --yes and --no.")
    disable_gpu()
    with showsay.connect(server, home=home, learner=learner) as client:
        plan = client.reply(question, audio or bool(yes), voice=voice)
    _print_spoken_answer(output, {}, plan, out, _format_plan_notes(plan))


@app.command()
def describe(
    recording: Annotated[
        list[Path], Argument(help="Videos, directories of frames or tracks files, or a lesson.")
    ],
    depth: Depth = None,
    camera: CameraFile = None,
    up: Up = None,
    out: SpeechDirectory = None,
    voice: Voice = "teacher",
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Say what happened in a recording: as a meaning and, with --out, as speech."""
    output, inputs = Output(json), read_batch_inputs(recording, encoding, may_be_tracks=True)
    check_single_file(recording, depth)
    with showsay.connect(server, home=home, learner=learner) as client:
        for row, answer in process_batch(
            client,
            lambda visual_input: client.describe(
                visual_input,
                depth=depth,
                camera=camera,
                up=up,
                encoding=encoding,
                aloud=bool(out),
                voice=voice,
            ),
            inputs,
        ):
            _print_spoken_answer(output, row, answer, out)


@app.command()
def see(
    image: Annotated[list[Path], Argument(help="An image, or a lesson.")],
    depth: Depth = None,
    camera: CameraFile = None,
    mask: Annotated[Path | None, Option(help="An image that is non-zero on the object to name.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write each image's mask of ids here.")] = None,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Find and name the objects in an image, or name the one under a mask."""
    output, inputs = Output(json), read_batch_inputs(image, encoding)
    check_single_file(image, depth or mask)
    with showsay.connect(server, home=home, learner=learner) as client:
        if not any(concept.kind == "object" for concept in client.inspect().concepts):
            print_error("The learner knows no objects yet, so it names none.", "note")
        for row, view in process_batch(
            client, lambda image_input: client.see(image_input, depth=depth, camera=camera, mask=mask), inputs
        ):
            output_path = out and write_output_file(out, view.file, view.mask_png, ".png")
            lines = [
                f"{view.file}: {len(view.objects)} found ({view.frame} frame)",
                *map(_format_detection, view.objects),
            ]
            record = {"file": view.file, "frame": view.frame, "objects": view.objects, "mask": output_path}
            if output_path:
                lines.append(f"mask: {output_path}")
            output.print_result(row | record, "\n  ".join(lines))


def _create_move_executor(
    robot: str | None, yes: bool, film: Path | None, command_count: int
) -> Callable[[Plan], Outcome] | None:
    if robot is None and not film:
        return None
    from showsay.edge.moving import SIMULATED, carry_out, check_robot

    check_robot(robot, film)
    if command_count > 1 and (film or robot != SIMULATED):
        raise BadInputError("A real robot, or --film, takes one command: the first move changes the scene.")
    return partial(
        carry_out, robot=robot or "", confirm=lambda description: yes or confirm_move(description), film=film
    )


def _print_spoken_answer(
    output: Output, row: Mapping[str, object], answer: Spoken, out: Path | None, notes: Sequence[str] = ()
) -> None:
    output_path = write_output_file(out, answer.file, answer.wav, ".wav") if out and answer.wav else None
    speech_notes = [f'it says "{answer.text}": {output_path}'] if output_path else []
    output.print_result(
        {**row, **build_answer_record(answer), "audio": output_path},
        "\n  ".join([format_answer(answer), *speech_notes, *notes]),
    )


def _format_plan_notes(plan: Plan) -> list[str]:
    notes = format_path_notes(plan)
    if plan.question:
        notes.append(f"Is that right? showsay reply {plan.question} --yes, --no or AUDIO")
    if plan.episode:
        notes.append(f"It learned from this: episode {plan.episode}")
    return notes


def _format_detection(detection: SeenObject) -> str:
    name = detection.name or "unknown"
    return f"{detection.id}: {name} ({detection.confidence:.2f}) at {format_point(detection.position)}"
