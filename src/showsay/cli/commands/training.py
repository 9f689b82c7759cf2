"""The teach and evaluate commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import showsay
from showsay.cli.options import (
    Backend,
    Encoding,
    Engine,
    Home,
    Json,
    LearnerName,
    ServerAddress,
    SpokenLanguage,
    TypewriterModel,
)
from showsay.cli.output import Output, print_error

app = Typer()
Lesson = Annotated[Path, Argument(help="A directory with lesson.csv.")]


@app.command()
def teach(
    lesson: Annotated[Path, Argument(help="A directory with lesson.csv, or text with a sentence a line.")],
    meanings: Annotated[Path | None, Argument(help="For such text: a conceptual structure a line.")] = None,
    encoder: Annotated[
        str | None, Option(help="The speech encoder: a hub name, a directory, or mfcc.")
    ] = None,
    image_encoder: Annotated[str | None, Option(help="The image encoder: a hub name or a directory.")] = None,
    classifier: Annotated[str | None, Option(help="How objects are told apart: subspace or svm.")] = None,
    seed: Annotated[int | None, Option(help="For the random choices in learning.")] = None,
    check: Annotated[
        bool, Option("--check", help="List every problem of the lesson, and change nothing.")
    ] = False,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Add a lesson's episodes, and learn from them."""
    output = Output(json)
    if check:
        _check_lesson(lesson, meanings, encoding, output)
        return
    with showsay.connect(server, home=home, learner=learner) as client, output.show_progress() as progress:
        taught = client.teach(
            lesson,
            meanings,
            encoder=encoder,
            image_encoder=image_encoder,
            classifier=classifier,
            seed=seed,
            encoding=encoding,
            progress=progress,
        )
    if not json:
        for warning in taught.warnings:
            print_error(warning, "warning")
    output.print_result(
        taught,
        f"Added {taught.added} episodes and updated {taught.updated} in {taught.seconds:.1f} s."
        f" The learner has {taught.episodes}.",
    )


def _check_lesson(lesson: Path, meanings: Path | None, encoding: str | None, output: Output) -> None:
    with output.show_progress() as progress:
        result = showsay.check(lesson, meanings, encoding=encoding, progress=progress)
    for problem in result.problems:
        print_error(problem.message)
    output.print_result(result, f"Rows checked: {result.rows}. Problems: {len(result.problems)}.")
    if result.problems:
        raise Exit(showsay.BadInputError.exit_status)


@app.command()
def evaluate(
    lesson: Lesson,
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
    """Score the learner against a lesson's labels."""
    output = Output(json)
    with showsay.connect(server, home=home, learner=learner) as client:
        evaluation = client.evaluate(
            lesson, engine=engine, typewriter=showsay.Typewriter(backend, language, model), encoding=encoding
        )
    for verb, scores in evaluation.by_verb.items():
        for role, table in scores.confusion.items():
            rows = [
                (
                    label,
                    sum(answer_counts.values()),
                    ", ".join(f"{answer} x{count}" for answer, count in answer_counts.items()),
                )
                for label, answer_counts in table.items()
            ]
            output.print_table(
                f"{verb}, {role}: {scores.roles[role]:.3f}", ["label", "rows", "answered as"], rows
            )
    lines = [
        f"{verb}: {scores.exact:.3f} of {scores.rows} rows exactly right, {scores.acted_on:.3f} understood."
        for verb, scores in evaluation.by_verb.items()
    ]
    output.print_result(
        evaluation, "\n".join([*lines, f"Encoders: {', '.join(evaluation.encoders.values())}."])
    )
