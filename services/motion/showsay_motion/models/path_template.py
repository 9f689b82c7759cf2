"""A motion's typical path: a straight line from the start to a goal, plus residuals."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from showsay.arrays import Floats
from showsay_motion.path_geometry import Complexes, project_to_plane
from showsay_motion.preprocessing.candidates import POINT_COUNT

PATH_PHASES = np.linspace(0, 1, POINT_COUNT)


class CoordinateSystem(StrEnum):
    """A motion's origin and x axis."""

    START = "start"  # the trajector's start, with any heading: "circle"
    START_TABLE = "start_table"  # the trajector's start, with the table's axes: "to the left"
    TABLE = "table"  # the table's origin and axes: "to the middle"
    LANDMARK = "landmark"  # the landmark, with x toward the trajector's start: "closer", "over"
    LANDMARK_TABLE = "landmark_table"  # the landmark, with the table's axes: "to the left of"


class GoalType(StrEnum):
    """How a path's end depends on its start, within the coordinate system."""

    POSITION = "position"  # it does not
    DISPLACEMENT = "displacement"  # by a fixed offset
    SCALED = "scaled"  # the whole path scales with the start's distance from the origin: "around"


@dataclass(frozen=True, eq=False, kw_only=True)
class PathTemplate:
    coordinates: CoordinateSystem
    goal_type: GoalType
    goal_x: float  # in meters; for `GoalType.SCALED`, in units of the start's distance
    goal_y: float
    rise_m: float  # from start to end
    residuals_m: Floats  # (POINT_COUNT, 3) offsets from the straight line, zero at both ends
    start_distance_m: float  # the mean, from the origin
    duration_s: float
    allows_reflection: bool  # the mirror image is the same motion
    crosses_landmark: bool  # the path passes above it
    ends_on_landmark: bool  # or inside it
    enters_landmark: bool
    table_height_m: float  # estimated from stacking objects of unknown size; otherwise 0
    contact_distance_m: float  # the median sum of the two objects' radii; 0 if sizes were unknown

    def compute_planar_path_m(self, start_m: complex) -> Complexes:
        """Return the (POINT_COUNT,) table-plane path from `start_m`, both in the template's coordinates."""
        goal, residuals_m = complex(self.goal_x, self.goal_y), project_to_plane(self.residuals_m)
        if self.goal_type is GoalType.SCALED:
            goal *= abs(start_m)
            residuals_m = residuals_m * abs(start_m) / self.start_distance_m
        elif self.goal_type is GoalType.DISPLACEMENT:
            goal += start_m
        return np.asarray(start_m + PATH_PHASES * (goal - start_m) + residuals_m)

    def compute_height_profile_m(self, rise_m: float) -> Floats:
        """Return the (POINT_COUNT,) heights above the start, for a path that ends `rise_m` above it."""
        return np.asarray(PATH_PHASES * rise_m + self.residuals_m[:, 2])

    @property
    def mean_path_m(self) -> Floats:
        """The (POINT_COUNT, 3) path from the mean start."""
        starts_at_origin = self.coordinates in {CoordinateSystem.START, CoordinateSystem.START_TABLE}
        planar_m = self.compute_planar_path_m(0j if starts_at_origin else complex(self.start_distance_m))
        return np.column_stack([planar_m.real, planar_m.imag, self.compute_height_profile_m(self.rise_m)])
