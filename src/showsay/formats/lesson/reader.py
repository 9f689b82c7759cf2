"""Parses lesson.csv into rows. The files that rows name are opened later, by whoever needs them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from showsay.config.limits import MAX_EPISODES
from showsay.domain.meaning import SCENE_ROLES
from showsay.errors import BadInputError
from showsay.formats.lesson.path_resolution import resolve_path
from showsay.formats.lesson.tables import ErrorHandler, Table, raise_error, read_table
from showsay.formats.media.file_types import TABLE_SUFFIXES, list_bag_files

LESSON_FILE = "lesson.csv"
COLUMNS = (
    *("audio", "text", "speaker", "video", "depth", "camera", "fps", "times", "start", "end"),
    *("image", "mask", "object", "tracks", "up", "unit", "meaning", *SCENE_ROLES),
)
NO_DEPTH = "-"  # leaves out the depth that a bag holds
_SLOT_PREFIX = "slot."


@dataclass(frozen=True)
class Row:
    """One episode as written. Empty cells are left out."""

    cells: Mapping[str, str]  # by known column
    directory: Path = Path()  # where its paths start
    origin: str = ""
    number: int | None = None  # from 1, in a lesson
    slots: Mapping[str, str] = field(default_factory=dict)  # here an empty cell is kept, and means unfilled
    notes: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None

    @property
    def labels(self) -> dict[str, str]:
        """The non-empty labels, by role."""
        role_labels = {role: self.cells[role] for role in SCENE_ROLES if role in self.cells}
        return role_labels | {role: concept for role, concept in self.slots.items() if concept}

    def path(self, column: str) -> Path:
        """Return the path in `column`. See `resolve_cell`."""
        return self.resolve_cell(column)[0]

    def resolve_cell(self, column: str) -> tuple[Path, str]:
        """Return the file or directory in `column`, and the topic if the cell is BAG#TOPIC.

        Raises:
            BadInputError: The path does not exist.
        """
        cell = self.cells[column]
        if path := resolve_path(self.directory, cell):
            return path, ""
        bag, _, topic = cell.rpartition("#")
        if bag and (path := resolve_path(self.directory, bag)) and list_bag_files(path):
            return path, topic
        location = f" (the {column} column)" if self.number else ""
        raise BadInputError(f"{cell} does not exist{location}")


def find_lesson_tables(directory: Path) -> list[Path]:
    """Return the lesson.csv in `directory`, or else its other tables of that name, such as lesson.xlsx."""
    tables = sorted(file for file in directory.iterdir() if is_lesson_table(file))
    return [file for file in tables if file.name.casefold() == LESSON_FILE] or tables


def is_lesson_table(path: Path) -> bool:
    """Return whether `path` is named "lesson", with the suffix of a table."""
    return path.stem.casefold() == Path(LESSON_FILE).stem and path.suffix.lower() in TABLE_SUFFIXES


def read_lesson(lesson: Path, encoding: str | None = None, on_error: ErrorHandler = raise_error) -> list[Row]:
    """Return a lesson's rows.

    Args:
        lesson: Its directory or its table.
        encoding: The text encoding, if it is not UTF-8.
        on_error: Takes each error that parsing can continue after.

    Raises:
        BadInputError: The table is missing, ambiguous, empty or too long.
    """
    if not (tables := find_lesson_tables(lesson) if lesson.is_dir() else [lesson]):
        raise BadInputError(f"{lesson} has no {LESSON_FILE}, nor a lesson.xlsx.")
    path, *others = tables
    if others:
        raise BadInputError(f"{lesson} has both {path.name} and {others[0].name}. Name the one to use.")
    # "up" is as often a label as a heading, so it does not mark the header.
    table = read_table(
        path, str(path), lambda cell: _is_known_column(cell) and cell != "up", encoding, on_error
    )
    _validate_header(table, on_error)
    if not table.rows:
        raise BadInputError(f"{path} has no episodes: it is empty below its header.")
    if len(table.rows) > MAX_EPISODES:
        raise BadInputError(
            f"{path} has {len(table.rows):,} episodes, over the limit of {MAX_EPISODES:,}. Split it."
        )
    known = {
        index: heading.casefold()
        for index, heading in enumerate(table.header)
        if heading.casefold() in COLUMNS
    }
    try:
        table.validate_decimal_marks(
            [index for index, column in known.items() if column in {"start", "end", "fps"}]
        )
    except BadInputError as error:
        on_error(error)
    slots = {
        index: _parse_slot_role(heading)
        for index, heading in enumerate(table.header)
        if heading.casefold().startswith(_SLOT_PREFIX)
    }
    notes = {
        index: heading for index, heading in enumerate(table.header) if heading and index not in known | slots
    }
    return [
        Row(
            cells={column: cells[index] for index, column in known.items() if cells[index]},
            directory=path.parent,
            origin=f"{path} row {number} (line {line})",
            number=number,
            slots={role: cells[index] for index, role in slots.items()},
            notes={column: cells[index] for index, column in notes.items() if cells[index]},
            encoding=encoding,
        )
        for number, (line, cells) in enumerate(table.rows, 1)
    ]


def _is_known_column(column: str) -> bool:
    return column in COLUMNS or column.startswith(_SLOT_PREFIX)


def _parse_slot_role(heading: str) -> str:
    """A slot's name keeps its case, as in slot.coffeeDrink, unless the whole heading was capitalised."""
    name = heading[len(_SLOT_PREFIX) :].strip()
    return name.lower() if heading in {heading.upper(), heading.title()} else name


def _validate_header(table: Table, on_error: ErrorHandler) -> None:
    columns = [heading.casefold() for heading in table.header]
    for heading, column in zip(table.header, columns, strict=True):
        if column.startswith(_SLOT_PREFIX) and _parse_slot_role(column) in {"", *SCENE_ROLES}:
            on_error(
                BadInputError(
                    f'{table.name} header: "{heading}" needs the name of a role that has no column.'
                )
            )
        if not _is_known_column(column) and (intended := _find_similar_column(column, columns)):
            message = f'{table.name} header: the column "{heading}" looks like a misspelt "{intended}".'
            on_error(BadInputError(f"{message} Correct it, or rename it to keep it as a note."))
    if not any(map(_is_known_column, columns)):
        raise BadInputError(
            f"{table.name} has no header with a known column, such as audio, video or tracks."
        )


def _find_similar_column(column: str, columns: list[str]) -> str | None:
    for separator in "._ -:":
        head, _, tail = column.partition(separator)
        if tail and _is_misspelling(head, "slot"):
            return _SLOT_PREFIX + tail
    return next((known for known in COLUMNS if known not in columns and _is_misspelling(column, known)), None)


def _is_misspelling(heading: str, known: str) -> bool:
    is_anagram = sorted(heading) == sorted(known)
    differs_by_one = len(heading) == len(known) > 3 and sum(map(str.__ne__, heading, known, strict=True)) == 1
    is_similar = abs(len(heading) - len(known)) < 3 and SequenceMatcher(None, heading, known).ratio() >= 0.8
    return (is_anagram or differs_by_one or is_similar) and heading not in _ORDINARY_WORDS


_ORDINARY_WORDS = frozenset({"task", "test", "next", "mark", "state", "emotion", "option", "notion", "plot"})
