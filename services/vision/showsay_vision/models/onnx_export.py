"""Conversion of pretrained torch models to 8-bit ONNX graphs."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from onnxruntime.quantization import quant_pre_process, quantize_dynamic
from transformers import AutoModel
from transformers.utils.logging import disable_progress_bar

from showsay.errors import ShowsayError

type TraceableModule = tuple[torch.nn.Module, dict[str, torch.Tensor]]  # with example inputs by name


class _PooledEncoder(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return torch.flatten(self.model(pixel_values=image).pooler_output)


def build_pooled_encoder(source: str, side_px: int) -> TraceableModule:
    """Build a module that maps a (1, 3, side_px, side_px) image to the pooled features of `source`.

    Raises:
        ShowsayError: `source` is not an image encoder that accepts this size.
    """
    disable_progress_bar()  # type: ignore[no-untyped-call]
    image = torch.zeros(1, 3, side_px, side_px)
    try:
        module = _PooledEncoder(AutoModel.from_pretrained(source)).eval()
        module(image)
    except (AttributeError, ImportError, RuntimeError, TypeError, ValueError) as error:
        raise ShowsayError(f"{source} is not an image encoder that takes {side_px} px: {error}") from error
    return module, {"image": image}


def export_quantized(module: torch.nn.Module, inputs: dict[str, torch.Tensor], output_path: Path) -> None:
    """Trace `module` on `inputs`, and write it to `output_path` with 8-bit matrix multiplications."""
    with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as directory:
        float_path = Path(directory) / "float32.onnx"
        # Tracing is several times faster than the default exporter, and the first lesson waits for it.
        torch.onnx.export(module, tuple(inputs.values()), float_path, input_names=list(inputs), dynamo=False)
        quant_pre_process(float_path, float_path, skip_symbolic_shape=True, skip_optimization=True)
        # 8-bit weights halve the run time. `reduce_range` prevents overflow on CPUs without VNNI.
        quantize_dynamic(
            float_path, output_path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
    # The tracer gives the untaken branch of an `if` a wrong output shape, which logs a warning on each load.
    model = onnx.load(output_path)
    conditionals = (node for node in model.graph.node if node.op_type == "If")
    for branch in (attribute.g for node in conditionals for attribute in node.attribute):
        for output in branch.output:
            output.type.tensor_type.ClearField("shape")
    onnx.save(model, output_path)
