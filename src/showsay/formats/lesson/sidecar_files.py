"""The files that go with a recording: tracks, frame times and the camera."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import normalize_name
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.tables import Table, parse_number, read_table
from showsay.scene import Camera, DepthCamera

_MISSING_VALUES = frozenset({"", "nan", "na", "n/a", "null", "none", "-", "#n/a"})
_TRACK_COLUMNS = "t", "object", "x", "y", "z"
_METERS_PER_UNIT = {"m": 1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "inch": 0.0254, "inches": 0.0254}
_SECONDS_PER_UNIT = {"s": 1, "sec": 1, "ms": 1e-3, "ns": 1e-9}
_MAX_REPORTED_ERRORS = 5  # for one file
_DEPTH_SCALE_KEYS = "depth_scale", "depthscale", "depth_units", "depth_unit"
_MAX_NORMALIZED_FOCAL_LENGTH = 10


@dataclass(frozen=True)
class TracksTable:
    """A tracks file's cells, with the units that its header declares."""

    table: Table  # its header is folded, and has no units
    axis_indices: list[int]  # of the columns x, y and any z
    time_scale: float  # seconds per unit of t
    length_scale: float  # meters per unit of the positions


def is_missing_value(cell: str) -> bool:
    """Return whether a cell is empty, or holds a marker such as NaN."""
    return cell.casefold() in _MISSING_VALUES


def read_tracks(path: Path, name: str, encoding: str | None = None, unit: str = "") -> dict[str, Floats]:
    """Read only the positions of a tracks file. See `read_tracks_table` and `parse_positions`."""
    return parse_positions(read_tracks_table(path, name, encoding, unit))


def read_tracks_table(path: Path, name: str, encoding: str | None = None, unit: str = "") -> TracksTable:
    """Read a tracks file's cells and validate its header.

    Args:
        path: A CSV file or a workbook.
        name: What error messages call the file.
        encoding: The text encoding, if it is not UTF-8.
        unit: The unit of the positions (m, cm, mm or in), if the header gives none.

    Raises:
        BadInputError: A required column is missing or repeated, or the units conflict.
    """
    table = read_table(path, name, lambda cell: _split_heading(cell)[0] in _TRACK_COLUMNS, encoding)
    units = [_split_heading(heading)[1] for heading in table.header]
    table = replace(table, header=[_split_heading(heading)[0] for heading in table.header])
    time_index, _, *axes = table.require_columns("t", "object", "x", "y")
    if (z_index := table.find_column("z")) is not None and not all(
        is_missing_value(cells[z_index]) for _, cells in table.rows
    ):
        axes.append(z_index)
    with error_context(name):
        if duplicate := next((column for column in _TRACK_COLUMNS if table.header.count(column) > 1), None):
            raise BadInputError(f"it has two columns for {duplicate}")
        length_unit = _resolve_length_unit([units[axis] for axis in axes], unit)
        return TracksTable(
            table,
            axes,
            _get_unit_scale(units[time_index], _SECONDS_PER_UNIT),
            _get_unit_scale(length_unit, _METERS_PER_UNIT),
        )


def parse_positions(tracks_table: TracksTable) -> dict[str, Floats]:
    """Return each object's (T, 4) rows of t, x, y and z, in seconds and meters and with rising times.

    Raises:
        BadInputError: A cell is invalid, an object has two positions at one time, or there are no positions.
    """
    table, axes, name = tracks_table.table, tracks_table.axis_indices, tracks_table.table.name
    time_index, object_index = table.require_columns("t", "object")
    scales = [tracks_table.time_scale, *[tracks_table.length_scale] * 3]
    table.validate_decimal_marks([time_index, *axes])
    spellings: dict[str, str] = {}
    positions: dict[str, dict[float, list[float]]] = defaultdict(dict)
    errors = []
    for line, cells in table.rows:
        if any(is_missing_value(cells[axis]) for axis in axes):
            continue
        try:
            if not cells[object_index]:
                raise BadInputError("object is empty")
            position = [parse_number(cells[axis], table.header[axis]) for axis in axes] + [0.0] * (
                3 - len(axes)
            )
            track = positions[spellings.setdefault(normalize_name(cells[object_index]), cells[object_index])]
            if track.setdefault(parse_number(cells[time_index], "t"), position) != position:
                raise BadInputError(
                    f"{cells[object_index]} has two positions at t = {cells[time_index]}. Give each object"
                    " its own name"
                )
        except BadInputError as error:
            errors.append(f"line {line}: {error}")
    if errors:
        reported = errors[:_MAX_REPORTED_ERRORS]
        if len(errors) > len(reported):
            reported.append(f"and {len(errors) - len(reported)} more lines")
        raise BadInputError(f"{name} {'; '.join(reported)}")
    if not positions:
        raise BadInputError(f"{name} has no positions")
    return {
        object_name: np.array([[t, *xyz] for t, xyz in sorted(track.items())]) * scales
        for object_name, track in positions.items()
    }


def _split_heading(heading: str) -> tuple[str, str]:
    """The column and the unit in a heading such as x_mm or "X (mm)"."""
    match = re.fullmatch(
        r"([txyz])(?:_(m|cm|mm|in|inch|inches|s|ms|ns)|\s*[(\[]\s*(\w+)\s*[)\]])", normalize_name(heading)
    )
    return (match[1], match[2] or match[3]) if match else (normalize_name(heading).replace(" ", "_"), "")


def _resolve_length_unit(header_units: list[str], lesson_unit: str) -> str:
    if len(units := {*header_units, normalize_name(lesson_unit)} - {""}) > 1:
        raise BadInputError(
            f"its position columns have different units: {' and '.join(sorted(units))}. Use one"
        )
    return units.pop() if units else ""


