"""The noise model of a hand-held phone camera: shake, exposure drift, blur and sensor noise."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from showsay.scene import Camera, Frame
from showsay.simulation.ray_caster import View

_SINUSOID_COUNT = 6
_SHAKE_RANGE_HZ = 0.2, 5.0  # from a drift of the arm to a tremor of the wrist
_EXPOSURE_DRIFT = 0.04
_NOISE_MARGIN_PX = 64  # the noise field is this much larger than a frame, and each frame takes another window


class Phone:
    """A camera that rotates from its pose at time 0 by about `shake_deg` (RMS on each axis)."""

    def __init__(self, camera: Camera, shake_deg: float, rng: np.random.Generator) -> None:
        self._camera, self._rng = camera, rng
        margin = round(camera.fx * np.radians(shake_deg) * 6)
        # A wider field of view is rendered, so that the image is filled at any rotation.
        self.wide_camera = replace(
            camera,
            width=camera.width + 2 * margin,
            height=camera.height + 2 * margin,
            cx=camera.cx + margin,
            cy=camera.cy + margin,
        )
        self._frequencies_hz = np.geomspace(*_SHAKE_RANGE_HZ, _SINUSOID_COUNT) * rng.uniform(
            0.8, 1.25, (4, _SINUSOID_COUNT)
        )
        self._phases = rng.uniform(0, 2 * np.pi, (4, _SINUSOID_COUNT))
        amplitudes = self._frequencies_hz**-0.7
        self._amplitudes = amplitudes / np.linalg.norm(amplitudes, axis=1, keepdims=True)
        self._amplitudes *= np.array([*[np.radians(shake_deg)] * 3, _EXPOSURE_DRIFT])[:, None]
        noise = rng.standard_normal(
            (camera.height + _NOISE_MARGIN_PX, camera.width + _NOISE_MARGIN_PX, 3), np.float32
        )
        self._color_noise = np.rint(noise * 3).astype(np.int8)

    def capture_frame(self, view: View, time_s: float) -> Frame:
        """Return the color frame at `time_s`, from an ideal `view` rendered with `wide_camera`."""
        sinusoids = np.sin(2 * np.pi * self._frequencies_hz * time_s + self._phases) - np.sin(self._phases)
        *rotation_vector, exposure = (self._amplitudes * sinusoids).sum(axis=1)
        camera = self._camera
        homography = (
            self.wide_camera.matrix
            @ Rotation.from_rotvec(rotation_vector).as_matrix()
            @ np.linalg.inv(camera.matrix)
        )
        rgb = cv2.warpPerspective(
            view.rgb,
            homography,
            (camera.width, camera.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        blurred_rgb = cv2.GaussianBlur(rgb, (3, 3), 0.8 * camera.width / Camera.width)
        top, left = self._rng.integers(_NOISE_MARGIN_PX, size=2)
        color_noise = self._color_noise[top : top + camera.height, left : left + camera.width]
        noisy_rgb = cv2.addWeighted(blurred_rgb, 1 + exposure, color_noise, 1, 0, dtype=cv2.CV_8U)
        return Frame(time_s, np.asarray(noisy_rgb, np.uint8), None)
