"""Clearance between objects and the hand, both modeled as upright cylinders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.algorithms.collision import HollowCylinder
from showsay.arrays import Floats
from showsay.edge.robots.arm import FINGER_RADIUS_M, PALM_RADIUS_M, Hand, RefusalError
from showsay.scene import Cylinder, Scene

SUPPORT_TOLERANCE_M = 0.025  # camera error in the height at which an object meets its support


@dataclass(frozen=True, eq=False)
class CollisionShape(HollowCylinder):
    """A named object's bounding cylinder."""

    name: str

    def supports_point(self, foot_m: Floats) -> bool:
        """Return whether an object whose bottom center is at (3,) `foot_m` would rest on the top."""
        is_centered = np.hypot(*(foot_m - self.centre_m)[:2]) < 0.7 * self.radius_m
        return bool(is_centered and abs(foot_m[2] - self.top_m) < SUPPORT_TOLERANCE_M)

    @property
    def support_tolerance_m(self) -> float:
        """How far below the top a foot may seem to be and still stand on it, rather than beside it."""
        return min(SUPPORT_TOLERANCE_M, self.height_m / 2)

    def get_support_height(self, foot_m: Floats, load: Cylinder) -> float | None:
        """Return the height at which `load` rests if it is released with its foot at (3,) `foot_m`.

        That is the inner floor if the load passes through the opening, and otherwise the top. The result
        is None if that surface is not directly under the foot.
        """
        if self.can_contain(load) and np.hypot(*(foot_m - self.centre_m)[:2]) < self.inner_radius_m:
            return self.floor_m if abs(foot_m[2] - self.floor_m) < SUPPORT_TOLERANCE_M else None
        return self.top_m if self.supports_point(foot_m) else None


@dataclass(frozen=True, eq=False)
class CylinderSet:
    """Rigidly connected cylinders, each unbounded above."""

    feet_m: Floats  # (P, 3) bottom centers, relative to the point that follows the path
    radii_m: Floats  # (P,)

    def compute_gaps_m(self, path_m: Floats, obstacle: CollisionShape) -> tuple[Floats, Floats]:
        """Return the (T, P) lateral and vertical gaps to `obstacle` along (T, 3) `path_m`.

        Inside a container, the lateral gap is the distance to its wall or its floor.
        """
        offsets_m = path_m[:, None] + self.feet_m - obstacle.centre_m
        distances_m = np.linalg.norm(offsets_m[..., :2], axis=2)
        lateral_gaps_m = distances_m - self.radii_m - obstacle.radius_m
        if obstacle.opening:
            wall_gaps_m = obstacle.inner_radius_m - distances_m - self.radii_m
            floor_gaps_m = offsets_m[..., 2] + obstacle.centre_m[2] - obstacle.floor_m
            lateral_gaps_m = np.maximum(lateral_gaps_m, np.minimum(wall_gaps_m, floor_gaps_m))
        return lateral_gaps_m, offsets_m[..., 2] - obstacle.height_m / 2

    def compute_clearance_m(self, path_m: Floats, obstacles: Sequence[CollisionShape]) -> float:
        """Return the minimum gap to `obstacles` along (T, 3) `path_m`. It is negative in a collision."""
        return min(
            (float(np.maximum(*self.compute_gaps_m(path_m, obstacle)).min()) for obstacle in obstacles),
            default=np.inf,
        )


def build_collision_shapes(scene: Scene) -> dict[int, CollisionShape]:
    """Return `scene`'s objects by track ID, or raise `RefusalError` if a size is unknown."""
    shapes = {}
    for track in scene.tracks:
        if not (track.width_m and track.height_m):
            raise RefusalError("The objects' sizes are not known. Give a scene from a camera with depth.")
        name = track.name or f"object {track.id}"
        shapes[track.id] = CollisionShape(
            track.positions_m[0], track.width_m / 2, track.height_m, name, opening=track.opening
        )
    return shapes


def compute_hand_cylinders(hand: Hand, opening_m: float) -> tuple[Floats, Floats]:
    """Return the (P, 3) ends and (P,) radii of the fingers and palm at `opening_m`, in the tool frame."""
    finger_offset_m, palm_offset_m = (
        opening_m / 2 + FINGER_RADIUS_M / 2,
        max(hand.open_m / 2 - PALM_RADIUS_M / 2, 0),
    )
    fingers = [[0, y_m, 0] for y_m in (-finger_offset_m, finger_offset_m)]
    palm = [[0, y_m, -hand.finger_m] for y_m in np.linspace(-palm_offset_m, palm_offset_m, 5).tolist()]
    return np.array(fingers + palm), np.array([FINGER_RADIUS_M] * len(fingers) + [PALM_RADIUS_M] * len(palm))
