"""Browser uploads, in temporary batches that are deleted when they are no longer referenced."""

import re
from collections import defaultdict
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from cachetools import TTLCache

from showsay.config.limits import MAX_FILE_BYTES
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import NO_DEPTH, Row, is_lesson_table, read_lesson
from showsay.formats.media.file_types import IMAGE_SUFFIXES, TABLE_SUFFIXES

_BATCH_TIMEOUT_S = 3600  # between two files of a batch
_MAX_BATCHES = 100
_FILE_COLUMNS = "audio", "video", "depth", "camera", "times", "image", "mask", "tracks"
_AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".aac", ".weba", ".aiff"})
_STREAM_SUFFIX = re.compile(r"[-_. ]?(depth|mask|colou?r|rgb)$", re.IGNORECASE)


class UploadBatch:
    """The files of one upload, in a temporary directory."""

    def __init__(self) -> None:
        self._temporary_directory = TemporaryDirectory(prefix="showsay-upload-")
        self.directory = Path(self._temporary_directory.name).resolve()

    def list_files(self) -> list[Path]:
        """Return the sorted paths of all files that are not hidden."""
        return sorted(path for path in self.directory.rglob("*") if path.is_file() and path.name[0] != ".")

    def read_rows(self) -> list[Row]:
        """Return the lesson's rows or, with no lesson table, one row for each group of same-named files.

        Raises:
            BadInputError: The batch is empty or ambiguous, or a table names a file outside it.
        """
        files = self.list_files()
        lessons = sorted({path.parent for path in files if is_lesson_table(path)})
        with self.shorten_error_paths():
            rows = (
                [row for path in lessons for row in read_lesson(path)]
                if lessons
                else self._group_files_by_name(files)
            )
        if not rows:
            raise BadInputError("No file arrived. Choose the files again.")
        return [self._validate_row_paths(row) for row in rows]

    def build_single_row(self) -> Row:
        """Return all files as one episode, or raise `BadInputError` if two map to the same column."""
        return self._build_row(self.list_files())

    @contextmanager
    def shorten_error_paths(self) -> Iterator[None]:
        """Remove the temporary directory from the message of any `BadInputError`."""
        try:
            yield
        except BadInputError as error:
            raise type(error)(self._strip_directory(str(error))) from error

    def _group_files_by_name(self, files: list[Path]) -> list[Row]:
        cameras, groups = [path for path in files if _infer_column(path) == "camera"], defaultdict(list)
        shared_cameras = cameras if len(cameras) == 1 else []
        for path in files:
            if path not in shared_cameras:
                groups[path.parent, _STREAM_SUFFIX.sub("", path.stem)].append(path)
        rows = []
        for group in groups.values():
            has_depth = any(_infer_column(path) == "depth" for path in group)
            rows.append(self._build_row(group + shared_cameras if has_depth else group))
        return rows

    def _build_row(self, files: list[Path]) -> Row:
        cells: dict[str, str] = {}
        for path in files:
            name = self._strip_directory(str(path))
            if (existing_name := cells.setdefault(_infer_column(path), name)) != name:
                raise BadInputError(
                    f"{existing_name} and {name} both look like one episode's {_infer_column(path)}."
                    " Leave one out, or add a lesson.csv."
                )
        return Row(
            cells, self.directory, cells.get("video") or cells.get("audio") or ", ".join(cells.values())
        )

    def _validate_row_paths(self, row: Row) -> Row:
        """Reject paths outside the batch, without revealing whether they exist."""
        row = replace(row, origin=self._strip_directory(row.origin))
        for column in row.cells.keys() & _FILE_COLUMNS:
            try:
                is_inside = row.cells[column] == NO_DEPTH or row.path(column).resolve().is_relative_to(
                    self.directory
                )
            except BadInputError:
                is_inside = False
            if not is_inside:
                raise BadInputError(
                    f"{row.origin}: {row.cells[column]} is not among the files. Drop the whole folder."
                )
        return row

    def _strip_directory(self, text: str) -> str:
        return text.replace(f"{self.directory}/", "")


class UploadStore:
    """Batches that are being uploaded. It is not thread-safe: use it only on the event loop."""

    def __init__(self) -> None:
        self._batches: TTLCache[str, UploadBatch] = TTLCache(_MAX_BATCHES, _BATCH_TIMEOUT_S)

    async def receive(self, batch_id: str, name: str, chunks: AsyncIterable[bytes]) -> None:
        """Write one file to a batch. A failed write discards the whole batch.

        Args:
            batch_id: Chosen by the browser.
            name: The file's path within the batch.
            chunks: Its content.

        Raises:
            BadInputError: `name` escapes the batch, or the file is too large or cannot be written.
        """
        relative_path = PurePosixPath(name)
        if (
            not relative_path.parts
            or relative_path.is_absolute()
            or ".." in relative_path.parts
            or "\0" in name
        ):
            raise BadInputError(
                f"The file name {name!r:.80} is invalid. It must be a relative path inside the upload"
                " directory."
            )
        batch = self._batches.get(batch_id) or UploadBatch()
        self._batches[batch_id] = batch
        try:
            (path := batch.directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > MAX_FILE_BYTES:
                        raise BadInputError(
                            f"{name} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Cut it."
                        )
                    file.write(chunk)
        except BaseException as error:
            self._batches.pop(batch_id, None)
            if isinstance(error, OSError):
                raise BadInputError(
                    f"{name} cannot be stored: {error.strerror}. Fix the cause, and upload it again."
                ) from error
            raise
        self._batches[batch_id] = batch

    def pop_batch(self, batch_id: str) -> UploadBatch:
        """Remove and return the batch `batch_id`, or an empty batch if it is unknown."""
        return self._batches.pop(batch_id, None) or UploadBatch()


def _infer_column(path: Path) -> str:
    suffix, stream_match = path.suffix.lower(), _STREAM_SUFFIX.search(path.stem)
    if suffix == ".json":
        return "camera"
    if suffix in _AUDIO_SUFFIXES:
        return "audio"
    if suffix in TABLE_SUFFIXES:
        return "tracks"
    if stream_match and stream_match[1].lower() in {"depth", "mask"}:
        return stream_match[1].lower()
    return "image" if suffix in IMAGE_SUFFIXES else "video"
