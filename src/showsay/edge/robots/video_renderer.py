"""Renders the simulated arm to video by the painter's algorithm, which needs no GL library."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path

import av
import mujoco
import numpy as np
from PIL import Image, ImageDraw

from showsay.arrays import Floats
from showsay.edge.robots.arm import RATE_HZ
from showsay.edge.robots.kinematics import shift, transform_points, turn
from showsay.edge.robots.mujoco_arm import SimulatedArm

_FPS = 20
_IMAGE_SIZE = 640, 480
_FOCAL_PX = 700
_LIGHT_DIRECTION = np.array([0.3, 0.5, 0.8])
_ARM_RGB, _HAND_RGB = (190, 50, 45), (70, 72, 80)
_OBJECT_RGBS = (240, 170, 40), (70, 140, 210), (90, 170, 100), (180, 120, 200), (230, 130, 130)


@contextmanager
def record_video(arm: SimulatedArm, center_m: Floats, path: Path) -> Iterator[None]:
    """Write `arm`'s motion within the context to the MP4 at `path`, if any, aimed at `center_m`."""
    poses: list[tuple[Floats, Floats]] = []
    ticks = count()

    def sample_poses() -> None:
        if not next(ticks) % (RATE_HZ // _FPS):
            poses.append((arm.data.geom_xpos.copy(), arm.data.geom_xmat.reshape(-1, 3, 3).copy()))

    arm.on_tick = sample_poses
    yield
    if not poses:
        return
    renderer = _Renderer(arm.model, center_m)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path.absolute(), "w", "mp4") as file:
        stream = file.add_stream("libx264", _FPS, {"preset": "veryfast"})
        (stream.cctx.width, stream.cctx.height), stream.cctx.pix_fmt = _IMAGE_SIZE, "yuv420p"
        for pose in poses:
            file.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.asarray(renderer.render_frame(*pose)), "rgb24"))
            )
        file.mux(stream.encode())


class _Renderer:
    def __init__(self, model: mujoco.MjModel, center_m: Floats) -> None:
        """The view is from across the table, facing the robot."""
        self._view = shift(z_m=1.75) @ turn(0, 2.05) @ turn(2, 2.7) @ shift(-center_m[0], -center_m[1], -0.33)
        self._table_m = np.array([[-0.6, -0.35, 0], [0.6, -0.35, 0], [0.6, 0.4, 0], [-0.6, 0.4, 0]])
        self._table_m[:, :2] += center_m[:2]
        faces = [_triangulate_geom(model, geom) for geom in range(1, model.ngeom)]
        self._face_geoms = np.repeat(np.arange(1, model.ngeom), [len(geom_faces) for geom_faces in faces])
        self._faces_m = np.concatenate(faces)
        palettes_by_type = {
            int(mujoco.mjtGeom.mjGEOM_BOX): [_HAND_RGB],
            int(mujoco.mjtGeom.mjGEOM_MESH): _OBJECT_RGBS,
        }
        palettes = [palettes_by_type.get(int(geom_type), [_ARM_RGB]) for geom_type in model.geom_type]
        self._rgbs = np.array(
            [rgbs[body % len(rgbs)] for body, rgbs in zip(model.geom_bodyid, palettes, strict=True)]
        )[self._face_geoms]

    def render_frame(self, positions_m: Floats, rotations: Floats) -> Image.Image:
        faces_m = self._faces_m @ rotations[self._face_geoms].mT + positions_m[self._face_geoms, None]
        normals = np.cross(faces_m[:, 1] - faces_m[:, 0], faces_m[:, 2] - faces_m[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
        rgbs = (self._rgbs * (0.7 + 0.3 * normals @ _LIGHT_DIRECTION)[:, None]).astype(int).tolist()
        centroids_m = transform_points(self._view, faces_m.mean(axis=1))
        front_faces = np.flatnonzero(np.sum(normals @ self._view[:3, :3].T * centroids_m, axis=1) < 0)
        draw = ImageDraw.Draw(image := Image.new("RGB", _IMAGE_SIZE, (236, 238, 242)))
        draw.polygon(self._project_points(self._table_m).ravel().tolist(), (205, 180, 140))
        corners = self._project_points(faces_m).reshape(len(faces_m), -1).tolist()
        for face in front_faces[np.argsort(-centroids_m[front_faces, 2])].tolist():
            draw.polygon(corners[face], tuple(rgbs[face]))
        return image

    def _project_points(self, points_m: Floats) -> Floats:
        camera_points_m = transform_points(self._view, points_m)
        return np.asarray(
            camera_points_m[..., :2] / camera_points_m[..., 2:] * _FOCAL_PX + np.divide(_IMAGE_SIZE, 2)
        )


def _triangulate_geom(model: mujoco.MjModel, geom: int) -> Floats:
    """Return a geom's (N, 3, 3) faces in its own frame, counterclockwise from outside."""
    geom_type, size_m = model.geom_type[geom], model.geom_size[geom]
    if geom_type == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        return np.asarray(model.mesh_vert[model.mesh_vertadr[mesh] + faces], float)
    if geom_type == mujoco.mjtGeom.mjGEOM_BOX:
        ring = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
        profile, scale_m = [(0.0, -1.0), *((1.0, z) for z in np.linspace(-1, 1, 5)), (0.0, 1.0)], size_m
    else:
        ring, angles = (
            np.exp(1j * np.linspace(0, 2 * np.pi, 12, endpoint=False)),
            np.radians([-90, -60, -30, 0]),
        )
        half_length = size_m[1] / size_m[0] if geom_type == mujoco.mjtGeom.mjGEOM_CAPSULE else 0
        profile = [(np.cos(angle), np.sin(angle) - half_length) for angle in angles]
        profile, scale_m = profile + [(radius, -z) for radius, z in profile[::-1]], size_m[0]
    grid_m = (
        np.array(
            [[[radius * vertex.real, radius * vertex.imag, z] for vertex in ring] for radius, z in profile]
        )
        * scale_m
    )
    quads = [
        grid_m[[row, row, row + 1, row + 1], [column - 1, column, column, column - 1]]
        for row, column in product(range(len(profile) - 1), range(len(ring)))
    ]
    return np.array(quads)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
