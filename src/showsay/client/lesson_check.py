"""Finds every problem of a lesson at once, locally and without storing anything."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from showsay.client.file_upload import FileAttachments
from showsay.client.requests.inputs import StrPath
from showsay.client.requests.lesson_rows import assemble_episode, build_row_audio, build_row_visual_input
from showsay.config.limits import MAX_EPISODE_S, MAX_SESSION_S, MAX_UTTERANCE_S
from showsay.errors import BadInputError, error_context
from showsay.formats import episode_validation
from showsay.formats.lesson.parallel_text import read_parallel_lesson
from showsay.formats.lesson.reader import NO_DEPTH, Row, read_lesson
from showsay.formats.media.audio import read_audio
from showsay.formats.rgbd.frames import iter_frames, read_still
from showsay.formats.rgbd.tracks import build_scene_from_tracks
from showsay.rpc.episode_messages import span_from_proto
from showsay.v1.episode_pb2 import Audio, Episode, Sight

_FILE_COLUMNS = "audio", "video", "depth", "camera", "times", "image", "mask", "tracks"


@dataclass(frozen=True)
class Problem:
    """One reason for which `teach` would reject a lesson."""

    row: int | None  # None for the table as a whole
    message: str


@dataclass(frozen=True)
class CheckResult:
    """The number of rows that were checked, and their problems."""

    rows: int
    problems: list[Problem]


def check(
    lesson: StrPath,
    meanings: StrPath | None = None,
    *,
    encoding: str | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> CheckResult:
    """Read every file as `teach` would, and return the problems. It needs no server, and runs no model.

    Args:
        lesson: A lesson's directory or table or, with `meanings`, a text file.
        meanings: A file of conceptual structures, parallel to `lesson`.
        encoding: The text encoding, if it is not UTF-8.
        progress: Takes a stage's name and its completed fraction.
    """
    problems: list[Problem] = []

    def record_problem(error: BadInputError) -> None:
        problems.append(Problem(None, str(error)))

    try:
        if meanings:
            rows = read_parallel_lesson(Path(lesson), Path(meanings), encoding, record_problem)
        else:
            rows = read_lesson(Path(lesson), encoding, record_problem)
    except BadInputError as error:
        record_problem(error)
        return CheckResult(0, problems)
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        for checked_count, (row, messages) in enumerate(
            zip(rows, pool.map(_find_row_problems, rows, buffersize=32), strict=True), 1
        ):
            problems += [Problem(row.number, f"{row.origin}: {message}") for message in messages]
            if progress:
                progress("Checking", checked_count / len(rows))
    return CheckResult(len(rows), problems)


def _find_row_problems(row: Row) -> list[str]:
    messages: list[str] = []

    @contextmanager
    def collect_errors() -> Iterator[None]:
        try:
            yield
        except BadInputError as error:
            messages.append(str(error))

    for column in _FILE_COLUMNS:
        if row.cells.get(column, NO_DEPTH) != NO_DEPTH:
            with collect_errors():
                row.path(column)
    attachments, audio, visual_input = FileAttachments(), None, None
    with collect_errors():
        audio = build_row_audio(row, attachments)
    with collect_errors():
        visual_input = build_row_visual_input(row, attachments)
    episode = assemble_episode(row, audio, visual_input)
    is_session = episode_validation.may_be_session(episode)
    # A row whose files could not be read is not empty, though its episode is.
    placeholder = Episode(audio=Audio()) if messages else Episode()
    placeholder.MergeFrom(episode)
    with collect_errors():
        episode_validation.validate_episode(placeholder)
    if audio:
        with collect_errors(), error_context(audio.file.name, " "):
            max_duration_s = MAX_SESSION_S if is_session else MAX_UTTERANCE_S
            read_audio(attachments.get_source(audio.file), span_from_proto(audio.span), max_duration_s)
    if visual_input:
        with collect_errors():
            _decode_visual_input(visual_input, attachments, MAX_SESSION_S if is_session else MAX_EPISODE_S)
    return list(dict.fromkeys(messages))


def _decode_visual_input(visual_input: Sight, attachments: FileAttachments, max_duration_s: float) -> None:
    if visual_input.HasField("tracks"):
        build_scene_from_tracks(visual_input.tracks, max_duration_s)
    elif visual_input.HasField("still"):
        read_still(visual_input.still, attachments)
    else:
        deque(iter_frames(visual_input.recording, attachments, max_duration_s=max_duration_s), 0)
