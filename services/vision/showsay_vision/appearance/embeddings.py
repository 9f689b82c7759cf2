"""An object's appearance as a vector: a frozen network's features and a color histogram."""

from collections.abc import Sequence
from functools import cached_property
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from showsay.arrays import Bools, Floats, Pixels
from showsay.defaults import IMAGE_ENCODER
from showsay.errors import BadInputError
from showsay.inference.onnx_encoder import Encoder
from showsay_vision.appearance.color import HSV_HISTOGRAM_SIZE, compute_hsv_histogram
from showsay_vision.models.loading import load_network, normalize_image

CROP_SIDE_PX = 140  # chosen on ETH-80: smaller confuses more near twins, and larger only costs time
_TARGET_LEVEL = 135  # of 255
_THUMBNAIL_SIDE_PX = 96

type MaskedView = tuple[Pixels, Bools]  # an (H, W, 3) image and the object's (H, W) mask


class AppearanceEncoder:
    """`source` is the hub name or directory of a CNN or ViT that `transformers` loads."""

    def __init__(self, source: str = IMAGE_ENCODER) -> None:
        self.source = source

    def encode_views(self, views: Sequence[MaskedView]) -> Floats:
        """Return (views, D) embeddings of unit length.

        Raises:
            BadInputError: A mask is empty.
        """
        if not views:
            placeholder = np.zeros((1, 1, 3), np.uint8), np.ones((1, 1), bool)
            return self.encode_views([placeholder])[:0]
        return np.array([self._encode_crop(*_crop_square(rgb, mask)) for rgb, mask in views], np.float32)

    def _encode_crop(self, rgb: Pixels, coverage: Floats) -> Floats:
        # Exposure is mostly normalized; the remainder distinguishes black objects from white ones.
        gain = (_TARGET_LEVEL / (np.average(rgb.max(axis=2), weights=coverage) + 5)) ** 0.7
        rgb = np.asarray(cv2.convertScaleAbs(rgb, alpha=float(gain)), np.uint8)
        (features,) = self._network.run(normalize_image(rgb) * coverage)
        histogram = compute_hsv_histogram(rgb[_find_interior(coverage)])
        return _normalize_length(np.concatenate([_normalize_length(features), _normalize_length(histogram)]))

    @cached_property
    def _network(self) -> Encoder:
        return load_network(self.source, "pooled", CROP_SIDE_PX)


def split_embeddings(embeddings: Floats) -> list[Floats]:
    """Split (N, D) embeddings into network features and histograms. Shorter vectors are one block."""
    if embeddings.shape[1] <= HSV_HISTOGRAM_SIZE:
        return [embeddings]
    return [embeddings[:, :-HSV_HISTOGRAM_SIZE], embeddings[:, -HSV_HISTOGRAM_SIZE:]]


def render_thumbnail(rgb: Pixels, mask: Bools) -> bytes:
    """Return a small JPEG of the masked object on gray."""
    square, coverage = _crop_square(rgb, mask)
    square[coverage < 0.5] = 215
    thumbnail = Image.fromarray(square).resize((_THUMBNAIL_SIDE_PX, _THUMBNAIL_SIDE_PX))
    thumbnail.save(buffer := BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def _crop_square(rgb: Pixels, mask: Bools) -> tuple[Pixels, Floats]:
    """Return the object alone in a square of the encoder's size, and its coverage of each pixel."""
    x, y, width, height = cv2.boundingRect(np.asarray(mask, bool).astype(np.uint8))
    if not width:
        raise BadInputError("The mask is empty. Make it non-zero on the object.")
    side = max(width, height)
    top, left = (side - height) // 2, (side - width) // 2
    rgba = np.zeros((side, side, 4), np.float32)
    content = rgba[top : top + height, left : left + width]
    content[..., 3] = mask[y : y + height, x : x + width] != 0
    content[..., :3] = rgb[y : y + height, x : x + width] * content[..., 3:]
    interpolation = cv2.INTER_AREA if side > CROP_SIDE_PX else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(rgba, (CROP_SIDE_PX,) * 2, interpolation=interpolation), np.float32)
    coverage = np.ascontiguousarray(resized[..., 3])
    return np.rint(resized[..., :3] / np.maximum(coverage, 1e-6)[..., None]).astype(np.uint8), coverage


def _find_interior(coverage: Floats) -> Bools:
    """Return the object without its edge, whose colors mix with the background's, unless it is thin."""
    covered = coverage >= 0.6 * coverage.max()
    interior = cv2.erode(covered.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=[0]) > 0
    return np.asarray(interior if 2 * interior.sum() > covered.sum() else covered)


def _normalize_length(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) + 1e-9)
