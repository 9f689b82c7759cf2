"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from io import StringIO


def escape_formula(text: str) -> str:
    """Return `text`, with a leading apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if len(text) > 1 and (text[0] in "\t\r" or text.lstrip()[:1] in {*"=+-@"}) else text


def encode_spreadsheet_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Return `rows` as CSV with a byte-order mark, without which Excel garbles all but ASCII."""
    buffer = StringIO()
    csv.writer(buffer).writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode("utf-8-sig")
