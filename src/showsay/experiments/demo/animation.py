"""Animations for the report, as looping WebP."""

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from showsay.arrays import Floats, Pixels
from showsay.domain.meaning import MOTION, TRAJECTOR
from showsay.formats.lesson.reader import Row
from showsay.formats.media.video import index_video, read_video
from showsay.scene import Camera
from showsay.simulation.render import Renderer
from showsay.simulation.scenario import Scenario

_CAMERA = Camera.from_kinect_width(560)
_CROP = np.s_[35:365, 60:500]  # the part of a frame that holds the table
_INSET_SIZE = 128, 96
_FPS = 12
_PAUSE_MS = 700
_TRAIL_RGB = 0, 90, 255


def animate_plan(scenario: Scenario, path: Floats | None) -> bytes:
    """Return a WebP of `scenario` in which the object nearest to the start of `path` follows it.

    Args:
        scenario: The scene to render.
        path: (T, 4) rows of t, x, y, z in the camera's frame, or None for a still image.
    """
    if path is None:
        return _encode_webp([Renderer(scenario, _CAMERA, with_teacher=False).render_view(0).rgb[_CROP]], _FPS)
    path_m = scenario.from_camera(path[:, 1:])
    trajector = min(
        scenario.starts_m, key=lambda name: float(np.linalg.norm(scenario.starts_m[name] - path_m[0]))
    )
    path_m = path_m - path_m[0] + scenario.starts_m[trajector]
    meaning = {TRAJECTOR: trajector, MOTION: scenario.meaning[MOTION]}
    renderer = Renderer(
        replace(scenario, meaning=meaning, times_s=path[:, 0], path_m=path_m), _CAMERA, with_teacher=False
    )
    trail = np.rint(renderer.project(path_m) * 16).astype(np.int32)
    frames = []
    for time_s in np.arange(0, path[-1, 0] + 1 / _FPS, 1 / _FPS).tolist():
        rgb = np.asarray(cv2.GaussianBlur(renderer.render_view(time_s).rgb, (3, 3), 0.6), np.uint8)
        cv2.polylines(rgb, [trail], False, _TRAIL_RGB, 2, cv2.LINE_AA, shift=4)
        frames.append(rgb[_CROP])
    return _encode_webp(frames, _FPS)


def animate_recording(row: Row) -> bytes:
    """Return a WebP of the color video of `row`, with its depth as an inset."""
    streams = []
    for column in "video", "depth":
        index = index_video(row.path(column))
        streams.append(
            read_video(row.path(column), index, range(len(index.timestamps)), depth=column == "depth")
        )
    frames = []
    for rgb, depth_mm in zip(*streams, strict=True):
        frame = np.array(
            cv2.resize(rgb, (_CAMERA.width, _CAMERA.height), interpolation=cv2.INTER_AREA)[_CROP]
        )
        inset_mm = cv2.resize(depth_mm, _INSET_SIZE, interpolation=cv2.INTER_NEAREST)
        inset_rgb = cv2.applyColorMap(
            cv2.convertScaleAbs(inset_mm, alpha=0.25, beta=-150), cv2.COLORMAP_TURBO
        )
        frame[: inset_mm.shape[0], : inset_mm.shape[1]] = inset_rgb * (inset_mm > 0)[..., None]
        frames.append(frame)
    return _encode_webp(frames, 1 / float(np.diff(index.times_s).mean()))


def _encode_webp(frames: Sequence[Pixels], fps: float) -> bytes:
    durations_ms = [round(1000 / fps)] * len(frames)
    durations_ms[0] = durations_ms[-1] = _PAUSE_MS
    first_image, *other_images = map(Image.fromarray, frames)
    first_image.save(
        buffer := BytesIO(),
        "WEBP",
        save_all=True,
        append_images=other_images,
        duration=durations_ms,
        quality=80,
    )
    return buffer.getvalue()
