"""The real video clips, their model-labelled endpoints, and the scoring of a scene against them."""

from dataclasses import dataclass

import cv2
import numpy as np

from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import build_row_visual_input
from showsay.formats.lesson.reader import Row
from showsay.formats.rgbd.frames import iter_frames
from testing.corpora import DATA_DIRECTORY, read_labels

START_TOLERANCE_PX, END_TOLERANCE_PX = 45, 55
_COLOR_TOLERANCE = 0.07  # of the image's width
_SPOON_TOLERANCE = 0.16  # either the handle or the bowl may be tracked
# The x and y at which the moved object starts and ends, as fractions of the image.
_COLOR_CLIP_ENDPOINTS = {
    "bridge-clips/banana-in-pot": (0.27, 0.48, 0.47, 0.6),
    "bridge-clips/banana-on-plate": (0.81, 0.4, 0.68, 0.7),
    "bridge-clips/can-away-from-cloth": (0.43, 0.51, 0.68, 0.39),
    "bridge-clips/carrot-on-plate-1": (0.59, 0.41, 0.67, 0.59),
    "bridge-clips/carrot-on-plate-2": (0.62, 0.44, 0.68, 0.64),
    "bridge-clips/cloth-left-1": (0.62, 0.57, 0.5, 0.28),
    "bridge-clips/cloth-left-2": (0.62, 0.49, 0.35, 0.32),
    "bridge-clips/corn-in-pot-1": (0.66, 0.76, 0.3, 0.4),
    "bridge-clips/corn-in-pot-2": (0.63, 0.72, 0.26, 0.46),
    "bridge-clips/corn-in-pot-3": (0.62, 0.75, 0.23, 0.39),
    "bridge-clips/corn-in-pot-4": (0.63, 0.72, 0.25, 0.45),
    "bridge-clips/knife-on-board": (0.38, 0.5, 0.59, 0.63),
    "bridge-clips/mushroom-in-pot-failed": (0.2, 0.41, 0.22, 0.35),
    "bridge-clips/mushroom-in-pot": (0.18, 0.45, 0.62, 0.48),
    "bridge-clips/sponge-wipe-plate": (0.18, 0.31, 0.62, 0.45),
    "bridge-clips/spoon-on-cloth": (0.27, 0.65, 0.45, 0.42),
    "bridge-clips/spoon-right": (0.24, 0.44, 0.75, 0.7),
    "droid-clips/block-on-plate-1": (0.43, 0.49, 0.53, 0.56),
    "droid-clips/block-on-plate-2": (0.54, 0.54, 0.57, 0.61),
    "droid-clips/block-on-plate-3": (0.52, 0.54, 0.59, 0.62),
    "droid-clips/container-in-bag": (0.84, 0.58, 0.65, 0.58),
    "droid-clips/stack-1": (0.43, 0.49, 0.47, 0.49),
    "droid-clips/stack-2": (0.52, 0.54, 0.45, 0.5),
    "droid-clips/towel-beside-lid": (0.44, 0.52, 0.47, 0.39),
    "human-clips/block-next-to-block": (0.41, 0.35, 0.36, 0.71),
    "human-clips/block-onto-block-1": (0.3, 0.36, 0.56, 0.58),
    "human-clips/block-onto-block-2": (0.28, 0.48, 0.36, 0.56),
    "human-clips/can-on-tray": (0.28, 0.91, 0.6, 0.89),
    "simpler-clips/can-near-bottle": (0.42, 0.26, 0.3, 0.5),
    "simpler-clips/carrot-on-plate": (0.19, 0.5, 0.59, 0.54),
    "simpler-clips/pick-can": (0.24, 0.27, 0.34, 0.11),
    "simpler-clips/spoon-on-towel": (0.25, 0.49, 0.42, 0.32),
}


@dataclass(frozen=True)
class RgbdClip:
    cells: dict  # of a lesson row
    start_px: np.ndarray
    end_px: np.ndarray
    object_count: int


