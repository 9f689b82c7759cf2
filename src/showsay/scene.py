"""Cameras, frames, and the tracked objects of a scene."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from showsay.arrays import Floats, Pixels

type FrameName = Literal["camera", "tracks", "image"]


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels; the defaults are a Kinect v1's. Axes: x right, y down, z forward."""

    width: int = 640
    height: int = 480
    fx: float = 525.0
    fy: float = 525.0
    cx: float = 319.5
    cy: float = 239.5
    depth_unit_m: float = 0.001

    @classmethod
    def from_kinect_width(cls, width: int) -> Camera:
        """Return the intrinsics of a Kinect v1 whose frames were resized to `width` pixels."""
        return cls().resize(width, round(cls.height * width / cls.width))

    def resize(self, width: int, height: int) -> Camera:
        """Return the intrinsics of this camera for frames that were resized to `width` x `height`."""
        scale_x, scale_y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * scale_x, fy=self.fy * scale_y, cx=cx, cy=cy
        )

    @property
    def matrix(self) -> Floats:
        """The (3, 3) intrinsic matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class DepthCamera:
    """The intrinsics and pose of a depth sensor that is not registered to the color camera."""

    camera: Camera
    to_colour: Floats  # (4, 4) rigid, in metres


@dataclass(frozen=True, eq=False)
class Frame:
    """One instant of a recording, with depth registered to colour."""

    time_s: float
    rgb: Pixels  # (H, W, 3)
    depth_m: Floats | None  # (H, W) float32, 0 where there is no reading


@dataclass(frozen=True)
class Footprint:
    """The oriented rectangle around an object, seen from above at its track's first sample."""

    length_m: float  # at least width_m
    width_m: float
    yaw_rad: float  # of the long side from the table's +x, in [-pi/2, pi/2)


@dataclass(frozen=True)
class Opening:
    """A container's mouth, centered on its track."""

    diameter_m: float  # of the largest circle that fits the mouth
    depth_m: float  # from the rim down to the inner floor


@dataclass(frozen=True, eq=False)
class MaskContour:
    """One polygon of a track's mask at one time. A mask with several components has several."""

    track_id: int
    time_s: float
    points_px: Floats  # (N, 2) x and y in the camera's pixels


@dataclass(frozen=True, eq=False)
class Track:
    """One object's centre over time in the table's frame, at the instants when it was seen."""

    id: int  # from 1, unique within its scene
    times_s: Floats  # (T,), rising, T >= 1
    positions_m: Floats  # (T, 3)
    width_m: float | None = None  # across its footprint
    height_m: float | None = None
    name: str | None = None  # only a tracks file gives one
    looks: Floats | None = None  # (views, D) float32
    picture: bytes = b""  # a small JPEG, for people
    footprint: Footprint | None = None
    color: tuple[int, int, int] | None = None  # sRGB as measured, each in [0, 255]
    opening: Opening | None = None  # only a container has one
    moved: bool | None = None  # None if no camera judged it
    has_flat_top: bool | None = None  # None if unknown, and for a container


@dataclass(frozen=True, eq=False)
class Scene:
    """The objects of one recording or still. Hands are not among them.

    The table's frame has z up. From a camera, z = 0 is the table top and +y points away from the camera.
    From colour alone, the picture stands in for the table top, in lengths that are roughly metres.
    """

    tracks: tuple[Track, ...]
    frame: FrameName = "camera"
    table_to_frame: Floats = field(default_factory=lambda: np.eye(4))  # (4, 4); rigid, except into an image
    ambiguity: str = ""  # if vision cannot determine what moved, a sentence that names the cause
    contours: tuple[MaskContour, ...] = ()  # only if they were requested

    def track(self, track_id: int) -> Track:
        """Return the track with `track_id`, which must exist."""
        return next(track for track in self.tracks if track.id == track_id)

    def to_user_frame(self, points_m: Floats) -> Floats:
        """Express (..., 3) points of the table's frame in the frame that the user gave."""
        return np.asarray(points_m @ self.table_to_frame[:3, :3].T + self.table_to_frame[:3, 3])

    def project_to_image(self, points_m: Floats, camera: Camera) -> Floats:
        """Return the (N, 2) pixels at which `camera`, which recorded this scene, sees (N, 3) table points."""
        points = self.to_user_frame(points_m)
        if self.frame == "camera":
            points = points @ camera.matrix.T / np.maximum(points[:, 2:], 1e-6)
        return points[:, :2]


@dataclass(frozen=True, eq=False)
class Cylinder:
    """An object's collision shape: an upright cylinder in the table's frame."""

    centre_m: Floats  # (3,)
    radius_m: float
    height_m: float

    @property
    def top_m(self) -> float:
        return float(self.centre_m[2] + self.height_m / 2)

    @property
    def bottom_m(self) -> float:
        return float(self.centre_m[2] - self.height_m / 2)
