"""The image as a stand-in for the table top, in scenes without depth."""

import numpy as np

from showsay.arrays import Floats
from showsay.scene import Camera, Scene

_FORESHORTENING = 0.7  # as from 45 degrees above the table
_IMAGE_SIDE_M = 1.0  # of a square with the image's area


def build_table_to_image(camera: Camera) -> Floats:
    """Return the (4, 4) `Scene.table_to_frame` of the image frame. Only the size of `camera` is used."""
    size_px = np.array([camera.width, camera.height])
    pixels_per_m = np.sqrt(size_px.prod()) / _IMAGE_SIDE_M * np.array([1, -_FORESHORTENING])
    table_to_image = np.diag([*pixels_per_m, 0, 1])
    table_to_image[:2, 3] = (size_px - 1) / 2
    table_to_image[1, 2] = pixels_per_m[1]  # so that a motion that was learned with depth can be drawn
    return table_to_image


def get_image_size(scene: Scene) -> tuple[int, int]:
    """Return the width and the height in pixels of a scene in the image frame, whose origin is the center."""
    width, height = 2 * scene.table_to_frame[:2, 3] + 1
    return round(width), round(height)


def convert_pixels_to_table(points_px: Floats, camera: Camera) -> Floats:
    """Return the (N, 3) table points, with z = 0, of (N, 2) pixels of `camera`."""
    table_to_image = build_table_to_image(camera)
    points_m = (points_px - table_to_image[:2, 3]) / table_to_image.diagonal()[:2]
    return np.pad(points_m, ((0, 0), (0, 1)))
