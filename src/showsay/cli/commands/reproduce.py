"""The reproduce command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

import showsay
from showsay.cli.options import (
    Backend,
    Encoding,
    Home,
    Json,
    LearnerName,
    ServerAddress,
    SpokenLanguage,
    TypewriterModel,
)
from showsay.cli.output import Output
from showsay.config.word_discovery import LISTENER_MODEL
from showsay.errors import BadInputError

if TYPE_CHECKING:
    from showsay.experiments.tables import Table

app = Typer()
_SEQ2SEQ, _BABBLE = "seq2seq", "babble"
_PRINTED_TABLES = "table-2-bleu", "recognition", "all-errors", "useful-segments", "steps"


@app.command()
def reproduce(
    paper: Annotated[Literal["seq2seq", "babble"], Argument(help="Whose experiments to run.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="For the report and the work so far.")] = None,
    quick: Annotated[bool, Option("--quick", help="A small run, to see what comes out.")] = False,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same tables.")] = 0,
    lesson: Annotated[
        Path | None, Option(help="Use this lesson instead of the simulator.", rich_help_panel=_SEQ2SEQ)
    ] = None,
    speech_commands: Annotated[
        Path | None,
        Option(metavar="DIR", help="Use these clips instead of synthesised words.", rich_help_panel=_BABBLE),
    ] = None,
    commands: Annotated[
        str | None, Option(metavar="A,B,C,D,E,F", help="Instead of the paper's six.", rich_help_panel=_BABBLE)
    ] = None,
    seeds: Annotated[
        int | None, Option(min=2, max=1000, help="How many, if not 10.", rich_help_panel=_BABBLE)
    ] = None,
    backend: Backend = None,
    language: SpokenLanguage = None,
    model: TypewriterModel = None,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Rerun a paper's experiments with learners of their own. An interrupted run resumes."""
    output, out = Output(json), out or Path(paper)
    recognizer = showsay.Typewriter(backend, language, model)
    has_babble_options = bool(speech_commands or commands or seeds)
    if (paper == _BABBLE and lesson) or (paper == _SEQ2SEQ and has_babble_options):
        raise BadInputError(
            "--lesson is for seq2seq. --speech-commands, --commands and --seeds are for babble."
        )
    if paper == _BABBLE:
        report, tables = _reproduce_babble(
            output, out, quick, seed, speech_commands, commands, seeds, recognizer
        )
    else:
        report, tables = _reproduce_seq2seq(output, out, quick, seed, lesson, encoding, recognizer)
    for table in (table for table in tables if table.name in _PRINTED_TABLES):
        columns = [
            column for column, name in enumerate(table.header) if name != "interval" or paper != _BABBLE
        ]
        rows = [
            [table.format_cell(row[column]).partition(":")[0] for column in columns] for row in table.rows
        ]
        output.print_table(table.title, [table.header[column] for column in columns], rows)
    input_path = lesson or speech_commands
    record = {
        "report": report,
        "simulated": not input_path,
        "tables": [out / f"{table.name}.csv" for table in tables],
    }
    output.print_result(record, f"These figures are from {input_path or 'simulated input'}. Open {report}")


def _reproduce_seq2seq(
    output: Output,
    out: Path,
    quick: bool,
    seed: int,
    lesson: Path | None,
    encoding: str | None,
    typewriter: showsay.Typewriter,
) -> tuple[Path, list[Table]]:
    from showsay.experiments.seq2seq.corpus import read_examples
    from showsay.experiments.seq2seq.report import write_report
    from showsay.experiments.seq2seq.run import FULL, QUICK, run_experiments

    examples = read_examples(lesson, encoding) if lesson else None
    typewriter = replace(typewriter, backend=typewriter.backend or "whisper")
    with output.show_progress() as progress:
        results = run_experiments(out, QUICK if quick else FULL, seed, examples, typewriter, progress)
    return write_report(out, results)


def _reproduce_babble(
    output: Output,
    out: Path,
    quick: bool,
    seed: int,
    clips: Path | None,
    commands: str | None,
    seeds: int | None,
    listener: showsay.Typewriter,
) -> tuple[Path, list[Table]]:
    from numpy.random import default_rng

    from showsay.experiments.babble.report import write_report
    from showsay.experiments.babble.run import FULL, QUICK, run_experiments
    from showsay.experiments.babble.stream import load_recorded_stream, synthesize_stream

    scale, rng = QUICK if quick else FULL, default_rng(seed)
    words = [word.strip() for word in commands.split(",")] if commands else None
    with output.show_progress() as progress:
        if clips:
            stream = load_recorded_stream(clips, words, scale.clips, rng)
        else:
            stream = synthesize_stream(
                words, scale.clips, rng, lambda fraction: progress("Speaking", fraction)
            )
        results = run_experiments(
            out, stream, replace(scale, seeds=seeds or scale.seeds), seed, listener, progress
        )
    return write_report(
        out,
        results,
        clips.resolve().name if clips else None,
        _get_display_name(listener.model or LISTENER_MODEL),
    )


def _get_display_name(model: object) -> str:
    """Return a hub name, or a directory's own name: a report may be shared, and must not reveal paths."""
    return path.resolve().name if (path := Path(str(model))).is_dir() else str(model)
