"""Writes a report's tables as CSV and LaTeX, with user-supplied names escaped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from showsay.formats.csv_export import escape_formula
from showsay.formats.lesson.tables import write_table

type Cell = str | float | None

_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
}


@dataclass(frozen=True)
class Table:
    """A titled table. `name` is the stem of its files, and `digits` the precision of its floats."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    digits: int = 3
    is_matrix: bool = False
    below_target: frozenset[tuple[int, int]] = field(default=frozenset())  # (row, column) of cells to mark

    def format_cell(self, cell: Cell) -> str:
        """Return `cell` as text: a float with `digits` decimals, and None as an empty string."""
        if cell is None:
            return ""
        return f"{cell:.{self.digits}f}" if isinstance(cell, float) else str(cell)

    def write(self, directory: Path) -> None:
        """Write the table to `directory` as NAME.csv and NAME.tex."""
        header, *rows = (
            [escape_formula(cell) if isinstance(cell, str) else self.format_cell(cell) for cell in row]
            for row in (self.header, *self.rows)
        )
        write_table(directory / f"{self.name}.csv", header, rows)
        lines = [
            " & ".join(_escape_latex(self.format_cell(cell)) for cell in row) + r" \\"
            for row in (self.header, *self.rows)
        ]
        column_spec = "l" + "r" * (len(self.header) - 1)
        body = [rf"\begin{{tabular}}{{{column_spec}}}", r"\hline", lines[0], r"\hline", *lines[1:], r"\hline"]
        document = [
            r"\begin{table}",
            rf"\caption{{{_escape_latex(self.title)}}}",
            *body,
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
        (directory / f"{self.name}.tex").write_text("\n".join(document), "utf-8")


def _escape_latex(text: str) -> str:
    return re.sub(
        r"[\\~^<>&%$#_{}]", lambda match: _LATEX_ESCAPES.get(match[0], f"\\{match[0]}"), text
    ).replace("[", "{[}")
