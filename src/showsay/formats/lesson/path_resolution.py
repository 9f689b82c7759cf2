"""Resolves the path in a cell, even if the lesson was written on another operating system."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

# Japanese and Korean Windows show a backslash as a currency sign, and people type what they see.
_SEPARATORS = str.maketrans("\N{YEN SIGN}\N{FULLWIDTH YEN SIGN}\N{WON SIGN}", "///")


def resolve_path(directory: Path, cell: str) -> Path | None:
    """Return the existing path that `cell` names relative to `directory`, or None."""
    if (path := directory / cell).exists():
        return path
    windows_path = PureWindowsPath(cell.strip('"').translate(_SEPARATORS))
    candidates = (_follow_parts(directory, parts) for parts in _iter_relative_parts(windows_path, directory))
    return next(filter(None, candidates), None)


def _iter_relative_parts(path: PureWindowsPath, directory: Path) -> Iterator[Sequence[str]]:
    """Another machine's absolute path is usable if it passes through a directory of the lesson's name."""
    if not path.anchor:
        yield path.parts
    directory_name = _normalize_file_name(directory.resolve().name)
    yield from (
        path.parts[index + 1 :]
        for index, part in enumerate(path.parts[:-1])
        if path.anchor and _normalize_file_name(part) == directory_name
    )


def _follow_parts(path: Path, parts: Sequence[str]) -> Path | None:
    """Windows ignores letter case, and macOS decomposes a kana and its voicing mark."""
    for part in parts:
        if (path / part).exists():
            path /= part
        elif (
            path.is_dir()
            and len(
                matches := [
                    child
                    for child in path.iterdir()
                    if _normalize_file_name(child.name) == _normalize_file_name(part)
                ]
            )
            == 1
        ):
            path = matches[0]
        else:
            return None
    return path if parts else None


def _normalize_file_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
