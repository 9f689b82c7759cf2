"""Discovered words as files: a table, Praat TextGrids, and a directory of clips for each word."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from showsay.client.discovery_results import Discovery, Segment
from showsay.client.requests.inputs import StrPath
from showsay.config.word_discovery import MAX_SEGMENTED_S
from showsay.errors import BadInputError
from showsay.formats.lesson.tables import write_table
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav

_MAX_NAME_BYTES = 200


def validate_output_directory(out: Path) -> None:
    """Raise `BadInputError` if an export to `out` would replace, or be mixed with, other files."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInputError(f"{out} is not an empty directory. Give a new path.")
    if not next(parent for parent in out.absolute().parents if parent.exists()).is_dir():
        raise BadInputError(f"{out} cannot be created, because a parent of it is a file. Give another path.")


def export(found: Discovery, out: StrPath) -> None:
    """Write segments.csv, textgrids/ and clips/. If this fails, it leaves none of them.

    Args:
        found: Words that were discovered in files, which are read again.
        out: A new or empty directory.

    Raises:
        BadInputError: `out` is not empty, or the words were discovered in an array.
    """
    validate_output_directory(out := Path(out))
    files = [file for file in found.durations if file is not None]
    if not files:
        raise BadInputError(
            "The discovery was made from samples, so it has no audio to export. Pass audio files instead."
        )
    by_file = defaultdict(list)
    for segment in found.segments:
        by_file[segment.file].append(segment)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as name:
        staging_directory, rows = Path(name), []
        (staging_directory / "textgrids").mkdir()
        for file, stem in zip(files, _generate_unique_stems(files), strict=True):
            text = format_textgrid(by_file[file], found.durations[file])
            (staging_directory / "textgrids" / f"{stem}.TextGrid").write_text(text, "utf-8")
            samples = read_audio(Path(file), max_duration_s=MAX_SEGMENTED_S)
            for segment in by_file[file]:
                clip = Path(
                    "clips",
                    _sanitize_file_name(segment.word),
                    f"{stem}_{round(segment.start * 1000):07}ms.wav",
                )
                (staging_directory / clip).parent.mkdir(parents=True, exist_ok=True)
                clip_samples = samples[round(segment.start * RATE_HZ) : round(segment.end * RATE_HZ)]
                (staging_directory / clip).write_bytes(encode_wav(clip_samples, RATE_HZ))
                rows.append(
                    [
                        _escape_path(file),
                        segment.start,
                        segment.end,
                        _sanitize_file_name(segment.word),
                        segment.distance,
                        clip,
                    ]
                )
        write_table(
            staging_directory / "segments.csv", ["file", "start", "end", "word", "distance", "clip"], rows
        )
        for path in list(staging_directory.iterdir()):
            path.replace(out / path.name)


def format_textgrid(segments: Sequence[Segment], duration_s: float) -> str:
    """Return `segments` in Praat's long text format, as one tier that tiles `duration_s`. Gaps are blank."""
    duration_s = max([duration_s, *(segment.end for segment in segments)])
    intervals, previous_end_s = [], 0.0
    for segment in segments:
        intervals += [
            (previous_end_s, segment.start, ""),
            (segment.start, segment.end, segment.word.replace('"', '""')),
        ]
        previous_end_s = segment.end
    intervals = [
        (start_s, end_s, text)
        for start_s, end_s, text in [*intervals, (previous_end_s, duration_s, "")]
        if start_s < end_s
    ]
    lines = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n',
        f"xmin = 0\nxmax = {duration_s}\ntiers? <exists>\nsize = 1\nitem []:\n    item [1]:",
        '        class = "IntervalTier"\n        name = "words"',
        f"        xmin = 0\n        xmax = {duration_s}\n        intervals: size = {len(intervals)}",
    ]
    for number, (start_s, end_s, text) in enumerate(intervals, 1):
        lines.append(f"        intervals [{number}]:")
        lines += [
            f"            {line}" for line in (f"xmin = {start_s}", f"xmax = {end_s}", f'text = "{text}"')
        ]
    return "\n".join([*lines, ""])


def _generate_unique_stems(files: Sequence[str]) -> Iterator[str]:
    """Each file's own name, by which Praat's scripts pair it, with a number after one that is taken."""
    used_stems: set[str] = set()
    for number, file in enumerate(files, 1):
        stem = _sanitize_file_name(Path(file).stem)
        while stem.casefold() in used_stems:
            stem += f"-{number}"
        used_stems.add(stem.casefold())
        yield stem


def _sanitize_file_name(name: str) -> str:
    """A name that is one plain file name on any system, and no formula in a spreadsheet."""
    truncated = name.encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")
    return re.sub(r'^[.=+@-]|[\x00-\x1f/\\:*?"<>|]', "_", truncated) or "_"


def _escape_path(file: str) -> str:
    """The same path, in a form that a spreadsheet cannot take for a formula."""
    text = file.encode(errors="replace").decode()
    return f"./{text}" if text[0] in "=+-@\t\r" else text
