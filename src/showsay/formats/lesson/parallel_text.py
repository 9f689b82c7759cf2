"""Text with one sentence on each line, and a pair of such files as a lesson."""

from pathlib import Path

from showsay.errors import BadInputError
from showsay.formats.lesson.reader import Row
from showsay.formats.lesson.tables import ErrorHandler, raise_error, read_text
from showsay.formats.lesson.workbooks import is_workbook, read_sheets


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Return the lines of a text file in `encoding`, or the rows of a workbook's first non-empty sheet."""
    if is_workbook(path):
        return [
            " ".join(filter(None, cells)) for cells in next(filter(None, read_sheets(path, str(path))), [])
        ]
    # Not splitlines(): it also breaks at characters that editors and other tools keep within a line.
    text = read_text(path, str(path), encoding)
    return text.removesuffix("\n").split("\n") if text else []


def read_line_pairs(first: Path, second: Path, encoding: str | None = None) -> list[tuple[str, str]]:
    """Pair the lines of `first` and `second`, ignoring trailing empty ones.

    Unequal counts raise `BadInputError`.
    """
    file_lines = [[line.strip() for line in read_lines(path, encoding)] for path in (first, second)]
    line_counts = [
        max((number for number, line in enumerate(lines, 1) if line), default=0) for lines in file_lines
    ]
    if max(line_counts) > min(map(len, file_lines)):
        raise BadInputError(
            f"{first} has {line_counts[0]} lines but {second} has {line_counts[1]}, so line"
            f" {min(map(len, file_lines)) + 1} is unpaired. Give both the same number of lines."
        )
    return list(zip(*(lines[: max(line_counts)] for lines in file_lines), strict=True))


def read_parallel_lesson(
    text: Path, meanings: Path, encoding: str | None = None, on_error: ErrorHandler = raise_error
) -> list[Row]:
    """Return a row for each pair of lines. A line that is empty in both files is skipped.

    Args:
        text: The sentences.
        meanings: Their conceptual structures.
        encoding: The text encoding, if it is not UTF-8.
        on_error: Takes the error for each line that is empty in only one file.

    Raises:
        BadInputError: The files are empty, or of different lengths.
    """
    rows = []
    for number, (sentence, structure) in enumerate(read_line_pairs(text, meanings, encoding), 1):
        if bool(sentence) != bool(structure):
            empty_path, other_path = (meanings, text) if sentence else (text, meanings)
            on_error(
                BadInputError(f"{empty_path} line {number} is empty, but that line of {other_path} is not.")
            )
        elif sentence:
            rows.append(
                Row({"text": sentence, "meaning": structure}, origin=f"{text} line {number}", number=number)
            )
    if not rows:
        raise BadInputError(f"{text} and {meanings} are empty.")
    return rows
