"""Operations on boolean image masks."""

from collections.abc import Iterator

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Ints

type Window = tuple[slice, slice]


def count_pixels(mask: Bools) -> int:
    return int(np.count_nonzero(mask))


def dilate_mask(mask: Bools, radius_px: int) -> Bools:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), _build_kernel(radius_px)) > 0)


def erode_mask(mask: Bools, radius_px: int) -> Bools:
    return np.asarray(cv2.erode(mask.astype(np.uint8), _build_kernel(radius_px)) > 0)


def get_interior(mask: Bools, radius_px: int = 1) -> Bools:
    """Return the mask without its edge, whose pixels mix with the background. A thin mask keeps its edge."""
    interior = erode_mask(mask, radius_px)
    return interior if 3 * count_pixels(interior) > count_pixels(mask) else mask


def get_ring(mask: Bools, inner_px: int, outer_px: int) -> Bools:
    """Return the pixels further than `inner_px` from the mask, and no further than `outer_px`."""
    return dilate_mask(mask, outer_px) & ~dilate_mask(mask, inner_px)


def get_bounding_box(mask: Bools) -> Floats:
    """Return the (2, 2) x and y of the top left corner and of the exclusive bottom right corner."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([[x, y], [x + width, y + height]], float)


def get_window(mask: Bools, margin_px: int = 0) -> Window:
    """Return the slices of the mask's bounding box, enlarged by `margin_px`."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return (
        slice(max(y - margin_px, 0), min(y + height + margin_px, mask.shape[0])),
        slice(max(x - margin_px, 0), min(x + width + margin_px, mask.shape[1])),
    )


def get_centroid(mask: Bools) -> Floats:
    """Return the x and y of a non-empty mask's centroid."""
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def label_components(mask: Bools, min_area_px: int = 1, connectivity: int = 8) -> Ints:
    """Number the connected components of at least `min_area_px` from 1. Other pixels are 0."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=connectivity)
    is_large = stats[:, cv2.CC_STAT_AREA] >= min_area_px
    is_large[0] = False
    return np.asarray((is_large.cumsum() * is_large)[np.asarray(labels, np.intp)])


def iterate_components(mask: Bools, min_area_px: int = 1) -> Iterator[Bools]:
    labels = label_components(mask, min_area_px)
    return (labels == label for label in range(1, int(labels.max()) + 1))


def remove_specks(mask: Bools, min_fraction: float) -> Bools:
    """Keep the components whose area is at least `min_fraction` of the largest's."""
    labels = label_components(mask)
    areas = np.bincount(labels.ravel())
    areas[0] = 0
    return np.asarray((areas >= max(min_fraction * areas.max(), 1))[labels])


def fill_holes(mask: Bools, max_fraction: float) -> Bools:
    """Fill each enclosed hole whose area is at most `max_fraction` of the mask's."""
    labels = label_components(np.pad(~mask, 1, constant_values=True), connectivity=4)
    is_small = np.bincount(labels.ravel()) <= max_fraction * count_pixels(mask)
    is_small[labels[0, 0]] = False
    return np.asarray(mask | is_small[labels[1:-1, 1:-1]])


def fill_convex_hull(mask: Bools) -> Bools:
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), [1])
    return hull > 0


def resize_mask(mask: Bools, shape: tuple[int, ...]) -> Bools:
    """Resize to (H, W) with smooth edges. A non-empty mask stays non-empty when it is enlarged."""
    coverage = cv2.resize(mask.astype(np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)
    return np.asarray(coverage > coverage.max() / 2)


def compute_iou(first: Bools, second: Bools) -> float:
    return count_pixels(first & second) / max(count_pixels(first | second), 1)


def _build_kernel(radius_px: int) -> Ints:
    return np.ones((2 * radius_px + 1, 2 * radius_px + 1), np.uint8)
