"""Checks a scene's scale, axes and position against any table, and against the scenes that were taught.

Statistics of the taught scenes are medians, so a minority of faulty episodes does not shift them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from showsay.arrays import Floats
from showsay.scene import Scene
from showsay_ptmove.domain.learner_state import GEOMETRY_MODEL, ModelBlob
from showsay_ptmove.domain.scene_geometry import UP, SceneGeometry, TaughtGeometry


@dataclass(frozen=True)
class GeometryCheckConfig:
    """Set outside the ranges of ecat-events, ecat-slide, OSD, rgbd-tables and simulated lessons."""

    extent_range_m: tuple[float, float] = 0.01, 4.0  # of any scene with several objects
    camera_height_range_m: tuple[float, float] = 0.03, 3.5
    camera_distance_range_m: tuple[float, float] = 0.2, 4.5  # to the middle of the objects
    center_height_range_m: tuple[float, float] = -0.01, 0.2  # of an object on a table at z = 0
    min_reference_count: int = 3  # of taught scenes, to compare a scene with
    max_depth_ratio: float = 1.8  # of both the camera's height and the objects' size, to the taught ones
    max_extent_ratio: float = 3.0  # to the median taught extent, for a scene over `min_large_extent_m`
    min_large_extent_m: float = 2.3
    min_extent_ratio: float = 0.2  # likewise, and of the distance from the origin
    height_tolerance_m: float = 0.012
    height_mad_ratio: float = 4.5  # the range of resting heights, in median absolute deviations
    min_height_misfit_m: float = 0.03  # outside that range, for another axis to be tried
    max_lift_m: float = 0.35  # an object this far above the others may be held there
    max_level_offset_m: float = 0.35  # from the nearest taught scene
    max_horizontal_offset_m: float = 1.5  # likewise
    max_level_spread_m: float = 0.04  # the median, over a level lesson's scenes, of their resting heights
    max_level_spread_ratio: float = 0.15  # along a lesson's true up axis, to the spread along z
    min_vertical_travel_m: float = 0.05


CONFIG = GeometryCheckConfig()

_OTHER_AXES = np.array([[0, 0, -1], [0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0]], float)
_UNIT_ADVICE = "Check their unit, and name it in the header, as in x_mm or x_in, or in a unit column."
_DEPTH_ADVICE = "Check the depth unit: depth_unit_m in the camera file."


@dataclass(frozen=True)
class GeometryProblem:
    """Why a scene's geometry is doubted."""

    reason: str  # sentences that name the cause
    is_fatal: bool = True  # otherwise the scene is plausible, and only unlike those that were taught


def load_taught_geometry(models: Mapping[str, ModelBlob]) -> TaughtGeometry:
    """Return the summary among a learner's `models`, or an empty one."""
    return _decode_summary(models[GEOMETRY_MODEL].content) if GEOMETRY_MODEL in models else TaughtGeometry()


def check_scene(scene: Scene, taught: TaughtGeometry) -> GeometryProblem | None:
    """Return the problem of `scene`, if it has one. A scene in the image frame has none."""
    if scene.frame == "image":
        return None
    geometry = SceneGeometry.from_scene(scene)
    return (
        _check_plausibility(geometry)
        or _compare_scale_and_axes(scene, geometry, taught)
        or _compare_position(geometry, taught, min_neighbor_count=1)
    )


def check_lesson(
    scenes: Sequence[Scene], taught: TaughtGeometry
) -> tuple[list[GeometryProblem | None], TaughtGeometry]:
    """Check each of the 3D `scenes` against `taught` and the others.

    Returns:
        Each scene's problem, and `taught` with the scenes that have no fatal one.
    """
    geometries = [SceneGeometry.from_scene(scene) for scene in scenes]
    problems = [_check_plausibility(geometry) for geometry in geometries]

    def add_accepted_scenes() -> TaughtGeometry:
        pairs = zip(geometries, problems, strict=True)
        return taught.add_scenes([geometry for geometry, problem in pairs if not problem])

    if (up := _find_common_up_axis(add_accepted_scenes())) is not None:
        problems = [
            problem or (_build_axis_problem(scene, up) if scene.frame == "tracks" else None)
            for scene, problem in zip(scenes, problems, strict=True)
        ]
    reference = add_accepted_scenes()
    problems = [
        problem or _compare_scale_and_axes(scene, geometry, reference)
        for scene, geometry, problem in zip(scenes, geometries, problems, strict=True)
    ]
    summary = add_accepted_scenes()
    # Each scene is its own first neighbor.
    return [
        problem or _compare_position(geometry, summary, min_neighbor_count=2)
        for geometry, problem in zip(geometries, problems, strict=True)
    ], summary


