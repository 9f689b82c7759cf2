"""The collision shape of an object that may be a container, shared by path planning and the arm."""

from dataclasses import dataclass, field

import numpy as np

from showsay.arrays import Floats
from showsay.scene import Cylinder, Opening


@dataclass(frozen=True, eq=False)
class HollowCylinder(Cylinder):
    """An upright cylinder with a coaxial cavity that is open at the top. Without `opening` it is solid."""

    opening: Opening | None = field(default=None, kw_only=True)

    @property
    def inner_radius_m(self) -> float:
        return min(self.opening.diameter_m / 2, self.radius_m) if self.opening else 0.0

    @property
    def floor_m(self) -> float:
        """The height of the cavity's floor; without a cavity, that of the top."""
        return max(self.top_m - self.opening.depth_m, self.bottom_m) if self.opening else self.top_m

    def can_contain(self, other: Cylinder) -> bool:
        """Return whether `other` is narrow enough to pass through the opening."""
        return other.radius_m < self.inner_radius_m

    def encloses_point(self, point_m: Floats) -> bool:
        """Return whether a (3,) point is within the opening's radius, between the base and the rim."""
        is_centered = np.hypot(*(point_m - self.centre_m)[:2]) < self.inner_radius_m
        return bool(is_centered and self.bottom_m <= point_m[2] < self.top_m)

    def contains(self, other: Cylinder) -> bool:
        """Return whether `other` stands in the cavity."""
        return self.can_contain(other) and self.encloses_point(
            np.append(other.centre_m[:2], max(other.bottom_m, self.floor_m))
        )
