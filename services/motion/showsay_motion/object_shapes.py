"""Tracked objects approximated as upright cylinders."""

from dataclasses import dataclass

import numpy as np

from showsay.algorithms.collision import HollowCylinder
from showsay.algorithms.stacking import infer_placements
from showsay.arrays import Floats
from showsay.scene import Scene, Track
from showsay_motion.path_geometry import project_to_plane


@dataclass(frozen=True)
class ObjectShapeConfig:
    """Assumptions about tabletop objects, checked on simulated scenes."""

    default_size_m: float = 0.1  # for an object that a tracks file gives only as a point
    max_inferred_height_m: float = 0.5
    centered_radius_fraction: float = 0.7  # a point nearer than this to an object's axis is above it
    max_table_error_m: float = 0.03  # of the lowest object's base, from a table at z = 0
    max_lift_m: float = 0.35  # a lone object this far above z = 0 is held over a table there


CONFIG = ObjectShapeConfig()


@dataclass(frozen=True, eq=False)
class ObjectShape(HollowCylinder):
    has_known_size: bool
    support: ObjectShape | None = None  # the object that it stands on
    has_known_base: bool = False  # whether `bottom_m` follows from a given height or from a support


def estimate_object_shape(track: Track, center_m: Floats, table_height_m: float = 0.0) -> ObjectShape:
    """Return the cylinder of `track` at the (3,) position `center_m`.

    An object of unknown size is assumed to stand at `table_height_m`, if that gives a plausible height.
    """
    if track.width_m and track.height_m:
        return ObjectShape(
            center_m, track.width_m / 2, track.height_m, has_known_size=True, opening=track.opening
        )
    height_m = 2 * (float(center_m[2]) - table_height_m)
    if not 0 < height_m < CONFIG.max_inferred_height_m:
        height_m = CONFIG.default_size_m
    return ObjectShape(center_m, CONFIG.default_size_m / 2, height_m, has_known_size=False)


def estimate_table_height_m(scene: Scene, taught_height_m: float) -> float:
    """Return the z of the table top in `scene`. A tracks file may have its origin at any height.

    Args:
        scene: Only each track's first position is used.
        taught_height_m: The table's z in the demonstrations, for objects of unknown size.
    """
    if scene.frame != "tracks" and all(track.height_m for track in scene.tracks):
        return 0.0
    lowest = min(scene.tracks, key=lambda track: track.positions_m[0, 2] - (track.height_m or 0) / 2)
    center_m = float(lowest.positions_m[0, 2])
    if lowest.height_m:
        bottom_m = center_m - lowest.height_m / 2
        max_bottom_m = CONFIG.max_lift_m if len(scene.tracks) == 1 else CONFIG.max_table_error_m
        return 0.0 if -CONFIG.max_table_error_m < bottom_m < max_bottom_m else bottom_m
    for table_height_m in taught_height_m, 0.0:
        if 0 < 2 * (center_m - table_height_m) < CONFIG.max_inferred_height_m:
            return table_height_m
    return center_m - CONFIG.default_size_m / 2


def estimate_scene_shapes(scene: Scene, table_height_m: float) -> dict[int, ObjectShape]:
    """Return the cylinder of each track of `scene` at its first position, by id. Objects may be stacked."""
    shapes: dict[int, ObjectShape] = {}
    for track_id, placement in infer_placements(scene.tracks, table_height_m, CONFIG.default_size_m).items():
        track = scene.track(track_id)
        support = None if placement.support_id is None else shapes[placement.support_id]
        shapes[track_id] = ObjectShape(
            track.positions_m[0],
            (track.width_m or CONFIG.default_size_m) / 2,
            placement.height_m,
            has_known_size=bool(track.width_m and track.height_m),
            support=support,
            has_known_base=bool(track.height_m or support),
            opening=track.opening,
        )
    return {track.id: shapes[track.id] for track in scene.tracks}


def compute_footprint_gaps_m(path_m: Floats, trajector: ObjectShape, other: ObjectShape) -> Floats:
    """Return the (T,) horizontal gap to `other` as `trajector` follows `path_m`. Overlap is negative."""
    return np.asarray(np.abs(project_to_plane(path_m - other.centre_m)) - trajector.radius_m - other.radius_m)
