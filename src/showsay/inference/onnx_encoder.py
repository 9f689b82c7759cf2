"""Frozen pretrained encoders: converted once to 8-bit ONNX for the CPU, and run by torch on a GPU."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import onnxruntime
from filelock import FileLock

from showsay.arrays import Floats
from showsay.config.paths import get_converted_model_path
from showsay.errors import ShowsayError
from showsay.inference.device import has_gpu
from showsay.utils.import_lock import IMPORT_LOCK

if TYPE_CHECKING:
    from torch.nn import Module

type InferenceFunction = Callable[..., Sequence[Floats]]


@dataclass(frozen=True)
class Encoder:
    """A loaded network, which `run` applies to arrays."""

    shapes: dict[str, list[int]]  # of its inputs, by name and in order
    run: InferenceFunction


def get_or_convert_model(source: str, recipe: str, suffix: str, export: Callable[[Path], None]) -> Path:
    """Return the cache path of a converted model, which is created on first use.

    Args:
        source: A hub name or a directory.
        recipe: Names the conversion. Change it whenever `export` would write something else.
        suffix: Of the converted file.
        export: Writes the converted model to the path that it is given.

    Raises:
        ShowsayError: `source` cannot be loaded.
    """
    path = get_converted_model_path(source, recipe, suffix)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # One lock for all: torch's exporters keep global state, and import as they go.
        with FileLock(path.parent / "converting.lock"), IMPORT_LOCK:
            if not path.exists():
                partial_path = path.with_suffix(f".partial{suffix}")
                try:
                    export(partial_path)
                except OSError as error:
                    raise ShowsayError(f"The model {source} could not be loaded: {error}") from error
                partial_path.replace(path)
    return path


def load_encoder(
    source: str, recipe: str, export: Callable[[Path], None], build: Callable[[], Module]
) -> Encoder:
    """Load an encoder for the GPU if there is one, and otherwise for ONNX Runtime.

    Args:
        source: A hub name or a directory.
        recipe: See `get_or_convert_model`.
        export: Writes the ONNX model to the path that it is given.
        build: Returns the network that `export` converts. It is called only if there is a GPU.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.process_cpu_count() or 1
    # Services share the machine's cores, so an idle pool must not spin on them.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    path = get_or_convert_model(source, recipe, ".onnx", export)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    shapes = {model_input.name: model_input.shape for model_input in session.get_inputs()}
    if has_gpu():
        try:
            with IMPORT_LOCK:
                return Encoder(shapes, create_torch_runner(build(), "cuda"))
        except (OSError, RuntimeError, ShowsayError) as error:  # offline, only the converted model may exist
            logging.getLogger(__name__).warning("%s runs on the CPU. %s", source, error)
    return Encoder(shapes, lambda *inputs: session.run(None, dict(zip(shapes, inputs, strict=True))))


def create_torch_runner(network: Module, device: str) -> InferenceFunction:
    """Move `network` to `device`, and return a function that runs it on NumPy arrays."""
    import torch

    network.eval().to(device)

    def run(*inputs: Floats) -> list[Floats]:
        with torch.inference_mode():
            outputs = network(*(torch.tensor(array, device=device) for array in inputs))
        return [tensor.cpu().numpy() for tensor in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run
