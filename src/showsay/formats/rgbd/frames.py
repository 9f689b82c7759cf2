"""Stills and recordings as frames, with depth in metres and registered to colour."""

from collections.abc import Iterator
from dataclasses import astuple
from math import ceil, inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from showsay.arrays import Bools, Pixels
from showsay.config.limits import MAX_DEPTH_PIXELS, MAX_EPISODE_S
from showsay.errors import BadInputError, error_context
from showsay.formats.media.images import read_color, read_depth, read_mask, validate_image_size
from showsay.formats.rgbd.depth import convert_depth_to_meters, register_depth
from showsay.formats.rgbd.frame_pairing import FileResolver, get_footage_name, iter_frame_pairs
from showsay.rpc import converters
from showsay.scene import Camera, DepthCamera, Frame
from showsay.v1 import episode_pb2 as pb

_MAX_COLOR_SIDE_PX = 1280  # without depth, frames are downscaled to this; the camera is not
_FOCAL_LENGTH_RANGE = 0.1, 20  # in image widths: fields of view from 157 to 3 degrees


def get_visual_input_name(visual_input: pb.Sight) -> str:
    """Return what error messages call a still or a recording."""
    return visual_input.still.image.name or get_footage_name(visual_input.recording.colour)


def iter_frames(
    recording: pb.Recording,
    files: FileResolver,
    duration_s: float = inf,
    max_duration_s: float = MAX_EPISODE_S,
) -> Iterator[tuple[Frame, Camera]]:
    """Yield each frame of `recording` with its camera.

    See `iter_frame_pairs` for the arguments and errors.
    """
    color_name, depth_name = get_footage_name(recording.colour), get_footage_name(recording.depth)
    first_camera = None
    for time_s, rgb, depth in iter_frame_pairs(recording, files, duration_s, max_duration_s):
        frame, camera = _build_frame(time_s, rgb, depth, recording, color_name, depth_name)
        first_camera = first_camera or camera
        # A browser changes the size of its video, but not the shape, when it cannot keep up.
        has_new_aspect_ratio = (
            abs(camera.width / camera.height * first_camera.height / first_camera.width - 1) > 0.02
        )
        if has_new_aspect_ratio or (depth is not None and camera != first_camera):
            raise BadInputError(f"{color_name} has frames of different sizes")
        yield (
            frame if depth is not None else Frame(time_s, _downscale_color(rgb, first_camera), None),
            first_camera,
        )


def read_still(still: pb.Still, files: FileResolver) -> tuple[Frame, Camera, Bools | None]:
    """Return the frame, the camera and any mask of `still`. Unsuitable files raise `BadInputError`."""
    with error_context(still.image.name, " "):
        rgb = read_color(files.get_source(still.image))
    with error_context(still.depth.name, " "):
        depth = read_depth(files.get_source(still.depth)) if still.HasField("depth") else None
    with error_context(still.mask.name, " "):
        mask = read_mask(files.get_source(still.mask)) if still.HasField("mask") else None
    if mask is not None:
        _validate_same_size(rgb, mask, still.image.name, still.mask.name)
    return *_build_frame(0.0, rgb, depth, still, still.image.name, still.depth.name), mask


def _build_frame(
    time_s: float,
    rgb: Pixels,
    depth: NDArray[Any] | None,
    source: pb.Still | pb.Recording,
    color_name: str,
    depth_name: str,
) -> tuple[Frame, Camera]:
    height, width = rgb.shape[:2]
    if depth is None:
        return Frame(time_s, rgb, None), Camera(width, height)
    for image, name in (rgb, color_name), (depth, depth_name):
        with error_context(name, " "):
            validate_image_size(image.shape[1], image.shape[0], MAX_DEPTH_PIXELS)
    if not source.HasField("depth_camera"):
        _validate_same_size(
            rgb,
            depth,
            color_name,
            depth_name,
            alternative=', or the camera file must have "depth" to register one to the other',
        )
    if source.HasField("camera"):
        camera = _validate_camera(converters.camera_from_proto(source.camera), rgb, color_name)
    elif width * Camera.height == height * Camera.width:
        camera = Camera.from_kinect_width(width)
    else:
        raise BadInputError(
            f"{color_name} is {width} x {height}, which is not a Kinect v1 resolution. Give its camera"
        )
    if not 0 < camera.depth_unit_m < inf:
        raise BadInputError(
            f"the camera's depth_unit_m is {camera.depth_unit_m:g}, but must be finite and above 0"
        )
    with error_context(depth_name, " "):
        depth_m = convert_depth_to_meters(depth, camera.depth_unit_m)
    if source.HasField("depth_camera"):
        depth_m = register_depth(depth_m, _parse_depth_camera(source.depth_camera, depth, depth_name), camera)
    return Frame(time_s, rgb, depth_m), camera


def _validate_camera(camera: Camera, image: NDArray[Any], name: str) -> Camera:
    height, width = image.shape[:2]
    if (camera.width, camera.height) != (width, height):
        raise BadInputError(
            f"{name} is {width} x {height} but its camera is {camera.width} x {camera.height}"
        )
    if not (min(camera.fx, camera.fy) > 0 and all(map(isfinite, astuple(camera)))):
        raise BadInputError(f"the camera of {name} needs finite numbers, and fx and fy above 0")
    min_focal_px, max_focal_px = (ratio * width for ratio in _FOCAL_LENGTH_RANGE)
    has_plausible_focal_lengths = all(min_focal_px < focal < max_focal_px for focal in (camera.fx, camera.fy))
    if not (has_plausible_focal_lengths and 1 < camera.cx < width and 1 < camera.cy < height):
        raise BadInputError(
            f"the camera of {name} has fx {camera.fx:g}, fy {camera.fy:g}, cx {camera.cx:g} and cy"
            f" {camera.cy:g}, which do not fit a {width} x {height} image. Give the intrinsics in pixels"
        )
    return camera


def _parse_depth_camera(message: pb.DepthCamera, depth: NDArray[Any], name: str) -> DepthCamera:
    pose = np.resize(message.to_colour, (4, 4))
    rotation = pose[:3, :3]
    if len(message.to_colour) != 16 or not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
        raise BadInputError(f"the rotation of the camera of {name} is not a rotation matrix")
    if not np.linalg.norm(pose[:3, 3]) < 1:
        raise BadInputError(
            f"the camera of {name} is {np.linalg.norm(pose[:3, 3]):.3g} m from the colour camera, over the"
            " limit of 1 m. Give translation_m in metres"
        )
    return DepthCamera(_validate_camera(converters.camera_from_proto(message.camera), depth, name), pose)


def _validate_same_size(
    rgb: Pixels, other: NDArray[Any], color_name: str, other_name: str, alternative: str = ""
) -> None:
    if other.shape != rgb.shape[:2]:
        raise BadInputError(
            f"{other_name} is {other.shape[1]} x {other.shape[0]} but {color_name} is"
            f" {rgb.shape[1]} x {rgb.shape[0]}. They must be the same size{alternative}"
        )


def _downscale_color(rgb: Pixels, camera: Camera) -> Pixels:
    factor = ceil(max(camera.width, camera.height) / _MAX_COLOR_SIDE_PX)
    size = ceil(camera.width / factor), ceil(camera.height / factor)
    return (
        rgb
        if size == rgb.shape[1::-1]
        else np.asarray(Image.fromarray(rgb).resize(size, Image.Resampling.BOX))
    )