def list_rgbd_clips():
    """Return the RGB-D clips by name."""
    directory = DATA_DIRECTORY / "vision/rgbd-clips"
    return {
        row["video"].removesuffix("/color"): RgbdClip(
            {column: directory / row[column] for column in ("video", "depth", "camera")}
            | {"fps": row["fps"]},
            np.array(row["start_pixel"].split(), float),
            np.array(row["end_pixel"].split(), float),
            int(row["objects"]),
        )
        for row in read_labels("vision/rgbd-clips")
    }


def list_color_clips():
    """Return each color clip's lesson cells by name."""
    return {
        name: {"video": DATA_DIRECTORY / "vision" / f"{name.replace('/', '/clips/')}.mp4"}
        for name in _COLOR_CLIP_ENDPOINTS
    }


def read_frames(cells):
    """Return the frames that the vision service receives for a lesson row, and their camera."""
    attachments = FileAttachments()
    visual_input = build_row_visual_input(
        Row({column: str(value) for column, value in cells.items()}), attachments
    )
    frames, cameras = zip(*iter_frames(visual_input.recording, attachments), strict=True)
    return frames, cameras[0]


def project_to_pixels(points, camera):
    """Return the (N, 2) pixels of (N, 3) camera-frame points."""
    return (points / points[:, 2:] @ camera.matrix.T)[:, :2]


def find_rgbd_tracking_error(scene, camera, clip):
    """Return how `scene` differs from the labels of `clip`, or None if it is within tolerance."""
    movers = [track for track in scene.tracks if track.moved]
    if len(movers) != 1:
        return f"{len(movers)} tracks moved"
    pixels = scene.project_to_image(movers[0].positions_m, camera)
    start_error_px, end_error_px = np.linalg.norm(pixels[[0, -1]] - [clip.start_px, clip.end_px], axis=1)
    if start_error_px > START_TOLERANCE_PX or end_error_px > END_TOLERANCE_PX:
        return f"the track starts {start_error_px:.0f} px and ends {end_error_px:.0f} px from the labels"
    if len(scene.tracks) > clip.object_count + 1:
        return f"{len(scene.tracks)} objects, expected {clip.object_count}"
    return None


def is_color_clip_tracked(scene, camera, name):
    """Return whether the track that travels furthest starts and ends at the labelled points."""
    if not scene.tracks:
        return False
    track = max(scene.tracks, key=lambda track: np.ptp(track.positions_m, axis=0).max())
    expected_px = np.reshape(_COLOR_CLIP_ENDPOINTS[name], (2, 2)) * [camera.width, camera.height]
    error_px = np.linalg.norm(
        scene.project_to_image(track.positions_m, camera)[[0, -1]] - expected_px, axis=1
    ).max()
    return error_px < (_SPOON_TOLERANCE if "spoon" in name else _COLOR_TOLERANCE) * camera.width


def draw_filmstrip(scene, frames, camera, frame_count=6):
    """Return a BGR image of some frames side by side, with the contours and the movers' trails."""
    images = []
    for index in np.linspace(0, len(frames) - 1, frame_count).round().astype(int):
        frame = frames[index]
        image = cv2.resize(frame.rgb, (camera.width, camera.height))
        for contour in scene.contours:
            if contour.time_s == frame.time_s:
                color = (255, 0, 255) if scene.track(contour.track_id).moved else (0, 255, 255)
                cv2.polylines(image, [contour.points_px.astype(np.int32)], True, color, 2)
        for track in scene.tracks:
            trail_px = scene.project_to_image(track.positions_m, camera)[track.times_s <= frame.time_s]
            cv2.polylines(image, [trail_px.astype(np.int32)], False, (0, 255, 0), 2)
        images.append(
            cv2.resize(image, (320, 320 * camera.height // camera.width), interpolation=cv2.INTER_AREA)
        )
    return np.hstack(images)[..., ::-1]
