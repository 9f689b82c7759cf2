"""A tolerant table reader: any common separator or letter case, empty rows, and a title above the header."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from showsay.config.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from showsay.domain.meaning import normalize_name
from showsay.errors import BadInputError
from showsay.formats.lesson.workbooks import is_workbook, read_sheets

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50
_THOUSANDS_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

type ErrorHandler = Callable[[BadInputError], None]  # takes each error that parsing can continue after


def raise_error(error: BadInputError) -> None:
    """The `ErrorHandler` that stops at the first `error`."""
    raise error


@dataclass(frozen=True)
class Table:
    """A table's header, and its rows with their line numbers."""

    name: str
    header: list[str]  # as typed
    rows: list[tuple[int, list[str]]]  # each with its line, and as long as the header

    def find_column(self, name: str) -> int | None:
        """Return the index of the column whose case-folded heading is `name`, if any."""
        return next((index for index, heading in enumerate(self.header) if heading.casefold() == name), None)

    def require_columns(self, *names: str) -> list[int]:
        """Return the indices of the columns `names`. A missing one raises `BadInputError`."""
        indices = [index for name in names if (index := self.find_column(name)) is not None]
        if len(indices) < len(names):
            missing = ", ".join(name for name in names if self.find_column(name) is None)
            raise BadInputError(f"{self.name} has no column {missing}. It needs {', '.join(names)}.")
        return indices

    def validate_decimal_marks(self, columns: Sequence[int]) -> None:
        """Raise `BadInputError` for 1,200 in `columns` unless other numbers have decimal commas, and for
        1.200 if so.
        """
        numbers = [(line, cells[column]) for line, cells in self.rows for column in columns]
        has_decimal_commas = any(
            "," in cell and not _THOUSANDS_GROUPED.fullmatch(cell) for _, cell in numbers
        )
        for line, cell in numbers:
            if ("." if has_decimal_commas else ",") in cell and _THOUSANDS_GROUPED.fullmatch(cell):
                raise BadInputError(
                    f'{self.name} line {line}: "{cell}" may have a thousands separator. Save numbers without'
                    " one, and all with the same decimal mark."
                )


def read_text(path: Path, name: str, encoding: str | None = None) -> str:
    """Return the text at `path`, in `encoding` or UTF-8.

    Any failure is a `BadInputError` that says `name`.
    """
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise BadInputError(f"{name} is over the limit of {MAX_TABLE_BYTES >> 20} MiB. Split it.")
        text = path.read_text(encoding or "utf-8").removeprefix("\N{BYTE ORDER MARK}")
        if "\0" in text:  # as in UTF-16 that has no byte-order mark
            raise UnicodeError
    except UnicodeError as error:
        raise BadInputError(
            f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or give its --encoding,"
            " such as cp932, cp1252 or utf-16."
        ) from error
    except LookupError as error:
        raise BadInputError(f"There is no encoding called {encoding}.") from error
    except OSError as error:
        raise BadInputError(f"{name} cannot be read ({error.strerror}).") from error
    return text


def read_table(
    path: Path,
    name: str,
    is_known: Callable[[str], bool],
    encoding: str | None = None,
    on_error: ErrorHandler = raise_error,
) -> Table:
    """Read a CSV file or a workbook.

    The header is the early row with the most known headings, on any sheet or with any separator.

    Args:
        path: The file.
        name: What error messages call it.
        is_known: Whether a normalized cell is an expected heading.
        encoding: The text encoding, if it is not UTF-8.
        on_error: Takes each error that parsing can continue after.

    Raises:
        BadInputError: The file is unreadable, empty, ambiguous or too long.
    """
    row_readers: list[Callable[[bool], Iterable[tuple[int, list[str]]]]]
    if is_workbook(path):
        row_readers = [partial(_iter_sheet_rows, sheet) for sheet in read_sheets(path, name)]
    else:
        text = read_text(path, name, encoding)
        row_readers = [partial(_iter_csv_rows, text, separator) for separator in _SEPARATORS]

    def rank_header(candidate: tuple[object, int, list[str]]) -> tuple[int, int, int]:
        _, line, cells = candidate
        return len({cell for cell in map(normalize_name, cells) if is_known(cell)}), -line, len(cells)

    try:
        candidates = [
            (read_rows, *row)
            for read_rows in row_readers
            for row in islice(read_rows(False), _MAX_TITLE_ROWS)
        ]
        if not candidates:
            raise BadInputError(f"{name} is empty.")
        read_rows, header_line, header = best = max(candidates, key=rank_header)
        matching_readers = {
            candidate[0] for candidate in candidates if rank_header(candidate)[0] == rank_header(best)[0] > 0
        }
        if is_workbook(path) and len(matching_readers) > 1:
            raise BadInputError(
                f"{name} has a matching table on {len(matching_readers)} sheets. Hide all but one of them."
            )
        rows = list(islice((row for row in read_rows(True) if row[0] > header_line), MAX_TABLE_ROWS + 1))
    except csv.Error as error:
        raise BadInputError(f"{name} is not a table: {error}. Check its quotation marks.") from error
    if len(rows) > MAX_TABLE_ROWS:
        raise BadInputError(f"{name} has more than the limit of {MAX_TABLE_ROWS:,} rows. Split it.")
    names = Counter(normalize_name(heading) for heading in header if heading)
    for duplicate in (heading for heading, count in names.items() if count > 1):
        on_error(BadInputError(f"{name} has two columns called {duplicate}."))
    for line, cells in rows:
        if any(cells[len(header) :]):
            message = f"{name} line {line} has more cells than the header. Quote cells that hold a comma."
            on_error(BadInputError(message))
        cells[:] = cells[: len(header)] + [""] * (len(header) - len(cells))
    raw_header, header = header, [unicodedata.normalize("NFKC", heading) for heading in header]
    return Table(name, header, [row for row in rows if row[1] != raw_header])


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to `path` as UTF-8 CSV."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def parse_number(cell: str, description: str) -> float:
    """Parse a finite `cell` with a decimal point or comma, or raise a `BadInputError` about `description`."""
    try:
        value = float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise BadInputError(f'{description} is "{cell}", which is not a number')
    return value


def parse_seconds(cell: str, description: str) -> float:
    """Parse seconds, or minutes and seconds such as 1:05.5. Raises as `parse_number` does."""
    if clock := re.fullmatch(r"(\d+):([0-5]\d(?:[.,]\d+)?)", cell):
        return 60 * int(clock[1]) + parse_number(clock[2], description)
    return parse_number(cell, description)


def get_natural_sort_key(path: Path) -> list[str | int]:
    """Return a key for `path` that sorts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name))]


def _iter_sheet_rows(sheet: Iterable[list[str]], strict: bool) -> Iterator[tuple[int, list[str]]]:
    return ((line, list(cells)) for line, cells in enumerate(sheet, 1) if any(cells))


def _iter_csv_rows(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells
