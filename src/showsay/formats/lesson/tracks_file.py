"""Tracks files with their optional columns: each object's size, shape and color, and the image size."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import pi
from pathlib import Path

from showsay.algorithms.image_plane import get_image_size
from showsay.arrays import Floats
from showsay.domain.meaning import normalize_name
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.sidecar_files import (
    TracksTable,
    is_missing_value,
    parse_positions,
    read_tracks_table,
)
from showsay.formats.lesson.tables import parse_number
from showsay.formats.rgbd.tracks import HAND_TRACK_NAMES, MAX_EXTENT_M, format_anonymous_name
from showsay.scene import Camera, Footprint, Opening, Scene, Track

_FOOTPRINT_COLUMNS = "footprint_length", "footprint_width", "footprint_yaw"
_OPENING_COLUMNS = "opening_diameter", "opening_depth"
_ATTRIBUTE_COLUMNS = "color", "width", "height", *_FOOTPRINT_COLUMNS, *_OPENING_COLUMNS, "flat_top"
_BOOLEANS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_IMAGE_COLUMNS = "image_width", "image_height"
_MAX_IMAGE_SIDE_PX = 2**16

type _Cells = Mapping[str, tuple[int, str]]  # by column: a line number and that line's cell


@dataclass(frozen=True)
class TracksFile:
    tracks: Sequence[Track]  # on the file's axes, in meters or, with `camera`, in its pixels
    camera: Camera | None  # only its size is known


def read_tracks_file(path: Path, name: str, encoding: str | None = None, unit: str = "") -> TracksFile:
    """Read a tracks file. Each attribute of an object is taken from its first row that has one.

    Args:
        path: A CSV file or a workbook.
        name: What error messages call the file.
        encoding: The text encoding, if it is not UTF-8.
        unit: The unit of positions and sizes (m, cm, mm or in), if the header gives none.

    Raises:
        BadInputError: A required column is missing, or a cell is invalid.
    """
    table = read_tracks_table(path, name, encoding, unit)
    positions, cells = parse_positions(table), _find_first_cells(table)
    with error_context(name, " "):
        tracks = [
            _build_track(track_id, object_name, rows, cells[normalize_name(object_name)], table.length_scale)
            for track_id, (object_name, rows) in enumerate(positions.items(), 1)
        ]
        return TracksFile(tracks, _parse_camera(cells.values()))


def format_tracks_file(scene: Scene) -> str:
    """Return the CSV text that `read_tracks_file` reads back to the scene's geometry.

    Positions are in the table's frame, because no `up` axis can express a tilted camera's. Those of a scene
    in the image frame are in pixels. An object without a unique name is written as anonymous.
    """
    image_size = get_image_size(scene) if scene.frame == "image" else None
    name_counts = Counter(normalize_name(track.name) for track in scene.tracks if track.name)
    rows = []
    for track in scene.tracks:
        folded_name = normalize_name(track.name or "")
        is_identifying = name_counts[folded_name] == 1 and folded_name not in HAND_TRACK_NAMES
        name = track.name if is_identifying else format_anonymous_name(track.id)
        positions = scene.to_user_frame(track.positions_m) if image_size else track.positions_m
        attributes = [*_format_attributes(track), *(image_size or ())]
        rows += [
            [f"{time_s:.6f}", name, *(f"{value:.5f}" for value in position), *attributes]
            for time_s, position in zip(track.times_s, positions, strict=True)
        ]
    header = ["t", "object", "x", "y", "z", *_ATTRIBUTE_COLUMNS, *(_IMAGE_COLUMNS if image_size else ())]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def format_color(color: tuple[int, int, int]) -> str:
    """Return an sRGB color as #rrggbb."""
    return f"#{bytes(color).hex()}"


def _format_attributes(track: Track) -> list[str]:
    footprint, opening = track.footprint, track.opening
    values = [track.width_m, track.height_m]
    values += [footprint.length_m, footprint.width_m, footprint.yaw_rad] if footprint else [None] * 3
    values += [opening.diameter_m, opening.depth_m] if opening else [None] * 2
    color = format_color(track.color) if track.color else ""
    flat_top = "" if track.has_flat_top is None else str(int(track.has_flat_top))
    return [color, *("" if value is None else f"{value:.5f}" for value in values), flat_top]


def _find_first_cells(tracks_table: TracksTable) -> Mapping[str, _Cells]:
    """Return the first non-empty cell of each optional column, by folded object name."""
    table = tracks_table.table
    (object_index,) = table.require_columns("object")
    first_cells: dict[str, dict[str, tuple[int, str]]] = defaultdict(dict)
    for column in (*_ATTRIBUTE_COLUMNS, *_IMAGE_COLUMNS):
        if (index := table.find_column(column)) is None:
            continue
        if column not in {"color", "flat_top"}:
            table.validate_decimal_marks([*tracks_table.axis_indices, index])
        for line, cells in table.rows:
            if not is_missing_value(cells[index]):
                first_cells[normalize_name(cells[object_index])].setdefault(column, (line, cells[index]))
    return first_cells


def _build_track(track_id: int, name: str, rows: Floats, cells: _Cells, length_scale: float) -> Track:
    def parse_length(column: str) -> float:
        return _parse_number(cells, column, 0, MAX_EXTENT_M / length_scale) * length_scale

    footprint = opening = None
    if _has_columns(cells, _FOOTPRINT_COLUMNS):
        length_m, width_m = parse_length("footprint_length"), parse_length("footprint_width")
        yaw_rad = _parse_number(cells, "footprint_yaw", -2 * pi, 2 * pi)
        if length_m < width_m:
            length_m, width_m, yaw_rad = width_m, length_m, yaw_rad + pi / 2
        footprint = Footprint(length_m, width_m, (yaw_rad + pi / 2) % pi - pi / 2)
    if _has_columns(cells, _OPENING_COLUMNS):
        opening = Opening(parse_length("opening_diameter"), parse_length("opening_depth"))
    return Track(
        track_id,
        rows[:, 0],
        rows[:, 1:],
        width_m=parse_length("width") if "width" in cells else None,
        height_m=parse_length("height") if "height" in cells else None,
        name=name,
        footprint=footprint,
        color=_parse_color(*cells["color"]) if "color" in cells else None,
        opening=opening,
        has_flat_top=_parse_flat_top(*cells["flat_top"]) if "flat_top" in cells else None,
    )


def _parse_camera(cells_by_object: Iterable[_Cells]) -> Camera | None:
    for cells in cells_by_object:
        if _has_columns(cells, _IMAGE_COLUMNS):
            width, height = (_parse_number(cells, column, 1, _MAX_IMAGE_SIDE_PX) for column in _IMAGE_COLUMNS)
            return Camera(round(width), round(height))
    return None


def _has_columns(cells: _Cells, columns: Sequence[str]) -> bool:
    """Return whether a group of columns is filled. A partly filled group is an error."""
    present = [column for column in columns if column in cells]
    if present and len(present) < len(columns):
        raise BadInputError(f"line {cells[present[0]][0]}: {present[0]} needs all of {', '.join(columns)}")
    return bool(present)


def _parse_number(cells: _Cells, column: str, minimum: float, maximum: float) -> float:
    line, cell = cells[column]
    with error_context(f"line {line}"):
        if not minimum <= (value := parse_number(cell, column)) <= maximum:
            raise BadInputError(f"{column} is {cell}, but must be from {minimum:g} to {maximum:g}")
    return value


def _parse_flat_top(line: int, cell: str) -> bool:
    value = re.sub(r"[.,]0+$", "", cell.casefold())  # a column with empty cells is often saved as floats
    if value not in _BOOLEANS:
        raise BadInputError(f'line {line}: flat_top is "{cell}", but must be 1 or 0')
    return _BOOLEANS[value]


def _parse_color(line: int, cell: str) -> tuple[int, int, int]:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", cell):
        raise BadInputError(f'line {line}: color is "{cell}", but must have the form #rrggbb')
    red, green, blue = bytes.fromhex(cell[1:])
    return red, green, blue
