"""Segment Anything 2: masks from box or point prompts, and masks propagated through video."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Pixels
from showsay.defaults import SEGMENTATION_MODEL
from showsay.inference.onnx_encoder import Encoder
from showsay_vision.models.loading import load_network, normalize_image
from showsay_vision.models.sam_parts import SamPart

# The model was trained at 1024 px, which takes about 5 s of one core. 448 is two attention windows across.
PROMPT_SIDE_PX = 448
TRACKING_SIDE_PX = 160  # enough for a crop around one object, though not for prompts

_BOX_LABELS = np.array([2, 3], np.float32)  # top left, bottom right
_POINT_LABELS = np.array([1, -1], np.float32)  # foreground, padding


@dataclass(frozen=True, eq=False)
class MaskPrediction:
    """Three alternative masks, which usually range from a part to the whole."""

    logits: Floats  # (3, side / 4, side / 4)
    ious: Floats  # (3,) the model's estimates of each mask's IoU with the truth
    presence_logit: float  # negative if the object is not visible


class PromptableImage:
    """An encoded image. Prompt coordinates are fractions of its width and height."""

    def __init__(self, rgb: Pixels) -> None:
        self._features = _encode_image(rgb, PROMPT_SIDE_PX)

    def predict_from_box(self, corners: Floats) -> MaskPrediction:
        """Segment the object whose bounding box has these (2, 2) top left and bottom right corners."""
        return self._predict_masks(corners, _BOX_LABELS)

    def predict_from_point(self, point: Floats) -> MaskPrediction:
        """Segment the objects that contain this (x, y) point."""
        return self._predict_masks(np.array([point, point]), _POINT_LABELS)

    def _predict_masks(self, points: Floats, labels: Floats) -> MaskPrediction:
        points_px = np.asarray(points * PROMPT_SIDE_PX - 0.5, np.float32)
        return _run_decoder("prompt-decoder", PROMPT_SIDE_PX, points_px, labels, *self._features)


class TrackingCrop:
    """An encoded square crop of a video frame around one object."""

    def __init__(self, rgb: Pixels) -> None:
        self._features = _encode_image(rgb, TRACKING_SIDE_PX)

    def encode_memory(self, mask: Bools) -> Floats:
        """Return the memory of the object under a mask of TRACKING_SIDE_PX squared pixels."""
        network = _load_part("memory-encoder", TRACKING_SIDE_PX)
        return network.run(mask.astype(np.float32), self._features[-1])[0]

    def predict_from_memory(self, memories: Sequence[Floats]) -> MaskPrediction:
        """Segment the remembered object.

        Args:
            memories: MEMORY_FRAME_COUNT memories: the initial frame's, then recent ones, oldest first.
        """
        return _run_decoder("memory-decoder", TRACKING_SIDE_PX, np.array(memories), *self._features)


def load_sam() -> None:
    """Download and convert every part of the model now, rather than during the first request."""
    _load_part("image-encoder", PROMPT_SIDE_PX)
    _load_part("prompt-decoder", PROMPT_SIDE_PX)
    _load_part("image-encoder", TRACKING_SIDE_PX)
    _load_part("memory-encoder", TRACKING_SIDE_PX)
    _load_part("memory-decoder", TRACKING_SIDE_PX)


@cache
def _load_part(part: SamPart, side_px: int) -> Encoder:
    return load_network(SEGMENTATION_MODEL, part, side_px)


def _encode_image(rgb: Pixels, side_px: int) -> Sequence[Floats]:
    interpolation = cv2.INTER_AREA if min(rgb.shape[:2]) > side_px else cv2.INTER_LINEAR
    square = np.asarray(cv2.resize(rgb, (side_px, side_px), interpolation=interpolation), np.uint8)
    return _load_part("image-encoder", side_px).run(normalize_image(square))


def _run_decoder(part: SamPart, side_px: int, *inputs: Floats) -> MaskPrediction:
    logits, ious, presence = _load_part(part, side_px).run(*inputs)
    return MaskPrediction(logits, ious, float(presence[0]))
