"""The transcribe, translate and score commands."""

import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

import showsay
from showsay.cli.batch_inputs import process_batch, read_batch_inputs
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
from showsay.errors import BadInputError
from showsay.formats.lesson.parallel_text import read_line_pairs, read_lines

if TYPE_CHECKING:
    from showsay.arrays import Ints

app = Typer()
_STANDARD_INPUT = Path("-")


@app.command()
def transcribe(
    audio: Annotated[
        list[Path], Argument(help="Audio files, a lesson, or - for raw samples as they arrive.")
    ],
    backend: Backend = None,
    language: SpokenLanguage = None,
    model: TypewriterModel = None,
    rate: Annotated[int, Option(help="Of raw samples, which are mono, 16-bit and little-endian.")] = 16_000,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Write speech down as syllables."""
    output, typewriter = Output(json), showsay.Typewriter(backend, language, model)
    with showsay.connect(server, home=home, learner=learner) as client:
        if audio == [_STANDARD_INPUT]:
            for phrase in client.transcribe_live(_read_stdin_samples(), rate, typewriter=typewriter):
                output.print_result(phrase, " ".join(phrase.syllables))
            return
        inputs = read_batch_inputs(audio, encoding)
        for row, transcript in process_batch(
            client, lambda audio_input: client.transcribe(audio_input, typewriter=typewriter), inputs
        ):
            output.print_result(
                row | vars(transcript), f"{transcript.file}: {' '.join(transcript.syllables)}"
            )


@app.command()
def translate(
    engine: Annotated[str, Option(help="phrase, hiero, lstm or attention.")],
    to: Annotated[Literal["meaning", "speech"], Option(help="What to translate into.")],
    file: Annotated[Path, Argument(help="A sentence or a conceptual structure a line.")] = _STANDARD_INPUT,
    nbest: Annotated[int, Option(min=1, max=100, help="With --json, list this many outputs.")] = 1,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write the engine's tables here instead.")
    ] = None,
    encoding: Encoding = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Translate text to conceptual structures or back, a line out for each line in."""
    output = Output(json)
    if nbest > 1 and not json:
        raise BadInputError("--nbest needs --json, so that output lines still match input lines.")
    lines = None if export or file == _STANDARD_INPUT else read_lines(file, encoding)
    with showsay.connect(server, home=home, learner=learner) as client:
        with output.show_progress() as progress:
            client.prepare(engine, to=to, progress=progress)
        if export:
            tables = {
                export / Path(name).name: text for name, text in client.tables(engine=engine, to=to).items()
            }
            export.mkdir(parents=True, exist_ok=True)
            for path, text in tables.items():
                path.write_text(text, "utf-8")
            output.print_result({"files": list(tables)}, "\n".join(map(str, tables)))
            return
        # A person, or a program that waits for each answer, must not have to fill a batch first.
        batch = 200 if lines is not None or sys.stdin.seekable() else 1
        for translation in client.iter_translations(
            _read_stdin_lines(encoding) if lines is None else lines, engine, to, nbest, batch
        ):
            output.print_result({"input": translation.input} | vars(translation), translation.output)


@app.command()
def score(
    outputs: Annotated[Path, Argument(help="Tokens between spaces, a sentence a line.")],
    references: Annotated[Path, Argument(help="What they should have been.")],
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Give BLEU, RIBES, WER and exact match, with 95 % bootstrap intervals."""
    from showsay import metrics
    from showsay.formats.text.syllables import select_tokenizer

    output, pairs = Output(json), read_line_pairs(outputs, references, encoding)
    tokenize = select_tokenizer(reference for _, reference in pairs)
    scores = metrics.compute_scores(
        [tokenize(line) for line, _ in pairs], [tokenize(line) for _, line in pairs]
    )
    estimates = {"BLEU": scores.bleu, "RIBES": scores.ribes, "WER": scores.wer, "exact": scores.exact}
    rows = [
        (name, f"{estimate.value:.4f}", f"{estimate.low:.4f} to {estimate.high:.4f}")
        for name, estimate in estimates.items()
    ]
    output.print_table("", ["score", "value", "interval"], rows)
    if scores.wer.confusions:
        output.print_table("Commonest confusions", ["reference", "output", "times"], scores.wer.confusions)
    output.print_result(scores, f"{scores.sentences} sentences. BLEU signature: {scores.bleu.signature}")


def _read_stdin_lines(encoding: str | None) -> Iterator[str]:
    try:
        for line in io.TextIOWrapper(sys.stdin.buffer, encoding or "utf-8-sig"):
            yield line.removesuffix("\n")
    except (UnicodeError, LookupError) as error:
        raise BadInputError(
            f"Standard input is not {encoding or 'UTF-8'} text. Give its --encoding."
        ) from error


def _read_stdin_samples() -> Iterator[Ints]:
    import numpy as np

    pending_bytes = b""
    while block := os.read(sys.stdin.fileno(), 1 << 16):
        pending_bytes += block
        yield np.frombuffer(pending_bytes, "<i2", len(pending_bytes) // 2)
        pending_bytes = pending_bytes[len(pending_bytes) // 2 * 2 :]
