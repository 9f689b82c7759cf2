"""Conversion of masks and trajectories into the `Scene` that other services read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from showsay.algorithms.image_plane import build_table_to_image, convert_pixels_to_table
from showsay.arrays import Bools, Floats, Pixels
from showsay.scene import Camera, Footprint, Scene, Track
from showsay_vision.appearance.embeddings import AppearanceEncoder, MaskedView, render_thumbnail
from showsay_vision.geometry.object_shape import ObjectShape, fit_footprint
from showsay_vision.geometry.table_plane import Table
from showsay_vision.masks import get_interior, resize_mask


@dataclass(frozen=True, eq=False)
class PerceivedObject:
    times_s: Floats  # (T,)
    positions_m: Floats  # (T, 3) in the table's frame
    views: Sequence[MaskedView] = field(repr=False)  # the best first
    shape: ObjectShape | None  # None without depth
    moved: bool | None = None


def build_scene(
    objects: Sequence[PerceivedObject], table: Table | None, camera: Camera, encoder: AppearanceEncoder | None
) -> Scene:
    """Number the objects from 1, in the order given.

    Args:
        objects: What was perceived.
        table: None if positions are in the image plane.
        camera: Of the full-size frames.
        encoder: None to leave out embeddings and thumbnails.
    """
    tracks = tuple(build_track(track_id, perceived, encoder) for track_id, perceived in enumerate(objects, 1))
    if table is None:
        tracks = tuple(
            replace(track, footprint=_fit_image_footprint(perceived.views[0][1], camera))
            for track, perceived in zip(tracks, objects, strict=True)
        )
        return Scene(tracks, "image", build_table_to_image(camera))
    return Scene(tracks, "camera", table.to_camera)


def build_track(track_id: int, perceived: PerceivedObject, encoder: AppearanceEncoder | None) -> Track:
    rgb, mask = perceived.views[0]
    red, green, blue = np.median(rgb[get_interior(mask)], axis=0).astype(int).tolist()
    shape = perceived.shape
    return Track(
        track_id,
        perceived.times_s,
        perceived.positions_m,
        width_m=shape.diameter_m if shape else None,
        height_m=shape.height_m if shape else None,
        looks=encoder.encode_views(perceived.views) if encoder else None,
        picture=render_thumbnail(rgb, mask) if encoder else b"",
        footprint=shape.footprint if shape else None,
        color=(red, green, blue),
        opening=shape.opening if shape else None,
        has_flat_top=shape.has_flat_top if shape else None,
        moved=perceived.moved,
    )


def _fit_image_footprint(mask: Bools, camera: Camera) -> Footprint:
    mask_camera = camera.resize(mask.shape[1], mask.shape[0])
    return fit_footprint(locate_in_image_plane(np.argwhere(mask)[:, ::-1] * 1.0, mask_camera, camera)[:, :2])[
        1
    ]


def scale_to_camera(points_px: Floats, working_camera: Camera, camera: Camera) -> Floats:
    """Convert (N, 2) pixels of the working resolution into pixels of `camera`."""
    scale = np.divide([camera.width, camera.height], [working_camera.width, working_camera.height])
    return np.asarray((points_px + 0.5) * scale - 0.5)


def locate_in_image_plane(points_px: Floats, working_camera: Camera, camera: Camera) -> Floats:
    """Return the (N, 3) positions of (N, 2) working pixels in a scene without depth."""
    return convert_pixels_to_table(scale_to_camera(points_px, working_camera, camera), camera)


def render_id_image(masks: Sequence[Bools], shape: tuple[int, ...]) -> Pixels:
    """Return an (H, W) image in which each mask's pixels hold its position in `masks`, from 1."""
    ids = np.zeros(shape, np.uint8)
    for object_id, mask in enumerate(masks, 1):
        ids[resize_mask(mask, shape)] = object_id
    return ids
