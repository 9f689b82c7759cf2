"""Crash-safe writing of takes to a lesson: every episode that was reported as saved survives."""

import csv
import fcntl
import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from showsay.edge.session.capture import Take
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import COLUMNS, LESSON_FILE, Row
from showsay.formats.lesson.tables import read_table, write_table
from showsay.formats.media.writers import encode_wav
from showsay.rpc import converters
from showsay.utils.atomic_file import fsync_path, write_atomically

_EPISODES_DIRECTORY = "episodes"
_STAGING_DIRECTORY = ".unfinished"

type Cells = dict[str, str]


@contextmanager
def open_lesson_writer(directory: Path, speaker: str = "") -> Iterator[LessonWriter]:
    """Create or open a lesson, lock it, and yield its writer.

    Args:
        directory: The lesson's directory.
        speaker: The speaker column of new episodes, if not empty.

    Raises:
        BadInputError: `directory` holds unrelated files, or another command has locked it.
    """
    is_lesson = (directory / _EPISODES_DIRECTORY).is_dir() or (directory / LESSON_FILE).is_file()
    if directory.is_file() or (directory.exists() and not is_lesson and any(directory.glob("[!.]*"))):
        raise BadInputError(f"{directory} is not empty, and has no {LESSON_FILE}. Give another directory.")
    (directory / _EPISODES_DIRECTORY).mkdir(parents=True, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise BadInputError(f"Another command is recording into {directory}.") from error
        yield LessonWriter(directory, speaker)
    finally:
        os.close(descriptor)


class LessonWriter:
    """Adds and deletes episodes. Each change rereads the table, so users may edit labels meanwhile."""

    def __init__(self, directory: Path, speaker: str) -> None:
        self.directory, self._speaker = directory, speaker
        self._added_rows: dict[str, Row] = {}
        self._read_table()

    def add_episode(self, take: Take, replaces: str | None = None) -> str:
        """Save `take` durably.

        Args:
            take: The audio, and at least one frame.
            replaces: An episode to delete. The new one inherits its row, with any labels.

        Returns:
            The episode's name, which is its directory relative to the lesson.
        """
        used_numbers = [
            int(entry.name)
            for entry in (self.directory / _EPISODES_DIRECTORY).iterdir()
            if entry.name.isdecimal()
        ]
        name = f"{_EPISODES_DIRECTORY}/{max(used_numbers, default=0) + 1:04}"
        staging_directory = self.directory / _EPISODES_DIRECTORY / _STAGING_DIRECTORY
        shutil.rmtree(staging_directory, ignore_errors=True)
        cells = {
            column: f"{name}/{file}" for column, file in _write_episode_files(take, staging_directory).items()
        }
        staging_directory.rename(self.directory / name)
        fsync_path(self.directory / _EPISODES_DIRECTORY)
        self._added_rows[name] = Row(dict(cells), self.directory)
        if self._speaker:
            cells["speaker"] = self._speaker
        header, rows = self._read_table()
        if replaced_row := next(
            (row for row in rows if replaces and _belongs_to_episode(row, replaces)), None
        ):
            replaced_row.update(cells)
        else:
            rows.append(cells)
        self._write_table(
            header + [column for column in cells if column not in map(str.casefold, header)], rows
        )
        if replaces:
            shutil.rmtree(self.directory / replaces, ignore_errors=True)
        return name

    def get_row(self, name: str) -> Row:
        """Return the media columns of the episode that `add_episode` returned as `name`."""
        return self._added_rows[name]

    def delete_episode(self, name: str) -> None:
        """Delete the row and the files of the episode called `name`."""
        header, rows = self._read_table()
        self._write_table(header, [row for row in rows if not _belongs_to_episode(row, name)])
        shutil.rmtree(self.directory / name, ignore_errors=True)

    def _read_table(self) -> tuple[list[str], list[Cells]]:
        path = self.directory / LESSON_FILE
        if not path.exists():
            return [], []
        table = read_table(path, str(path), COLUMNS.__contains__)
        header = [heading or f"column {number}" for number, heading in enumerate(table.header, 1)]
        return header, [dict(zip(map(str.casefold, header), cells, strict=True)) for _, cells in table.rows]

    def _write_table(self, header: list[str], rows: list[Cells]) -> None:
        lines = [header, *([row.get(heading.casefold(), "") for heading in header] for row in rows)]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(lines)
        with write_atomically(self.directory / LESSON_FILE, durable=True) as file:
            file.write(text.getvalue().encode())


def _belongs_to_episode(row: Cells, name: str) -> bool:
    return row.get("audio", "").replace("\\", "/").startswith(f"{name}/")


def _write_episode_files(take: Take, directory: Path) -> Cells:
    """Write and fsync an episode's files, and return their names by lesson column."""
    files = {"audio": "audio.wav", "video": "colour", "times": "times.csv"}
    if has_depth := bool(take.frames[0].depth_png):
        files |= {"depth": "depth", "camera": "camera.json"}
        (directory / files["depth"]).mkdir(parents=True)
        (directory / files["camera"]).write_text(
            json.dumps(asdict(converters.camera_from_proto(take.frames[0].camera)))
        )
    (directory / files["video"]).mkdir(parents=True)
    (directory / files["audio"]).write_bytes(encode_wav(take.samples, take.rate_hz))
    times = []
    for number, frame in enumerate(take.frames, 1):
        (directory / files["video"] / f"{number:04}.jpg").write_bytes(frame.colour_jpeg)
        if has_depth:
            (directory / files["depth"] / f"{number:04}.png").write_bytes(frame.depth_png)
        time_s = f"{frame.time_s - take.start_s:.4f}"
        times.append([number, time_s, time_s if has_depth else ""])
    write_table(directory / files["times"], ["frame", "video_s", "depth_s"], times)
    for path in *directory.rglob("*"), directory:
        fsync_path(path)
    return files
