"""Mesh primitives, and rigid bodies for ray casting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import trimesh
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from scipy.spatial import ConvexHull

from showsay.arrays import Floats, Ints

type Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Part:
    """A mesh with one material."""

    mesh: trimesh.Trimesh
    rgb: Triple
    texture_contrast: float = 0.08  # contrast of the surface's print or grain
    shiny: bool = False  # loses depth readings in patches
    tile_size_m: Triple | None = None  # along each axis, of planks or tiles that differ in brightness


def draw_color(rng: np.random.Generator, low: float = 30, high: float = 225) -> Triple:
    """Return an RGB color whose channels are uniform in [`low`, `high`)."""
    red, green, blue = rng.uniform(low, high, 3).tolist()
    return red, green, blue


@cache
def _get_unit_sphere(subdivisions: int) -> trimesh.Trimesh:
    sphere: trimesh.Trimesh = trimesh.creation.icosphere(subdivisions)
    return sphere


@cache
def _get_unit_cube() -> trimesh.Trimesh:
    cube: trimesh.Trimesh = trimesh.creation.box()
    return cube


def build_ellipsoid(center: Floats | Triple, radii: Triple) -> trimesh.Trimesh:
    """Return an axis-aligned ellipsoid at `center`, with `radii` along x, y and z."""
    mesh = _get_unit_sphere(3)
    return trimesh.Trimesh(mesh.vertices * radii + center, mesh.faces, process=False)


def build_box(center: Triple, sides: Triple) -> trimesh.Trimesh:
    """Return an axis-aligned box at `center`, with the lengths `sides` along x, y and z."""
    mesh = _get_unit_cube()
    return trimesh.Trimesh(mesh.vertices * sides + center, mesh.faces, process=False)


def build_cylinder(start: Triple, end: Triple, radius: float) -> trimesh.Trimesh:
    """Return a cylinder of `radius` from `start` to `end`."""
    mesh: trimesh.Trimesh = trimesh.creation.cylinder(radius, segment=np.array([start, end]), sections=32)
    return mesh


def build_capsule(start: Floats | Triple, end: Floats | Triple, radius: float) -> trimesh.Trimesh:
    """Return a cylinder of `radius` from `start` to `end`, with hemispherical caps."""
    sphere = _get_unit_sphere(2)
    is_end_cap = sphere.vertices @ np.subtract(end, start) > 0
    centers = np.where(is_end_cap[:, None], end, start)
    return trimesh.Trimesh(sphere.vertices * radius + centers, sphere.faces, process=False)


def revolve_profile(profile: Sequence[tuple[float, float]]) -> trimesh.Trimesh:
    """Return the solid of revolution about z of a counterclockwise profile of (radius, z) points."""
    return trimesh.creation.revolve(np.array(profile), sections=32)


class Body:
    """A rigid set of parts, in its own frame. `hull_m` holds the (N, 3) vertices of its convex hull."""

    def __init__(self, *parts: Part) -> None:
        face_counts = [len(part.mesh.faces) for part in parts]
        triangles = np.concatenate([part.mesh.triangles for part in parts]).astype(np.float32)
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        self.normals = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20)
        self.rgb = np.repeat(np.array([part.rgb for part in parts], np.float32), face_counts, axis=0)
        self._texture_contrast = np.repeat(
            np.array([part.texture_contrast for part in parts], np.float32), face_counts
        )
        self.shiny = np.repeat([part.shiny for part in parts], face_counts)
        tiles_per_m = [np.divide(1, part.tile_size_m) if part.tile_size_m else np.zeros(3) for part in parts]
        self._tiles_per_m = np.repeat(np.array(tiles_per_m, np.float32), face_counts, axis=0)
        self._is_tiled = any(part.tile_size_m for part in parts)
        vertices = np.concatenate([part.mesh.vertices for part in parts])
        self.hull_m: Floats = vertices[ConvexHull(vertices).vertices]
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, triangles)

    def cast_rays(self, origin: Floats, directions: Floats) -> tuple[Ints, Floats]:
        """Cast (N, 3) `directions` from `origin`.

        Returns:
            The (N,) indices of the faces hit, -1 for a miss, and the (N,) distances in direction lengths.
        """
        origins = np.tile(origin.astype(np.float32), (len(directions), 1))
        hits = self._scene.run(origins, np.ascontiguousarray(directions, np.float32), output=1)
        return hits["primID"], hits["tfar"]

    def compute_texture(self, faces: Ints, points_m: Floats) -> Floats:
        """Return the (N,) brightness factors of (N, 3) surface points, which lie on (N,) `faces`."""
        x, y, z = points_m.T
        variation = np.sin(230 * x + 3 * np.sin(90 * y)) * np.cos(170 * y + 210 * z)
        if self._is_tiled:
            # The offset keeps a face that lies on a tile boundary from alternating between two tiles.
            tiles = np.floor(points_m * self._tiles_per_m.take(faces, axis=0) + 0.37)
            variation = 0.6 * variation + np.sin(tiles @ np.array([12.99, 78.23, 37.72], np.float32))
        return np.asarray(1 + self._texture_contrast[faces] * variation)
