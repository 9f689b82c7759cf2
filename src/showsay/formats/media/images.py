"""Decodes image files as color, depth or masks. An unsuitable file raises `BadInputError`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from showsay.arrays import Bools, Pixels
from showsay.config.limits import MAX_DEPTH_PIXELS, MAX_PIXELS
from showsay.errors import BadInputError

_ALLOWED_FORMATS = "PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM"
_NPY_MAGIC = np.lib.format.MAGIC_PREFIX


def read_color(source: Path | BinaryIO) -> Pixels:
    """Return the (H, W, 3) RGB pixels of `source`."""
    with _open_image(source) as image:
        if image.mode.startswith(("I", "F")):
            raise BadInputError("contains depth, where colour is expected")
        return np.asarray(image.convert("RGB"))


def read_depth(source: Path | BinaryIO) -> NDArray[Any]:
    """Return the (H, W) depth of `source`: integers in the camera's depth unit, or floats in meters."""
    if (array := _load_npy(source)) is not None:
        return array
    with _open_image(source) as image:
        if not image.mode.startswith(("I", "F")):
            raise BadInputError("is not a 16-bit depth image. Save depth as 16-bit grey PNG")
        return np.asarray(image)


def read_mask(source: Path | BinaryIO) -> Bools:
    """Return the (H, W) pixels of `source` that are non-zero, or opaque if it has transparency."""
    with _open_image(source) as image:
        if len(image.getbands()) == 1:
            values = np.asarray(image)
        else:
            rgba = np.asarray(image.convert("RGBA"))
            values = rgba[..., 3] if rgba[..., 3].min() == 0 else rgba[..., :3].max(axis=2)
        # JPEG leaves faint ripples around an edge.
        mask = values > (values.max() / 2 if image.format == "JPEG" else 0)
    if not mask.any():
        raise BadInputError("marks no object: every pixel is 0. Make the mask non-zero on the object")
    return np.asarray(mask)


def encode_png(pixels: NDArray[Any]) -> bytes:
    """Return `pixels` as a PNG file, with fast compression."""
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def validate_image_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    """Raise `BadInputError` if `width` x `height` exceeds `max_pixels`."""
    if width * height > max_pixels:
        raise BadInputError(f"is {width} x {height}, over the limit of {max_pixels:,} pixels. Scale it down")


def _load_npy(source: Path | BinaryIO) -> NDArray[Any] | None:
    """Return the array that `numpy.save` wrote, or None if `source` is another kind of file."""
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        is_array = file.read(len(_NPY_MAGIC)) == _NPY_MAGIC
        file.seek(0)
        if not is_array:
            return None
        try:
            array: NDArray[Any] = np.load(BytesIO(file.read(8 * MAX_DEPTH_PIXELS + 2**12)))
        except (ValueError, MemoryError) as error:
            raise BadInputError("is not a complete NumPy array of one frame") from error
    array = array.squeeze()
    if array.ndim != 2 or array.dtype.kind not in "fiu" or array.itemsize < 2:
        raise BadInputError(f"holds {array.dtype} of shape {array.shape}, where (H, W) depth is expected")
    return array


@contextmanager
def _open_image(source: Path | BinaryIO) -> Iterator[Image.Image]:
    try:
        with Image.open(source, formats=_ALLOWED_FORMATS) as image:
            validate_image_size(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except UnidentifiedImageError as error:
        raise BadInputError("cannot be decoded as an image") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BadInputError(f"cannot be decoded as an image ({error})") from error
