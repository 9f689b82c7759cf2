"""Geometry of paths. Table-plane points are complex: rotation is a product, and reflection a conjugate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Floats

type Complexes = NDArray[np.complexfloating[Any]]


def project_to_plane(points_m: Floats) -> Complexes:
    """Return (..., 3) `points_m` as (...) complex numbers x + iy."""
    return np.asarray(points_m[..., 0] + 1j * points_m[..., 1])


def compute_path_lengths_m(paths_m: Floats) -> Floats:
    """Return the (...) arc lengths of (..., T, 3) `paths_m`."""
    return np.asarray(np.linalg.norm(np.diff(paths_m, axis=-2), axis=-1).sum(axis=-1))


def compute_median_extent_m(paths_m: Floats) -> float:
    """Return the median, over (N, T, 3) `paths_m`, of the maximum horizontal distance from the start."""
    distances_m = np.abs(project_to_plane(paths_m - paths_m[:, :1]))
    return float(np.median(distances_m.max(axis=1)))


def interpolate_rows(query_keys: Floats, keys: Floats, values: Floats) -> Floats:
    """Linearly interpolate the rows of (T, D) `values`, given at ascending (T,) `keys`, at `query_keys`."""
    return np.column_stack([np.interp(query_keys, keys, column) for column in values.T])


def resample_by_arc_length(path_m: Floats, point_count: int) -> Floats:
    """Return `point_count` equally spaced points along a (T, 3) `path_m`."""
    arc_lengths_m = np.append(0, np.linalg.norm(np.diff(path_m, axis=0), axis=1).cumsum())
    return interpolate_rows(np.linspace(0, arc_lengths_m[-1], point_count), arc_lengths_m, path_m)