def _get_unit_scale(unit: str, scales: Mapping[str, float]) -> float:
    if unit and unit not in scales:
        raise BadInputError(f'the unit "{unit}" is not one of {", ".join(scales)}')
    return scales.get(unit, 1)


def read_times(path: Path, name: str, encoding: str | None = None) -> tuple[list[float], list[float]]:
    """Return the color and the depth frame times at `path`.

    A stream with fewer frames leaves its last cells empty.
    """
    table = read_table(path, name, {"frame", "video_s", "depth_s"}.__contains__, encoding)
    times_s: tuple[list[float], list[float]] = [], []
    columns = table.require_columns("video_s") + (
        [] if (depth_index := table.find_column("depth_s")) is None else [depth_index]
    )
    for column, stream_times_s in zip(columns, times_s, strict=False):
        for line, cells in table.rows:
            with error_context(f"{name} line {line}"):
                if cells[column]:
                    stream_times_s.append(parse_number(cells[column], table.header[column]))
    return sorted(times_s[0]), sorted(times_s[1])


def read_camera(path: Path, name: str) -> Camera:
    """Return the intrinsics in the JSON file at `path`.

    An invalid file is a `BadInputError` that says `name`.
    """
    return _parse_intrinsics(_read_camera_file(path, name), name)


def read_cameras(path: Path, name: str) -> tuple[Camera, DepthCamera | None]:
    """Like `read_camera`, and also return the file's "depth" camera, if depth is not registered to color."""
    camera = _parse_intrinsics(content := _read_camera_file(path, name), name)
    if "depth" not in content:
        return camera, None
    name = f'"depth" in {name}'
    values, pose = _casefold_keys(content["depth"], name), np.eye(4)
    try:
        pose[:3, :3] = np.array(values.get("rotation", np.eye(3)), float).reshape(3, 3)
        pose[:3, 3] = np.array(values["translation_m"], float).reshape(3)
    except (KeyError, TypeError, ValueError) as error:
        raise BadInputError(f"{name} needs translation_m of 3 numbers, and any rotation of 9") from error
    depth_camera = _parse_intrinsics(values, name)
    if depth_camera.depth_unit_m != Camera.depth_unit_m:
        camera = replace(camera, depth_unit_m=depth_camera.depth_unit_m)
    return camera, DepthCamera(depth_camera, pose)


def _read_camera_file(path: Path, name: str) -> dict[str, Any]:
    try:
        return _casefold_keys(json.loads(path.read_bytes()), name)
    except ValueError as error:
        raise BadInputError(f"{name} is not a JSON object ({error})") from error
    except OSError as error:
        raise BadInputError(f"{name} cannot be read ({error.strerror})") from error


def _casefold_keys(values: object, name: str) -> dict[str, Any]:
    if not isinstance(values, dict):
        raise BadInputError(f"{name} is not a JSON object")
    return {key.casefold(): value for key, value in values.items()}


def _parse_intrinsics(values: dict[str, Any], name: str) -> Camera:
    keys = [field.name for field in fields(Camera)]
    with error_context(name):
        values = values | {"depth_unit_m": _parse_depth_unit_m(values)}
    if missing := [key for key in keys if key not in values]:
        raise BadInputError(f"{name} has no {', '.join(missing)}")
    with error_context(name):
        width, height, *other_values = (parse_number(str(values[key]), key) for key in keys)
        if not 0 < min(width, height) <= max(width, height) < 2**16:
            raise BadInputError(
                f"width and height are {width:g} and {height:g}, but must be positive pixel counts below"
                " 65,536"
            )
    return _convert_to_pixels(Camera(round(width), round(height), *other_values))


def _parse_depth_unit_m(values: Mapping[str, Any]) -> float:
    units_m = {
        key: _convert_depth_scale(parse_number(str(values[key]), key))
        for key in _DEPTH_SCALE_KEYS
        if key in values
    }
    if "depth_unit_m" in values:
        units_m["depth_unit_m"] = parse_number(str(values["depth_unit_m"]), "depth_unit_m")
    unit_m = next(reversed(units_m.values()), Camera.depth_unit_m)
    if not np.allclose(list(units_m.values()), unit_m, rtol=1e-3):
        conflicting = " and ".join(f"{key} {values[key]}" for key in units_m)
        raise BadInputError(f"{conflicting} are different depth units. Keep only depth_unit_m")
    return unit_m


def _convert_depth_scale(scale: float) -> float:
    """Return meters per unit. The ranges of the three conventions do not overlap for any real sensor."""
    if scale >= 100:  # units per meter, as in Open3D
        return 1 / scale
    if scale > 0.01:  # millimeters per unit, as in BOP
        return scale / 1000
    return scale  # meters per unit, as in RealSense


def _convert_to_pixels(camera: Camera) -> Camera:
    """Scale intrinsics that are fractions of the image's size. Others are returned unchanged."""
    is_centered = 0 < camera.cx < 1 and 0 < camera.cy < 1
    if not (is_centered and max(camera.fx, camera.fy) < _MAX_NORMALIZED_FOCAL_LENGTH):
        return camera
    # Equal focal lengths were both divided by the longer side; otherwise each by its own.
    is_isotropic = np.isclose(camera.fx, camera.fy, rtol=0.02)
    longer_px = max(camera.width, camera.height)
    return replace(
        camera,
        fx=camera.fx * (longer_px if is_isotropic else camera.width),
        fy=camera.fy * (longer_px if is_isotropic else camera.height),
        cx=camera.cx * camera.width - 0.5,
        cy=camera.cy * camera.height - 0.5,
    )
