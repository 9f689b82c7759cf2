"""Draws posed bodies into an ideal view by ray casting, so that no GL library is needed."""

from dataclasses import dataclass

import cv2
import numpy as np

from showsay.arrays import Floats, Ints, Pixels
from showsay.scene import Camera
from showsay.simulation.bodies import Body
from showsay.simulation.poses import Pose
from showsay.simulation.scenario import RandomStream, Scenario

# Values of `View.object_ids` besides the objects' own, which count from 1 in the order of `starts_m`.
BACKGROUND_ID, TABLE_ID, TEACHER_ID = 0, 254, 255
_NEAR_PLANE_M, _FAR_PLANE_M = 0.05, 20.0
_SHADOW_GAIN = 0.75
_SHINY_IR_GAIN = 0.45


@dataclass(frozen=True, eq=False)
class View:
    """The noise-free images of one instant."""

    rgb: Pixels  # (H, W, 3)
    depth_m: Floats  # (H, W)
    ir_return: Floats  # (H, W) the fraction of the projected pattern that returns to the sensor
    object_ids: Pixels  # (H, W)

    def copy(self) -> View:
        return View(self.rgb.copy(), self.depth_m.copy(), self.ir_return.copy(), self.object_ids.copy())


@dataclass(frozen=True, eq=False)
class Fragments:
    """The N pixels that one body covers, before the depth test."""

    pixels: Ints  # (N,) flat indices
    depth_m: Floats  # (N,)
    ir_return: Floats  # (N,)

    def write_depth(self, depth_m: Floats, ir_return: Floats) -> Ints:
        """Write the fragments that are nearest into (H, W) buffers, and return their indices."""
        visible = np.flatnonzero(self.depth_m < depth_m.reshape(-1)[self.pixels])
        depth_m.reshape(-1)[self.pixels[visible]] = self.depth_m[visible]
        ir_return.reshape(-1)[self.pixels[visible]] = self.ir_return[visible]
        return visible


