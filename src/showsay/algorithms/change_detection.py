"""Detects where a fixed camera's image has changed, in coarse blocks."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from PIL import Image, ImageFilter

from showsay.arrays import Bools, Floats


@dataclass(frozen=True)
class ChangeDetectionConfig:
    """The resolution and the thresholds of change detection."""

    blocks_per_row: int = 80
    """A block is about 15 mm wide, one meter from a Kinect, and averages out its noise."""
    min_level_change: int = 16
    """Of 255, in any channel."""
    min_changed_blocks: int = 2


CONFIG = ChangeDetectionConfig()


def compute_block_means(jpeg: bytes) -> Floats:
    """Return the (H, W, 3) mean colors of the blocks of a `jpeg` image."""
    with Image.open(BytesIO(jpeg), formats=["JPEG"]) as image:
        size = CONFIG.blocks_per_row, max(round(CONFIG.blocks_per_row * image.height / image.width), 1)
        image.draft("RGB", size)
        return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX), np.float32)


def compute_change_mask(previous: Floats, current: Floats) -> Bools:
    """Return an (H, W) mask of the blocks that differ after per-channel gain compensation.

    Args:
        previous: (H, W, 3) mean block colors of the earlier frame, in [0, 255].
        current: The same for the later frame.
    """
    gain = np.median((current[::4, ::4] + 1) / (previous[::4, ::4] + 1), axis=(0, 1))
    return np.asarray(
        np.abs(current - np.minimum(previous * gain, 255)).max(axis=2) > CONFIG.min_level_change
    )


def has_significant_change(change_mask: Bools) -> bool:
    """Return whether `change_mask` has more blocks than noise explains."""
    return bool(change_mask.sum() >= CONFIG.min_changed_blocks)


def downsample_mask(mask: Bools, shape: tuple[int, ...]) -> Bools:
    """Return the blocks, in a grid of `shape`, that a full-size `mask` overlaps."""
    return (
        np.asarray(Image.fromarray(mask * np.uint8(255)).resize((shape[1], shape[0]), Image.Resampling.BOX))
        > 0
    )


def dilate_blocks(mask: Bools, radius: int) -> Bools:
    """Return `mask` dilated by a square of `radius` blocks."""
    return np.asarray(Image.fromarray(mask * np.uint8(1)).filter(ImageFilter.MaxFilter(2 * radius + 1))) > 0
