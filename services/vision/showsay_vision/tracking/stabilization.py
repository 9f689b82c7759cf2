"""Alignment of frames to a reference frame's viewpoint, exposure and white balance."""

from dataclasses import replace

import cv2
import numpy as np

from showsay.arrays import Floats, Pixels
from showsay_vision.geometry.point_cloud import PointCloud

_MAX_CORNER_COUNT = 300
_MIN_CORNER_COUNT = 12
_RANSAC_THRESHOLD_PX = 0.6
_FLOW_WINDOW_PX = 15, 15
_MIN_SHIFT_PX = 0.5  # a smaller correction is sensor noise, and warping by it would only blur the frame

_COLOR_SAMPLE_STRIDE = 6
_COLOR_FIT_ITERATIONS = 4
_COLOR_INLIER_LEVELS = 8.0  # of 255
_COLOR_RIDGE = 5000.0  # pulls colors that the image lacks toward plain per-channel gains


class Stabilizer:
    """Warps consecutive frames onto a reference frame by a RANSAC homography of tracked corners.

    Attributes:
        shift_px: Median displacement of the reference's corners in the latest frame.
    """

    def __init__(self, reference: PointCloud) -> None:
        self.shift_px = 0.0
        self._reference = reference
        self._gray = cv2.cvtColor(reference.rgb, cv2.COLOR_RGB2GRAY)
        corners = cv2.goodFeaturesToTrack(self._gray, _MAX_CORNER_COUNT, 0.0005, max(self._gray.shape) / 32)
        self._corners = np.zeros((0, 1, 2), np.float32) if corners is None else corners
        self._homography: Floats = np.eye(3)  # from the reference to the latest frame

    def align_frame(self, frame: PointCloud) -> PointCloud:
        """Return the aligned frame. What has left the image is filled in from the reference."""
        if len(self._corners) >= _MIN_CORNER_COUNT:
            gray = cv2.cvtColor(self._warp_frame(frame).rgb, cv2.COLOR_RGB2GRAY)
            gain = np.median((self._gray[::6, ::6] + 8.0) / (gray[::6, ::6] + 8.0))
            self._update_homography(cv2.convertScaleAbs(gray, alpha=float(gain)))
        warped = self._warp_frame(frame)
        return replace(warped, rgb=match_colors(warped.rgb, self._reference.rgb))

    def _update_homography(self, gray: np.ndarray) -> None:
        """The corners on a hand and on what it carries are the outliers."""
        positions, status, _ = cv2.calcOpticalFlowPyrLK(
            self._gray, gray, self._corners, self._corners.copy(), winSize=_FLOW_WINDOW_PX
        )
        is_tracked = status.ravel() > 0
        if is_tracked.sum() < _MIN_CORNER_COUNT:
            return
        correction, inliers = cv2.findHomography(
            self._corners[is_tracked], positions[is_tracked], cv2.RANSAC, _RANSAC_THRESHOLD_PX
        )
        if correction is None or inliers.sum() < max(_MIN_CORNER_COUNT, len(self._corners) / 6):
            return
        homography = self._homography @ correction
        offsets_px = cv2.perspectiveTransform(self._corners, homography) - self._corners
        self.shift_px = float(np.median(np.linalg.norm(offsets_px, axis=2)))
        self._homography = homography if self.shift_px > _MIN_SHIFT_PX else np.eye(3)

    def _warp_frame(self, frame: PointCloud) -> PointCloud:
        if self.shift_px <= _MIN_SHIFT_PX:
            return frame
        rgb = self._warp_image(frame.rgb, self._reference.rgb, cv2.INTER_LINEAR)
        depth_m = self._warp_image(frame.depth_m, self._reference.depth_m, cv2.INTER_NEAREST)
        return replace(frame, rgb=rgb, depth_m=depth_m)

    def _warp_image(self, image: np.ndarray, fill: np.ndarray, interpolation: int) -> np.ndarray:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        size = image.shape[1::-1]
        return cv2.warpPerspective(image, self._homography, size, fill.copy(), flags, cv2.BORDER_TRANSPARENT)


def match_colors(rgb: Pixels, reference: Pixels) -> Pixels:
    """Undo a change of exposure and white balance, by a robustly fitted affine color transform."""
    stride = _COLOR_SAMPLE_STRIDE
    source, target = (image[::stride, ::stride].reshape(-1, 3).astype(float) for image in (rgb, reference))
    gains: Floats = np.eye(4, 3) * np.median((target + 8) / (source + 8), axis=0)
    source = np.column_stack([source, np.full(len(source), 128.0)])
    ridge, transform = _COLOR_RIDGE * np.eye(4), gains
    for scale in np.geomspace(4, 1, _COLOR_FIT_ITERATIONS) * _COLOR_INLIER_LEVELS:
        weighted = source.T / (1 + np.square(source @ transform - target).sum(axis=1) / scale**2) ** 2
        transform = np.linalg.solve(weighted @ source + ridge, weighted @ target + ridge @ gains)
    return np.asarray(cv2.transform(rgb, transform.T * [1, 1, 1, 128]), np.uint8)