def is_on_table_at_zero(heights_m: Floats) -> bool:
    """Return whether objects with these center `heights_m` may all stand on a table at z = 0."""
    min_height_m, max_height_m = CONFIG.center_height_range_m
    return bool(((heights_m > min_height_m) & (heights_m < max_height_m)).all())


@lru_cache(maxsize=8)
def _decode_summary(content: bytes) -> TaughtGeometry:
    return TaughtGeometry.from_bytes(content)


def _check_plausibility(geometry: SceneGeometry) -> GeometryProblem | None:
    if geometry.frame == "camera":
        height_m = geometry.camera_height_m
        min_height_m, max_height_m = CONFIG.camera_height_range_m
        if height_m and not min_height_m < height_m < max_height_m:
            return GeometryProblem(f"The camera would be {height_m:.2g} m above the table. {_DEPTH_ADVICE}")
        if height_m and geometry.names:
            distance_m = np.linalg.norm(geometry.center_m - height_m * UP)
            min_distance_m, max_distance_m = CONFIG.camera_distance_range_m
            if not min_distance_m < distance_m < max_distance_m:
                return GeometryProblem(
                    f"The objects would be {distance_m:.2g} m from the camera. {_DEPTH_ADVICE}"
                )
        return None
    min_extent_m, max_extent_m = CONFIG.extent_range_m
    if geometry.extent_m > max_extent_m or (len(geometry.names) > 1 and geometry.extent_m < min_extent_m):
        return GeometryProblem(f"The tracks span {geometry.extent_m:.2g} m, unlike any table. {_UNIT_ADVICE}")
    return None


def _compare_scale_and_axes(
    scene: Scene, geometry: SceneGeometry, taught: TaughtGeometry
) -> GeometryProblem | None:
    if not geometry.names or len(taught.scenes) < CONFIG.min_reference_count:
        return None
    if geometry.frame == "camera":
        return _compare_depth_scale(geometry, taught)
    return _compare_track_scale(geometry, taught) or _compare_axes(scene, geometry, taught)


def _compare_depth_scale(geometry: SceneGeometry, taught: TaughtGeometry) -> GeometryProblem | None:
    """A moved camera changes only its height, and other objects only their size. A unit changes both."""
    references_m = [
        (scene.camera_height_m, scene.object_size_m)
        for scene in taught.scenes
        if scene.camera_height_m and scene.object_size_m
    ]
    if len(references_m) < CONFIG.min_reference_count or not geometry.object_size_m:
        return None
    ratios = np.array([geometry.camera_height_m, geometry.object_size_m]) / np.median(references_m, axis=0)
    if 1 / CONFIG.max_depth_ratio < ratios.max() and ratios.min() < CONFIG.max_depth_ratio:
        return None
    return GeometryProblem(
        f"The camera's height is {ratios[0]:.2g} times, and the objects' size {ratios[1]:.2g} times, those"
        f" of the scenes that were taught. {_DEPTH_ADVICE}"
    )


def _compare_track_scale(geometry: SceneGeometry, taught: TaughtGeometry) -> GeometryProblem | None:
    extent_m = float(np.median([scene.extent_m for scene in taught.scenes]))
    is_large = geometry.extent_m > max(CONFIG.max_extent_ratio * extent_m, CONFIG.min_large_extent_m)
    # Objects may stand close together, but a smaller unit also moves them toward the origin and the table.
    is_small = (
        len(geometry.names) > 1
        and geometry.extent_m < CONFIG.min_extent_ratio * extent_m
        and abs(geometry.center_m[2]) <= CONFIG.min_extent_ratio * abs(np.median(taught.centers_m[:, 2]))
        and np.linalg.norm(geometry.center_m)
        < CONFIG.min_extent_ratio * np.linalg.norm(taught.centers_m, axis=1).max()
    )
    if not (is_large or is_small):
        return None
    return GeometryProblem(
        f"The tracks span {geometry.extent_m:.2g} m, but those that were taught span about {extent_m:.2g} m."
        f" {_UNIT_ADVICE}"
    )


