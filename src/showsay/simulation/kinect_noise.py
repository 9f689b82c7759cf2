"""The noise model of a structured-light RGB-D camera."""

import cv2
import numpy as np

from showsay.arrays import Bools, Floats
from showsay.scene import Camera, Frame
from showsay.simulation.ray_caster import View

_BASELINE_M = 0.075  # between the projector and the infrared camera
_DISPARITY_STEPS_M = 8 * 580 * _BASELINE_M  # disparity is measured in eighths of a pixel
_RANGE_M = 0.5, 4.0
_NOISE_MARGIN_PX = 64  # noise fields are this much larger than a frame, and each frame takes another window
_MIN_EDGE_STEP = 0.02  # the relative depth range of a 3 x 3 window that holds an edge, at VGA size
_FLYING_FRACTION = 0.35  # of edge pixels, which read a depth between the two surfaces
_EDGE_DROPOUT_FRACTION = 0.2
_EDGE_NOISE_STD = 0.004  # relative to the depth


class Kinect:
    """A simulated Kinect v1 with the intrinsics `camera`, whose noise is drawn from `rng`."""

    def __init__(self, camera: Camera, rng: np.random.Generator) -> None:
        self._camera, self._rng = camera, rng
        self._scale = camera.width / Camera.width
        self._rows, self._columns = np.indices((camera.height, camera.width), np.float32)
        shift_x, shift_y = (rng.normal(0, 1, 2) * self._scale).tolist()
        self._depth_grids = self._columns + shift_x, self._rows + shift_y
        self._fine_noise, self._coarse_noise = self._sample_noise_field(1.5), self._sample_noise_field(5)
        self._color_noise = np.rint(rng.standard_normal((*self._fine_noise.shape, 3), np.float32) * 3).astype(
            np.int8
        )
        self._edge_rng = rng.spawn(1)[0]  # the number of its draws depends on the image

    def capture_frame(self, view: View, time_s: float) -> Frame:
        # Edges are ragged by about a pixel, and depth is not quite registered to color.
        """Return the ideal `view` with sensor noise, as a frame at `time_s`. Invalid depth is 0."""
        x, y = (
            cv2.scaleAdd(self._crop_random_window(self._fine_noise), 0.8 * self._scale, grid)
            for grid in self._depth_grids
        )
        depth_m, ir_return = (
            np.asarray(cv2.remap(image, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE), np.float32)
            for image in (view.depth_m, view.ir_return)
        )
        # A point is in the projector's shadow if a nearer one to its right has the same projector column.
        projector_column = self._columns - self._camera.fx * _BASELINE_M / depth_m
        is_valid = projector_column <= np.minimum.accumulate(projector_column[:, ::-1], axis=1)[:, ::-1] + 1
        # Steep and shiny surfaces drop out in patches, as any other occasionally does.
        dropout_noise = self._crop_random_window(self._coarse_noise)
        is_valid &= (
            (ir_return > 0.2 + 0.07 * dropout_noise)
            & (dropout_noise < 2.7)
            & (depth_m > _RANGE_M[0])
            & (depth_m < _RANGE_M[1])
        )
        self._corrupt_edges(depth_m, is_valid)
        # Axial noise after Nguyen et al. (2012).
        noise_m = np.square(depth_m - 0.4)
        noise_m *= 0.0019
        noise_m += 0.0012
        noise_m *= self._crop_random_window(self._fine_noise)
        depth_m += noise_m
        # Disparity is quantized. In-place operations avoid allocating a frame for each step.
        np.rint(np.divide(_DISPARITY_STEPS_M, depth_m, out=depth_m), out=depth_m)
        np.divide(_DISPARITY_STEPS_M, np.maximum(depth_m, 1, out=depth_m), out=depth_m)
        depth_m *= is_valid

        blurred_rgb = cv2.GaussianBlur(view.rgb, (3, 3), 0.8 * self._scale)
        rgb = cv2.addWeighted(
            blurred_rgb,
            self._rng.normal(1, 0.01),
            self._crop_random_window(self._color_noise),
            1,
            0,
            dtype=cv2.CV_8U,
        )
        return Frame(time_s, np.asarray(rgb, np.uint8), depth_m)

    def _corrupt_edges(self, depth_m: Floats, is_valid: Bools) -> None:
        """Add flying pixels and noise at the edges of `depth_m`, and clear `is_valid` at dropouts."""
        near_m, far_m = (
            operation(depth_m, np.ones((3, 3), np.uint8)) for operation in (cv2.erode, cv2.dilate)
        )
        edges = np.flatnonzero(far_m > near_m * (1 + _MIN_EDGE_STEP / self._scale))
        near_m, far_m = near_m.ravel()[edges], far_m.ravel()[edges]
        outcomes, weights = self._edge_rng.random((2, len(edges)))
        edge_depth_m = np.where(
            outcomes < _FLYING_FRACTION, near_m + weights * (far_m - near_m), depth_m.ravel()[edges]
        )
        depth_m.flat[edges] = edge_depth_m * self._edge_rng.normal(1, _EDGE_NOISE_STD, len(edges))
        is_valid.flat[edges[outcomes > 1 - _EDGE_DROPOUT_FRACTION]] = False

    def _sample_noise_field(self, sigma_px: float) -> Floats:
        """Return Gaussian noise that is smoothed by `sigma_px` at VGA size, with unit variance."""
        white = self._rng.standard_normal(np.add(self._rows.shape, _NOISE_MARGIN_PX), np.float32)
        smooth = np.asarray(cv2.GaussianBlur(white, (0, 0), sigma_px * self._scale), np.float32)
        return np.asarray(smooth / smooth.std())

    def _crop_random_window(self, field: np.ndarray) -> np.ndarray:
        top, left = self._rng.integers(_NOISE_MARGIN_PX, size=2)
        return np.asarray(field[top : top + self._camera.height, left : left + self._camera.width])
