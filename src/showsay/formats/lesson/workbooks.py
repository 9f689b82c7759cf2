"""An Excel workbook's cells as text."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

from showsay.config.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from showsay.errors import BadInputError
from showsay.formats.media.file_types import OTHER_WORKBOOK_SUFFIXES, WORKBOOK_SUFFIXES

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet


def is_workbook(path: Path) -> bool:
    """Return whether `path` has the suffix of a spreadsheet workbook, readable or not."""
    return path.suffix.lower() in WORKBOOK_SUFFIXES | OTHER_WORKBOOK_SUFFIXES


def read_sheets(path: Path, name: str) -> list[list[list[str]]]:
    """Return the rows of each visible sheet at `path`. A formula gives the value that was saved with it.

    Raises:
        BadInputError: The workbook, called `name`, is unreadable or too large.
    """
    if path.suffix.lower() in OTHER_WORKBOOK_SUFFIXES:
        raise BadInputError(f"{name} cannot be read in that format. Save it as .xlsx or as CSV.")
    sheets = _load_sheets(path, name, data_only=False)
    formulas = [
        (sheet_index, position)
        for sheet_index, sheet in enumerate(sheets)
        for position, cell in sheet._cells.items()
        if cell.data_type == "f"
    ]
    if formulas:
        sheets = _load_sheets(path, name, data_only=True)
        if all(sheets[sheet_index].cell(*position).value is None for sheet_index, position in formulas):
            raise BadInputError(f"{name} has formulas with no values. Open it in a spreadsheet, and save it.")
    return [_extract_rows(sheet, name) for sheet in sheets]


def _load_sheets(path: Path, name: str, *, data_only: bool) -> list[Worksheet]:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml"))
        if size <= MAX_TABLE_BYTES:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
                workbook = load_workbook(path, data_only=data_only, keep_links=False)
            return [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise BadInputError(
            f"{name} cannot be read as a workbook ({error}). Save it again as .xlsx."
        ) from error
    raise BadInputError(f"{name} unpacks to more than the limit of {MAX_TABLE_BYTES >> 20} MiB. Split it.")


def _extract_rows(sheet: Worksheet, name: str) -> list[list[str]]:
    # Walking the sheet's whole area would make every cell up to the last one that has a style.
    texts = {position: text for position, cell in sheet._cells.items() if (text := _format_cell(cell.value))}
    for merged_range in sheet.merged_cells.ranges:
        if merged_text := texts.get(
            (merged_range.min_row, merged_range.min_col)
        ):  # it stands for each of the rows that it spans
            texts |= {
                (row, merged_range.min_col): merged_text
                for row in range(merged_range.min_row, merged_range.max_row + 1)
            }
    height, width = (max((position[axis] for position in texts), default=0) for axis in (0, 1))
    if height * width > 10 * MAX_TABLE_ROWS:
        raise BadInputError(
            f"{name} has a stray cell in row {height} or column {width}, far outside its table. Delete it."
        )
    return [[texts.get((row + 1, column + 1), "") for column in range(width)] for row in range(height)]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel shows
    return "" if value is None else str(value).strip()