class RayCaster:
    """Renders bodies with a scenario's camera pose and lighting."""

    def __init__(self, scenario: Scenario, camera: Camera) -> None:
        self._scenario, self._camera = scenario, camera
        v, u = np.indices((camera.height, camera.width)).reshape(2, -1)
        rays = np.column_stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(len(u))])
        self._rays = (rays @ scenario.world_to_camera[:3, :3]).astype(np.float32)
        self._inverse_ray_lengths = 1 / np.sqrt(np.einsum("ij,ij->i", self._rays, self._rays))
        self._camera_position_m = scenario.from_camera(np.zeros(3))
        rng = scenario.create_rng(RandomStream.LIGHT)
        self._light_direction = np.array([rng.uniform(-0.5, 0.5), rng.uniform(-0.6, 0.1), 0.8])
        self._tint = (rng.uniform(0.75, 1.1) * rng.uniform(0.93, 1.07, 3)).astype(np.float32)

    def create_view(self) -> View:
        """Return a black view in which nothing is drawn."""
        shape = self._camera.height, self._camera.width
        return View(
            np.zeros((*shape, 3), np.uint8),
            np.full(shape, _FAR_PLANE_M, np.float32),
            np.zeros(shape, np.float32),
            np.full(shape, BACKGROUND_ID, np.uint8),
        )

    def project(self, points_m: Floats) -> Floats:
        """Map (N, 3) points of the table's frame to (N, 2) pixels."""
        x, y, z = self._scenario.to_camera(points_m).T
        camera, z = self._camera, np.maximum(z, _NEAR_PLANE_M)
        return np.column_stack([x / z * camera.fx + camera.cx, y / z * camera.fy + camera.cy])

    def draw_shadows(self, view: View, bodies: list[tuple[Body, Pose]]) -> None:
        """Darken the table pixels of `view` that the convex hulls of `bodies` shade."""
        mask = np.zeros(view.object_ids.shape, np.uint8)
        for body, pose in bodies:
            points_m = pose.transform_points(body.hull_m)
            shadow_m = points_m - points_m[:, 2:] / self._light_direction[2] * self._light_direction
            cv2.fillConvexPoly(mask, self._project_hull(shadow_m), 1)
        left, top, width, height = cv2.boundingRect(mask)
        if width:
            region = np.s_[top : top + height, left : left + width]
            shaded = cv2.convertScaleAbs(view.rgb[region], alpha=_SHADOW_GAIN)
            cv2.copyTo(shaded, mask[region] & (view.object_ids[region] == TABLE_ID), view.rgb[region])

    def draw_body(self, view: View, body: Body, pose: Pose, object_id: int) -> Fragments:
        """Draw `body` at `pose` into `view` with `object_id`, and return its fragments, hidden ones too."""
        outline_m = pose.transform_points(body.hull_m)
        if self._scenario.to_camera(outline_m)[:, 2].min() > _NEAR_PLANE_M:
            pixels = self._list_hull_pixels(outline_m)
        else:
            pixels = np.arange(view.depth_m.size)
        if not len(pixels):
            return Fragments(pixels, np.zeros(0), np.zeros(0))
        rotation = pose.rotation.astype(np.float32)
        origin_m = (self._camera_position_m - pose.position_m).astype(np.float32) @ rotation
        rays = self._rays.take(pixels, axis=0) @ rotation
        faces, depth_m = body.cast_rays(origin_m, rays)
        hits = np.flatnonzero(faces >= 0)
        pixels, faces, depth_m = pixels[hits], faces[hits], depth_m[hits]
        rays = rays.take(hits, axis=0)
        ir_return = np.abs(np.einsum("ij,ij->i", body.normals.take(faces, axis=0), rays))
        ir_return *= self._inverse_ray_lengths[pixels]
        fragments = Fragments(
            pixels, depth_m, np.where(body.shiny[faces], ir_return * _SHINY_IR_GAIN, ir_return)
        )

        visible = fragments.write_depth(view.depth_m, view.ir_return)
        pixels, faces, depth_m = pixels[visible], faces[visible], depth_m[visible]
        rays = rays.take(visible, axis=0)
        view.object_ids.reshape(-1)[pixels] = object_id
        light_direction = (self._light_direction @ rotation).astype(np.float32)
        illumination = 0.5 + 0.55 * np.maximum(body.normals @ light_direction, 0)
        face_rgb = body.rgb * illumination[:, None] * self._tint
        texture = body.compute_texture(faces, origin_m + rays * depth_m[:, None])
        rgb = np.minimum(face_rgb.take(faces, axis=0) * texture[:, None], 255).astype(np.uint8)
        view.rgb.reshape(-1, 3)[pixels] = rgb
        return fragments

    def translate_fragments(self, fragments: Fragments, source_m: Floats, target_m: Floats) -> Fragments:
        """Shift `fragments` in the image and in depth as a point that moves from `source_m` to `target_m`.

        Over a fraction of a frame this approximates a second ray cast, at a tenth of its cost.
        """
        points_m, camera = np.array([source_m, target_m]), self._camera
        column_shift, row_shift = np.rint(np.diff(self.project(points_m), axis=0)[0]).astype(int)
        rows, columns = np.divmod(fragments.pixels, camera.width)
        rows, columns = rows + row_shift, columns + column_shift
        in_image = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
        depth_m = fragments.depth_m + np.diff(self._scenario.to_camera(points_m)[:, 2]).item()
        return Fragments(
            (rows * camera.width + columns)[in_image], depth_m[in_image], fragments.ir_return[in_image]
        )

    def _project_hull(self, points_m: Floats) -> np.ndarray:
        return cv2.convexHull(np.rint(self.project(points_m)).astype(np.int32))

    def _list_hull_pixels(self, points_m: Floats) -> Ints:
        """Return the flat indices of the pixels within the projected convex hull of (N, 3) points."""
        mask = np.zeros((self._camera.height, self._camera.width), np.uint8)
        hull = self._project_hull(points_m)
        cv2.fillConvexPoly(mask, hull, 1)
        cv2.polylines(mask, [hull], True, 1, 2)
        return np.flatnonzero(mask.view(bool))
