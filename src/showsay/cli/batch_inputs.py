"""Files and lessons' rows as the inputs of one command, processed in order."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from typer import Exit

import showsay
from showsay.cli.output import print_error
from showsay.errors import BadInputError, UntaughtError
from showsay.formats.lesson.reader import Row, find_lesson_tables, is_lesson_table, read_lesson
from showsay.formats.media.file_types import IMAGE_SUFFIXES, TABLE_SUFFIXES, list_bag_files
from showsay.inference.device import disable_gpu

type BatchInput = Path | Row

_MIN_INPUTS_FOR_GPU = 500


def read_batch_inputs(
    paths: Sequence[Path], encoding: str | None, *, may_be_tracks: bool = False
) -> list[BatchInput]:
    """Return `paths`, with each lesson replaced by its rows.

    Args:
        paths: Files, directories and lessons.
        encoding: The lessons' text encoding, if it is not UTF-8.
        may_be_tracks: Whether a table may be a tracks file, and a directory a recording's frames.
    """

    def is_lesson(path: Path) -> bool:
        if path.is_dir():
            has_frames = may_be_tracks and any(
                child.suffix.lower() in IMAGE_SUFFIXES for child in path.iterdir()
            )
            return bool(find_lesson_tables(path)) or not (has_frames or list_bag_files(path))
        return is_lesson_table(path) or (path.suffix.lower() in TABLE_SUFFIXES and not may_be_tracks)

    inputs: list[BatchInput] = []
    for path in paths:
        inputs += read_lesson(path, encoding) if is_lesson(path) else [path]
    return inputs


def check_single_file(paths: Sequence[Path], companion: Path | None) -> None:
    """Raise BadInputError if `companion`, such as a depth file, is given with several `paths`."""
    if companion and len(paths) > 1:
        raise BadInputError(f"{companion} can belong to only one of these files. List them in a lesson.")


def process_batch[Result](
    client: showsay.Learner, verb: Callable[[BatchInput], Result], inputs: Sequence[BatchInput]
) -> Iterator[tuple[dict[str, int | None], Result]]:
    """Yield `verb`'s result for each of `inputs`, after a dict with its row number if it has one.

    An invalid input is reported and skipped, and the command then exits with status 2.
    """

    def run_verb(batch_input: BatchInput) -> Result | BadInputError:
        try:
            return verb(batch_input)
        except UntaughtError:
            raise
        except BadInputError as error:
            return error

    if len(inputs) < _MIN_INPUTS_FOR_GPU:
        disable_gpu()
    has_failed = False
    for batch_input, result in zip(inputs, client.each(run_verb, inputs), strict=True):
        if isinstance(result, BadInputError):
            print_error(str(result))
            has_failed = True
        else:
            yield {"row": batch_input.number} if isinstance(batch_input, Row) else {}, result
    if has_failed:
        raise Exit(BadInputError.exit_status)
