"""An episode's frames as small JPEGs, and its tracks in their coordinates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO

import numpy as np
from PIL import Image

from showsay.arrays import Floats, Pixels
from showsay.formats.rgbd.frames import iter_frames, read_still
from showsay.scene import Camera, Frame, Scene
from showsay.v1.episode_pb2 import Sight
from showsay_ptmove.review.config import CONFIG
from showsay_ptmove.storage.blob_store import BlobStore


@dataclass(frozen=True)
class Thumbnail:
    """One downscaled frame."""

    time_s: float
    jpeg: bytes


@dataclass(frozen=True, eq=False)
class Preview:
    """What is needed to replay an episode."""

    thumbnails: Sequence[Thumbnail] = ()
    image_paths: Mapping[int, Floats] = field(
        default_factory=dict
    )  # by track id, (T, 2) fractions of the size


def build_preview(visual_input: Sight, scene: Scene, blobs: BlobStore) -> Preview:
    """Return evenly spaced frames of `visual_input`, and the tracks of `scene`. Tracks files have none."""
    frames: Iterable[tuple[Frame, Camera]]
    if visual_input.HasField("recording"):
        frames = iter_frames(visual_input.recording, blobs)
    elif visual_input.HasField("still"):
        frame, camera, _ = read_still(visual_input.still, blobs)
        frames = [(frame, camera)]
    else:
        return Preview()
    end_s = max((track.times_s[-1] for track in scene.tracks), default=0)
    interval_s = end_s / (CONFIG.max_preview_frames - 1)
    thumbnails: list[Thumbnail] = []
    for frame, camera in frames:  # noqa: B007  every frame has the same camera
        if frame.time_s >= interval_s * len(thumbnails) and len(thumbnails) < CONFIG.max_preview_frames:
            thumbnails.append(Thumbnail(frame.time_s, _encode_thumbnail(frame.rgb)))
    size_px = np.array([camera.width, camera.height], float)
    image_paths = {
        track.id: scene.project_to_image(track.positions_m, camera) / size_px for track in scene.tracks
    }
    return Preview(thumbnails, image_paths)


def _encode_thumbnail(rgb: Pixels) -> bytes:
    image = Image.fromarray(rgb)
    image.thumbnail(CONFIG.preview_size_px)
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=CONFIG.preview_jpeg_quality)
    return jpeg.getvalue()
