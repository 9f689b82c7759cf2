"""Printing for programs and for people. Text from a user is never interpreted as markup."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Output:
    """Reserves standard output: whatever a library prints from now on goes to standard error."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        sys.stdout.flush()
        self._stream = os.fdopen(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding, errors="replace")
        os.dup2(2, 1)

    def print_result(self, record: object, text: str) -> None:
        """Print `record`, a dataclass or a mapping, as a line of JSON, or else print `text`."""
        print(
            json.dumps(record, default=_to_json_value) if self.as_json else _escape_controls(text),
            file=self._stream,
        )

    def print_table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print `rows` under `title` and `header`, unless the output is JSON."""
        if self.as_json:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table
        from rich.text import Text

        columns = [Column(Text(_escape_controls(name)), overflow="fold") for name in header]
        table = Table(
            *columns, title=Text(_escape_controls(title)), title_justify="left", box=box.SIMPLE_HEAD
        )
        for row in rows:
            table.add_row(*(Text(_escape_controls(str(cell))) for cell in row))
        Console(file=self._stream).print(table)

    @contextmanager
    def show_progress(self) -> Iterator[Callable[[str, float], None]]:
        """Yield a callback that displays a stage's name and its completed fraction."""
        if self.as_json:
            yield lambda *_: None
            return
        from rich.console import Console
        from rich.progress import Progress, TaskID

        console = Console(stderr=True)
        tasks: dict[str, TaskID] = {}
        with Progress(console=console, disable=not console.is_terminal) as bars:

            def report_progress(stage: str, fraction: float) -> None:
                if stage not in tasks:
                    for task in tasks.values():
                        bars.update(task, completed=1)
                    tasks[stage] = bars.add_task(stage, total=1)
                    if bars.disable:
                        console.print(f"{stage}...")
                bars.update(tasks[stage], completed=fraction)

            yield report_progress
            for task in tasks.values():
                bars.update(task, completed=1)


def print_error(message: str, severity: str = "error") -> None:
    """Print `message` to standard error as a sentence, prefixed with `severity`."""
    print(f"{severity}: {_escape_controls(message)}{'' if message.endswith('.') else '.'}", file=sys.stderr)


def write_output_file(directory: Path, source: str | None, content: bytes, suffix: str) -> Path:
    """Write `content` to `directory`, and return its path.

    It is named after `source` and its own digest, since sources may share a name.
    """
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{Path(source or 'reply').stem}-{hashlib.sha256(content).hexdigest()[:8]}{suffix}"
    path.write_bytes(content)
    return path


def format_meaning(meaning: Mapping[str, str]) -> str:
    return ", ".join(f"{role} = {concept}" for role, concept in meaning.items())


def _escape_controls(text: str) -> str:
    """Replace control characters, so that a name cannot send commands to the terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def _to_json_value(value: Any) -> object:
    if is_dataclass(value):
        return vars(value)
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
