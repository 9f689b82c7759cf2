"""The objects of one image."""

from dataclasses import dataclass

import numpy as np

from showsay.arrays import Bools, Floats, Pixels
from showsay.errors import BadInputError
from showsay.scene import Camera, Frame, Scene
from showsay_vision.appearance.embeddings import AppearanceEncoder
from showsay_vision.geometry.object_shape import measure_shapes
from showsay_vision.geometry.point_cloud import PointCloud, build_point_cloud
from showsay_vision.geometry.surface_patches import analyze_surface
from showsay_vision.geometry.table_plane import NoTableError, find_table
from showsay_vision.masks import get_centroid, resize_mask
from showsay_vision.scene_builder import (
    PerceivedObject,
    build_scene,
    build_track,
    locate_in_image_plane,
    render_id_image,
)
from showsay_vision.segmentation.evidence import gather_evidence
from showsay_vision.segmentation.segmenter import detect_candidates, select_objects

# Substitutes for the table's frame where there is no table: the camera is assumed to be level.
_LEVEL_CAMERA_POSE = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True, eq=False)
class SegmentedImage:
    scene: Scene
    ids: Pixels  # (H, W) track ids; 0 is no object
    table_mask: Bools  # (H, W) the table and its objects; the whole image without depth


def find_objects(frame: Frame, camera: Camera, encoder: AppearanceEncoder | None) -> SegmentedImage:
    """Segment and measure every object of a frame.

    Args:
        frame: With or without depth.
        camera: Its intrinsics. Without depth, only the size is used.
        encoder: None to leave out embeddings and thumbnails.

    Returns:
        The objects from left to right, and their pixels.

    Raises:
        BadInputError: Depth does not fit the camera, is unusable, or shows no table.
    """
    cloud = build_point_cloud(frame, camera)
    table = None if frame.depth_m is None else find_table(cloud)
    evidence = gather_evidence(cloud, table)
    masks = select_objects(detect_candidates(frame.rgb, evidence), evidence)
    masks.sort(key=lambda mask: get_centroid(mask)[0])
    shapes = measure_shapes(masks, evidence.surface) if evidence.surface else [None] * len(masks)
    objects = [
        PerceivedObject(
            np.array([frame.time_s]),
            shape.center_m[None]
            if shape
            else locate_in_image_plane(get_centroid(mask)[None], cloud.camera, camera),
            [(frame.rgb, resize_mask(mask, frame.rgb.shape))],
            shape,
        )
        for mask, shape in zip(masks, shapes, strict=True)
    ]
    ids = render_id_image(masks, frame.rgb.shape[:2])
    table_mask = resize_mask(evidence.table_mask, ids.shape)
    return SegmentedImage(build_scene(objects, table, camera, encoder), ids, table_mask | (ids > 0))


def measure_masked_object(
    frame: Frame, camera: Camera, encoder: AppearanceEncoder | None, mask: Bools
) -> Scene:
    """Return a scene of the one object under an (H, W) mask. It needs neither depth nor a table.

    Raises:
        BadInputError: The mask is empty or of another size than the frame.
    """
    if mask.shape != frame.rgb.shape[:2]:
        mask_size, image_size = (
            "x".join(map(str, shape[::-1])) for shape in (mask.shape, frame.rgb.shape[:2])
        )
        raise BadInputError(
            f"The mask is {mask_size} but the image is {image_size}. Make them the same size."
        )
    if not mask.any():
        raise BadInputError("The mask is empty. Make it non-zero on the object.")
    cloud, times_s, views = build_point_cloud(frame, camera), np.array([frame.time_s]), [(frame.rgb, mask)]
    working_mask = resize_mask(mask, cloud.depth_m.shape)
    if not (working_mask & cloud.valid).any():
        centroid_px = np.append(get_centroid(mask), 0)[None]
        return Scene((build_track(1, PerceivedObject(times_s, centroid_px, views, None), encoder),), "image")
    try:
        table = find_table(cloud)
    except NoTableError:
        perceived = PerceivedObject(times_s, _locate_without_table(cloud, working_mask), views, None)
        return Scene((build_track(1, perceived, encoder),), "camera", _LEVEL_CAMERA_POSE)
    (shape,) = measure_shapes([working_mask], analyze_surface(cloud, table))
    return build_scene([PerceivedObject(times_s, shape.center_m[None], views, shape)], table, camera, encoder)


def _locate_without_table(cloud: PointCloud, mask: Bools) -> Floats:
    return np.asarray(
        np.median(cloud.points_m[:, mask & cloud.valid], axis=1)[None] @ _LEVEL_CAMERA_POSE[:3, :3]
    )
