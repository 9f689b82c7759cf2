"""Draws a scene's masks, trails and ids on the frames of its recording."""

import colorsys
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from showsay.arrays import Floats, Pixels
from showsay.formats.media.writers import encode_mp4
from showsay.formats.rgbd.frame_pairing import FileResolver
from showsay.formats.rgbd.frames import iter_frames
from showsay.scene import Camera, Frame, MaskContour, Scene, Track
from showsay.v1.episode_pb2 import Recording

_MASK_ALPHA = 90
_TIME_TOLERANCE_S = 1e-3  # samples and contours have the times of the tracked frames
_GOLDEN_RATIO = 0.618  # as a step in hue, it keeps consecutive ids far apart
_STROKES_PER_HEIGHT = 240


def render_overlay_video(scene: Scene, recording: Recording, files: FileResolver) -> bytes:
    """Return an MP4 of the tracked frames with translucent masks, ids, and the trails of moved objects.

    Args:
        scene: The tracks and contours of `recording`.
        recording: The recording that was tracked.
        files: Where the files of `recording` are read from.

    Raises:
        BadInputError: The recording cannot be decoded.
    """
    contour_times_s = np.array([contour.time_s for contour in scene.contours])

    def draw_frames() -> Iterator[Frame]:
        for frame, camera in iter_frames(recording, files):
            indices = np.flatnonzero(np.abs(contour_times_s - frame.time_s) < _TIME_TOLERANCE_S)
            contours = [scene.contours[index] for index in indices.tolist()]
            yield Frame(frame.time_s, _draw_overlay(frame, camera, scene, contours), None)

    return encode_mp4(draw_frames())


def _draw_overlay(frame: Frame, camera: Camera, scene: Scene, contours: Sequence[MaskContour]) -> Pixels:
    image = Image.fromarray(frame.rgb)
    draw = ImageDraw.Draw(image, "RGBA")
    stroke_px = max(round(image.height / _STROKES_PER_HEIGHT), 1)
    font = ImageFont.load_default(max(10 * stroke_px, 12))

    def scale_points(points_px: Floats) -> list[float]:
        scale = np.array([image.width / camera.width, image.height / camera.height])
        # A point near the camera plane projects to coordinates that overflow in Pillow.
        scaled_px = ((points_px + 0.5) * scale - 0.5).clip(-max(image.size), 2 * max(image.size))
        return list(scaled_px.ravel())

    for contour in contours:
        if len(contour.points_px) > 1:
            color = _get_color(contour.track_id)
            draw.polygon(scale_points(contour.points_px), fill=(*color, _MASK_ALPHA), outline=color)
    for track in scene.tracks:
        sample_count = int(np.searchsorted(track.times_s, frame.time_s + _TIME_TOLERANCE_S))
        if not sample_count:
            continue
        trail_px = scale_points(scene.project_to_image(track.positions_m[:sample_count], camera))
        color = _get_color(track.id)
        if track.moved and sample_count > 1:
            draw.line(trail_px, fill="black", width=stroke_px + 2, joint="curve")
            draw.line(trail_px, fill=color, width=stroke_px, joint="curve")
        is_visible = frame.time_s - track.times_s[sample_count - 1] < _TIME_TOLERANCE_S
        position_px = trail_px[-2], trail_px[-1]
        label = _format_label(track, is_visible=is_visible)
        draw.text(position_px, label, color, font, "mm", stroke_width=stroke_px, stroke_fill="black")
    return np.asarray(image)


def _format_label(track: Track, *, is_visible: bool) -> str:
    # Pillow's built-in font has no glyphs for most scripts.
    label = f"{track.id} {track.name}" if track.name and track.name.isascii() else str(track.id)
    return label if is_visible else f"({label})"


def _get_color(track_id: int) -> tuple[int, int, int]:
    red, green, blue = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.75, 1)
    return round(255 * red), round(255 * green), round(255 * blue)
