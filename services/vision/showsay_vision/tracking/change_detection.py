"""Per-pixel differences between two aligned frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from showsay.arrays import Bools, Pixels
from showsay_vision.appearance.color import compute_color_distance
from showsay_vision.geometry.point_cloud import PointCloud, estimate_depth_noise
from showsay_vision.masks import Window, dilate_mask

CHANGE_LEVEL = 18  # of 255, in any channel; sensor noise stays below it
_MIN_DEPTH_CHANGE_M = 0.008
_WHOLE_IMAGE = slice(None), slice(None)


@dataclass(frozen=True, eq=False)
class Change:
    """(H, W) masks of how a frame differs from a reference. Without depth, the last two are empty."""

    differs: Bools  # in color, for any reason
    recolored: Bools  # in color, by more than a shadow explains
    nearer: Bools
    farther: Bools

    @property
    def changed(self) -> Bools:
        return self.recolored | (self.differs & (self.nearer | self.farther))

    @property
    def vacated(self) -> Bools:
        """Pixels whose surface has changed although nothing is known to occlude it."""
        return self.changed & ~dilate_mask(self.nearer, 1)


def compare_frames(frame: PointCloud, reference: PointCloud, window: Window = _WHOLE_IMAGE) -> Change:
    """Compare two frames within `window`."""
    rgb, reference_rgb = frame.rgb[window], reference.rgb[window]
    depth_m, reference_m = frame.depth_m[window], reference.depth_m[window]
    differs = compute_level_difference(rgb, reference_rgb) > CHANGE_LEVEL
    recolored = differs & (compute_color_distance(rgb, reference_rgb) > 1)
    offsets_m = np.where((depth_m > 0) & (reference_m > 0), depth_m - reference_m, 0)
    tolerance_m = _MIN_DEPTH_CHANGE_M + 3 * estimate_depth_noise(reference_m)
    return Change(differs, recolored, offsets_m < -tolerance_m, offsets_m > tolerance_m)


def compute_level_difference(first: Pixels, second: Pixels) -> Pixels:
    """Return the (H, W) largest absolute difference over the channels."""
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    brighter = np.maximum(red, green)
    brightest = np.maximum(brighter, blue)
    return np.asarray(brightest, np.uint8)
