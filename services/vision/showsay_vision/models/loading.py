"""Loading of pretrained image networks. torch is imported only to convert one, or to run it on a GPU."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from showsay.arrays import Floats, Pixels
from showsay.inference.onnx_encoder import Encoder, load_encoder
from showsay_vision.models.sam_parts import SamPart

if TYPE_CHECKING:
    from showsay_vision.models.onnx_export import TraceableModule

_IMAGENET_MEAN, _IMAGENET_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def load_network(source: str, part: Literal["pooled"] | SamPart, side_px: int) -> Encoder:
    """Load a network, converting it on first use.

    Args:
        source: Hub name or directory of the checkpoint.
        part: "pooled" for an image encoder's pooled features, or a part of Segment Anything 2.
        side_px: Side of the square input image.
    """

    def build_module() -> TraceableModule:
        if part == "pooled":
            from showsay_vision.models.onnx_export import build_pooled_encoder

            return build_pooled_encoder(source, side_px)
        from showsay_vision.models.sam_modules import build_sam_module

        return build_sam_module(source, part, side_px)

    def export_module(output_path: Path) -> None:
        from showsay_vision.models.onnx_export import export_quantized

        export_quantized(*build_module(), output_path)

    return load_encoder(source, f"{part}-int8-{side_px}", export_module, lambda: build_module()[0])


def normalize_image(rgb: Pixels) -> Floats:
    """Convert an (H, W, 3) image to the (1, 3, H, W) input of a network trained on ImageNet."""
    normalized = (rgb / np.float32(255) - _IMAGENET_MEAN) / _IMAGENET_STD
    return np.ascontiguousarray(normalized.transpose(2, 0, 1)[None], np.float32)