def _compare_axes(scene: Scene, geometry: SceneGeometry, taught: TaughtGeometry) -> GeometryProblem | None:
    """Test whether the objects rest at the taught heights along z, or else along another axis."""
    median_m = float(np.median(taught.resting_heights_m))
    deviation_m = float(np.median(np.abs(taught.resting_heights_m - median_m)))
    tolerance_m = CONFIG.height_tolerance_m + CONFIG.height_mad_ratio * deviation_m

    def compute_misfit_m(up: Floats) -> float:
        return float(np.abs(geometry.compute_resting_heights_m(up) - median_m).max())

    heights_m = geometry.compute_resting_heights_m()
    was_taught_at_zero = median_m > 0 and is_on_table_at_zero(np.array(median_m))
    is_under_table = was_taught_at_zero and heights_m.min() < CONFIG.center_height_range_m[0] - deviation_m
    # A lone object above the table may be held there, and fits some other axis too easily.
    min_misfit_m = CONFIG.min_height_misfit_m if len(geometry.names) > 1 else CONFIG.max_lift_m
    if not is_under_table and compute_misfit_m(UP) < 2 * tolerance_m + min_misfit_m:
        return None
    # Few tools have x up, so it is named only if it fits much better.
    up = min(_OTHER_AXES, key=lambda axis: compute_misfit_m(axis) + abs(axis[0]) * tolerance_m / 2)
    if compute_misfit_m(up) < tolerance_m + CONFIG.height_tolerance_m * is_under_table:
        return _build_axis_problem(scene, up)
    spread_m = float(np.ptp(heights_m))
    for up in _OTHER_AXES if is_under_table else ():
        is_level = np.ptp(other_heights_m := geometry.compute_resting_heights_m(up)) <= spread_m
        if is_level and is_on_table_at_zero(other_heights_m):
            return _build_axis_problem(scene, up)
    if spread_m > CONFIG.max_lift_m + tolerance_m:
        return GeometryProblem(
            f"The objects' heights differ by {spread_m:.2g} m, so they are not on one level table. Check the"
            " tracks' up axis."
        )
    return None


def _compare_position(
    geometry: SceneGeometry, taught: TaughtGeometry, min_neighbor_count: int
) -> GeometryProblem | None:
    if geometry.frame != "tracks" or not geometry.names or len(taught.scenes) < CONFIG.min_reference_count:
        return None
    center_m = geometry.center_m
    is_near_origin = np.hypot(*center_m[:2]) < CONFIG.max_horizontal_offset_m
    if is_near_origin and CONFIG.center_height_range_m[0] < center_m[2] < CONFIG.max_lift_m:
        return None  # the table's own frame, as the console and `showsay track` write it
    offsets_m = center_m - taught.centers_m
    is_neighbor = np.hypot(*offsets_m.T[:2]) < CONFIG.max_horizontal_offset_m
    is_neighbor &= np.abs(offsets_m[:, 2]) < CONFIG.max_level_offset_m
    if is_on_table_at_zero(taught.centers_m[:, 2]):
        is_neighbor &= offsets_m[:, 2] > -CONFIG.min_height_misfit_m
    if is_neighbor.sum() >= min_neighbor_count:
        return None
    offset_m = center_m - np.median(taught.centers_m, axis=0)
    return GeometryProblem(
        f"The objects are {np.hypot(*offset_m[:2]):.2f} m beside and {abs(offset_m[2]):.2f} m"
        f" {'above' if offset_m[2] > 0 else 'below'} those of the scenes that were taught. Check the tracks'"
        " origin, unit and up axis.",
        is_fatal=False,
    )


def _find_common_up_axis(lesson: TaughtGeometry) -> Floats | None:
    """Return the axis that is vertical in most of the tracks files of `lesson`, if that is not z."""
    scenes = [scene for scene in lesson.scenes if scene.frame == "tracks" and len(scene.names) > 1]
    if len(scenes) < CONFIG.min_reference_count or 2 * len(scenes) < len(lesson.scenes):
        return None
    spreads_m = np.median([np.ptp(scene.starts_m, axis=0) for scene in scenes], axis=0)
    axis = np.eye(3)[spreads_m.argmin()]
    resting_spread_m = np.median([np.ptp(scene.compute_resting_heights_m()) for scene in scenes])
    is_level = resting_spread_m < CONFIG.max_level_spread_m
    if not is_level and spreads_m.min() < CONFIG.max_level_spread_ratio * spreads_m[2]:
        return np.asarray(axis * (1 if np.median(lesson.centers_m @ axis) >= 0 else -1))
    travels_m = np.array([scene.vertical_travel_m for scene in scenes])
    descent_count = (travels_m < -CONFIG.min_vertical_travel_m).sum()
    ascent_count = (travels_m > CONFIG.min_vertical_travel_m).sum()
    is_mirrored = descent_count >= CONFIG.min_reference_count and descent_count > 3 * ascent_count
    return -UP if is_mirrored and is_level and np.median(lesson.centers_m[:, 2]) < 0 else None


def _build_axis_problem(scene: Scene, up: Floats) -> GeometryProblem:
    """Name the table-frame axis `up` in the axes of the user's file."""
    direction = scene.table_to_frame[:3, :3] @ up
    index = int(np.abs(direction).argmax())
    name = f"{'-' if direction[index] < 0 else ''}{'xyz'[index]}"
    advice = f"Set up to {name} (--up={name})" if name in {"z", "y", "-y"} else "Convert them so that z is up"
    return GeometryProblem(f"The tracks' up axis seems to be {name}. {advice}.")
