"""Color representations that change little with shading and exposure."""

import cv2
import numpy as np

from showsay.arrays import Floats, Ints, Pixels

BRIGHTNESS_WEIGHT = 0.3
_BLACK_OFFSET = 20  # added before the logarithm, so that sensor noise gives black no hue
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + _BLACK_OFFSET)
_OPPONENT_AXES = np.array(
    [[0.707, -0.707, 0], [0.408, 0.408, -0.816], [BRIGHTNESS_WEIGHT / 3] * 3], np.float32
)

_HSV_BIN_COUNTS = 32, 8, 4  # chosen on ETH-80
_HSV_COUNT_EXPONENT = 0.35  # so that small markings weigh more than their area
HSV_HISTOGRAM_SIZE = int(np.prod(_HSV_BIN_COUNTS))

# Opponent bins are finest near gray, where wood and skin differ little; saturated colors vary widely.
_OPPONENT_BIN_COUNTS = np.array([24, 24, 8])
_OPPONENT_KNEE = 0.2
_OPPONENT_RANGE = np.arcsinh(1.6 / _OPPONENT_KNEE)
_BRIGHTNESS_RANGE = BRIGHTNESS_WEIGHT * np.log([_BLACK_OFFSET, 256 + _BLACK_OFFSET])
_SMOOTHING_MATRICES = [
    np.asarray(np.eye(count) + 0.45 * (np.eye(count, k=1) + np.eye(count, k=-1)), np.float32)
    for count in _OPPONENT_BIN_COUNTS
]


def convert_to_opponent(rgb: Pixels) -> Floats:
    """Convert (..., 3) colors to log red/green, log yellow/blue and a down-weighted log brightness."""
    return np.asarray(cv2.LUT(rgb, _LOG_LEVELS) @ _OPPONENT_AXES.T)


def quantize_colors(rgb: Pixels) -> Ints:
    """Return the opponent-histogram bin of each of (..., 3) colors."""
    opponent = convert_to_opponent(rgb)
    fractions = np.arcsinh(opponent / _OPPONENT_KNEE) / np.float32(2 * _OPPONENT_RANGE) + 0.5
    fractions[..., 2] = (opponent[..., 2] - _BRIGHTNESS_RANGE[0]) / np.ptp(_BRIGHTNESS_RANGE)
    indices = (fractions.clip(0, 0.999) * _OPPONENT_BIN_COUNTS.astype(np.float32)).astype(np.uint16)
    _, yellow_count, brightness_count = _OPPONENT_BIN_COUNTS.tolist()
    return np.asarray((indices[..., 0] * yellow_count + indices[..., 1]) * brightness_count + indices[..., 2])


def compute_opponent_histogram(bins: Ints) -> Floats:
    """Return the smoothed histogram of (N,) bins from `quantize_colors`, normalized to sum to 1."""
    counts = np.bincount(bins, minlength=int(_OPPONENT_BIN_COUNTS.prod())).astype(np.float32)
    red, yellow, brightness = _SMOOTHING_MATRICES
    smoothed: Floats = red @ (yellow @ counts.reshape(*_OPPONENT_BIN_COUNTS) @ brightness).reshape(
        len(red), -1
    )
    return np.asarray(smoothed.ravel() / max(float(smoothed.sum()), 1))


def compare_histograms(first: Floats, second: Floats) -> float:
    """Return the Bhattacharyya coefficient: 1 for equal histograms, 0 for disjoint ones."""
    return float(np.sqrt(first * second).sum())


def compute_hsv_histogram(rgb: Pixels) -> Floats:
    """Return damped counts of (N, 3) colors, interpolated between bins to tolerate changes of light."""
    hsv = cv2.cvtColor(rgb[None], cv2.COLOR_RGB2HSV_FULL)
    fine_bin_counts = [4 * count for count in _HSV_BIN_COUNTS]
    counts = np.asarray(cv2.calcHist([hsv], [0, 1, 2], None, fine_bin_counts, [0, 256] * 3))
    for axis, bin_count in enumerate(_HSV_BIN_COUNTS):
        fine_centers: Floats = (np.arange(4 * bin_count) + 0.5) / 4 - 0.5
        distances: Floats = np.abs(fine_centers[:, None] - np.arange(bin_count))
        if axis == 0:  # hue is circular
            distances = np.minimum(distances, bin_count - distances)
        weights: Floats = np.maximum(1 - distances, 0)
        counts = np.tensordot(counts, weights.astype(np.float32), (0, 0))
    return np.asarray(counts.ravel() ** _HSV_COUNT_EXPONENT, np.float32)


def compute_color_distance(rgb: Pixels, reference: Pixels) -> Floats:
    """Return how much each pixel differs from `reference`, where about 1 is more than a shadow explains."""
    offsets = convert_to_opponent(rgb) - convert_to_opponent(reference)
    log_gain = offsets[..., 2] / BRIGHTNESS_WEIGHT
    chroma_distance = np.hypot(offsets[..., 0], offsets[..., 1]) / 0.09
    gain_distance = np.maximum(log_gain / 0.18, log_gain / -0.5)
    distance: Floats = np.maximum(chroma_distance, gain_distance)
    return distance
