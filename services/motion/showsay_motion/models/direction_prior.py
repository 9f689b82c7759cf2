"""Directions in the table's axes: a path's heading, its side of the landmark, and its turning direction.

They distinguish "left" from "right" and clockwise from counterclockwise. For most motions they are uniform.
A direction is a complex number whose magnitude, at most 1, says how well defined it is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import i0

from showsay.arrays import Floats
from showsay_motion.path_geometry import Complexes, compute_path_lengths_m, project_to_plane


@dataclass(frozen=True)
class DirectionPriorConfig:
    """Tuned on ecat-events, ecat-slide and simulated paths."""

    concentration: float = 6.0  # of the von Mises density: about 25 degrees
    min_resultant_length: float = 0.85  # of the mean direction, for the examples to share one
    min_horizontal_fraction: float = 0.5  # of the displacement, for a fully defined heading
    min_displacement_fraction: float = 0.3  # of the extent; the mean of a straight path has 0.5
    min_side_distance_m: float = 0.06  # for a fully defined side
    min_turn_area_ratio: float = 0.04  # enclosed area over squared length, for a fully defined turn


CONFIG = DirectionPriorConfig()


@dataclass(frozen=True)
class DirectionPrior:
    """A mixture of a von Mises and a uniform density. The default is uniform."""

    angle_rad: float = 0.0
    weight: float = 0.0  # of the von Mises component

    @classmethod
    def fit(cls, directions: Complexes, weights: Floats) -> Self:
        """Return the prior for (C,) `directions` with `weights`. It is uniform unless they agree."""
        total_weight = float(weights.sum())
        mean = directions @ weights / total_weight
        if abs(mean) > CONFIG.min_resultant_length:
            return cls(float(np.angle(mean)), total_weight / (total_weight + 2))
        return cls()

    @property
    def is_informative(self) -> bool:
        return self.weight > 0

    def compute_log_ratios(self, directions: Complexes) -> Floats:
        """Return the log ratio of this density to the uniform one, for each of `directions`."""
        cosines = (directions * np.exp(-1j * self.angle_rad)).real
        von_mises_term = self.weight * np.exp(CONFIG.concentration * cosines) / i0(CONFIG.concentration)
        return np.asarray(np.log(1 - self.weight + von_mises_term))


def compute_headings(paths_m: Floats) -> Complexes:
    """Return the direction of each of (C, T, 3) `paths_m` from its start. It is 0 for a vertical path."""
    offsets_m = paths_m - paths_m[:, :1]
    displacements_m = offsets_m.mean(axis=1)
    # A shake has no mean displacement, so its heading is that of its first stroke.
    extents_m = np.linalg.norm(offsets_m, axis=2).max(axis=1)
    is_oscillating = np.linalg.norm(displacements_m, axis=1) < CONFIG.min_displacement_fraction * extents_m
    displacements_m[is_oscillating] = offsets_m[is_oscillating, 1]
    min_norms_m = CONFIG.min_horizontal_fraction * np.linalg.norm(displacements_m, axis=1)
    return _normalize_softly(project_to_plane(displacements_m), min_norms_m)


def compute_sides(points_m: Floats, landmarks_m: Floats) -> Complexes:
    """Return the direction of (C, 3) `points_m` from (C, 3) `landmarks_m`. It is 0 directly above one."""
    return _normalize_softly(project_to_plane(points_m - landmarks_m), CONFIG.min_side_distance_m)


def compute_turn_directions(paths_m: Floats) -> Complexes:
    """Return 1 for each of (C, T, 3) `paths_m` that curves counterclockwise, -1 clockwise, 0 if straight."""
    offsets_m = project_to_plane(paths_m - paths_m[:, :1])
    signed_areas_m2 = (offsets_m[:, :-1].conj() * offsets_m[:, 1:]).imag.sum(axis=1) / 2
    min_areas_m2 = CONFIG.min_turn_area_ratio * compute_path_lengths_m(paths_m) ** 2
    return _normalize_softly(signed_areas_m2 + 0j, min_areas_m2)


def _normalize_softly(vectors: Complexes, min_norm: Floats | float) -> Complexes:
    return np.asarray(vectors / (np.maximum(np.abs(vectors), min_norm) + 1e-12))
