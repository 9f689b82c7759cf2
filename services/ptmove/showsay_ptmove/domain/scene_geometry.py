"""The scale, axes and position of a scene, and a learner's summary of those that it was taught."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import normalize_name
from showsay.scene import FrameName, Scene

UP = np.array([0.0, 0.0, 1.0])
_MAX_STACK_OFFSET_M = 0.1  # an object this near the axis of a lower one may stand on it
_MAX_SCENES = 400  # in a summary


@dataclass(frozen=True, eq=False)
class SceneGeometry:
    """Measurements of one 3D scene, in the table's frame."""

    frame: FrameName
    names: Sequence[str]  # of the N objects, folded; empty where there is none
    starts_m: Floats  # (N, 3)
    extent_m: float  # of all positions, along the widest axis
    object_size_m: float  # the median width; 0 if unknown
    camera_height_m: float  # above the table; 0 without a camera
    vertical_travel_m: float  # the largest excursion from a start, negative if downward

    @classmethod
    def from_scene(cls, scene: Scene) -> Self:
        """Measure `scene`, which is not in the image frame."""
        starts_m = np.reshape([track.positions_m[0] for track in scene.tracks], (-1, 3))
        bounds_m = np.reshape(
            [np.percentile(track.positions_m, [10, 90], axis=0) for track in scene.tracks], (-1, 2, 3)
        )
        points_m = np.vstack([starts_m, *bounds_m])
        rises_m = (bounds_m[..., 2] - starts_m[:, 2:]).ravel().tolist()
        widths_m = [track.width_m for track in scene.tracks if track.width_m]
        return cls(
            frame=scene.frame,
            names=[normalize_name(track.name or "") for track in scene.tracks],
            starts_m=starts_m,
            extent_m=float(np.ptp(points_m, axis=0).max()) if scene.tracks else 0.0,
            object_size_m=float(np.median(widths_m or 0)),
            camera_height_m=float(np.linalg.norm(scene.table_to_frame[:3, 3])),
            vertical_travel_m=max(rises_m, key=abs, default=0.0),
        )

    @cached_property
    def center_m(self) -> Floats:
        """The (3,) median of the starts, at the height of the lowest."""
        return np.append(np.median(self.starts_m[:, :2], axis=0), self.starts_m[:, 2].min())

    def find_unstacked(self, up: Floats = UP) -> list[int]:
        """Return the indices of the objects that have none under them, if the (3,) axis `up` is vertical."""
        offsets_m = self.starts_m[:, None] - self.starts_m
        rises_m = offsets_m @ up
        distances_m = np.linalg.norm(offsets_m - rises_m[..., None] * up, axis=2)
        is_stacked = (distances_m < _MAX_STACK_OFFSET_M) & (rises_m > distances_m / 2)
        return [index for index, row in enumerate(is_stacked) if not row.any()]

    def compute_resting_heights_m(self, up: Floats = UP) -> Floats:
        """Return the coordinates along `up` of the objects that have none under them."""
        return np.asarray(self.starts_m[self.find_unstacked(up)] @ up)


@dataclass(frozen=True, eq=False)
class TaughtGeometry:
    """The geometry of taught scenes, each with at least one object."""

    scenes: Sequence[SceneGeometry] = ()

    def add_scenes(self, scenes: Sequence[SceneGeometry]) -> TaughtGeometry:
        """Return a summary that includes `scenes`, evenly subsampled to a bounded size."""
        combined = [*self.scenes, *(scene for scene in scenes if scene.names)]
        indices = np.linspace(0, len(combined) - 1, min(len(combined), _MAX_SCENES)).round().astype(int)
        return TaughtGeometry([combined[index] for index in indices])

    @cached_property
    def resting_heights_m(self) -> Floats:
        """The z of every object that stood on the table."""
        return np.concatenate([np.zeros(0), *(scene.compute_resting_heights_m() for scene in self.scenes)])

    @cached_property
    def centers_m(self) -> Floats:
        """The (S, 3) centers of the scenes."""
        return np.reshape([scene.center_m for scene in self.scenes], (-1, 3))

    def find_resting_height_m(self, name: str) -> float | None:
        """Return the median z at which the track called `name` stood on the table, if it ever did."""
        folded_name = normalize_name(name)
        heights_m = [
            scene.starts_m[index, 2]
            for scene in self.scenes
            if folded_name in scene.names
            for index in scene.find_unstacked()
            if scene.names[index] == folded_name
        ]
        return float(np.median(heights_m)) if heights_m else None

    def to_bytes(self) -> bytes:
        """Return JSON."""
        rows = [
            {key: getattr(scene, key) for key in SceneGeometry.__dataclass_fields__}
            | {"starts_m": scene.starts_m.round(4).tolist()}
            for scene in self.scenes
        ]
        return json.dumps(rows).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Invert `to_bytes`."""
        return cls(
            [SceneGeometry(**row | {"starts_m": np.array(row["starts_m"])}) for row in json.loads(data)]
        )
