"""Export of pretrained speech models to ONNX. Imports torch, so import it only to export or to use a GPU."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.quant_utils import add_pre_process_metadata
from torch.nn.functional import gelu
from transformers import AutoConfig, AutoModel
from transformers.utils.logging import disable_progress_bar, set_verbosity_error

from showsay.errors import BadInputError
from showsay_speech.spectrogram import RATE_HZ

_WAVEFORM_MODEL_TYPES = ("wav2vec2", "hubert")
# Word identity peaks at about this depth, and later layers specialize (Pasad et al., 2021).
_WAVEFORM_LAYER_FRACTION = 2 / 3


@dataclass(frozen=True, eq=False)
class TorchEncoder:
    module: torch.nn.Module
    input_name: str
    example_input: torch.Tensor


class _WhisperEncoder(torch.nn.Module):
    """Whisper's encoder without padding to 30 s: (1, bands, 2T) to (1, T, D)."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(source, dtype=torch.float32).encoder

    def forward(self, log_mel: torch.Tensor) -> torch.Tensor:
        hidden = gelu(self.encoder.conv2(gelu(self.encoder.conv1(log_mel)))).transpose(1, 2)
        hidden = hidden + self.encoder.embed_positions(torch.arange(hidden.shape[1], device=hidden.device))
        for layer in self.encoder.layers:
            hidden = layer(hidden, None)
        return torch.as_tensor(self.encoder.layer_norm(hidden))


class _WaveformEncoder(torch.nn.Module):
    """The lower layers of a wav2vec 2.0 model: (1, samples) to (1, T, D)."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(source, dtype=torch.float32)
        layers = self.model.encoder.layers
        del layers[max(round(len(layers) * _WAVEFORM_LAYER_FRACTION), 1) :]

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(self.model(samples).last_hidden_state)


def build_torch_encoder(source: str) -> TorchEncoder:
    """Load the encoder of the model `source`, a hub name or a directory.

    Raises:
        BadInputError: The model cannot be read, or is of an unsupported type.
    """
    set_verbosity_error()  # type: ignore[no-untyped-call]
    disable_progress_bar()  # type: ignore[no-untyped-call]
    remedy = "Use a Whisper, wav2vec 2.0 or HuBERT model, or mfcc"
    try:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise BadInputError(f"The speech encoder {source} could not be read: {cause} {remedy}.") from error
    if config.model_type == "whisper":
        return TorchEncoder(_WhisperEncoder(source), "log_mel", torch.zeros(1, config.num_mel_bins, 200))
    if config.model_type in _WAVEFORM_MODEL_TYPES:
        return TorchEncoder(_WaveformEncoder(source), "samples", torch.zeros(1, RATE_HZ))
    raise BadInputError(f"{source} is a {config.model_type} model, not a speech encoder. {remedy}.")


def export_quantized_encoder(source: str, output_path: Path) -> None:
    """Write `build_torch_encoder(source)` to `output_path` as ONNX with 8-bit weights."""
    encoder = build_torch_encoder(source)
    with TemporaryDirectory() as directory:
        float_path = Path(directory) / "float32.onnx"
        torch.onnx.export(
            encoder.module.eval(),
            (encoder.example_input,),
            float_path,
            input_names=[encoder.input_name],
            dynamic_shapes=[{encoder.example_input.ndim - 1: torch.export.Dim.DYNAMIC}],
            verbose=False,
        )
        model = onnx.load(float_path)
    del model.graph.value_info[:]  # the quantizer infers shapes again, and fails on the exporter's
    add_pre_process_metadata(model)  # the exporter has optimized the graph, so the quantizer need not warn
    # reduce_range uses 7 bits of each weight, because 8 overflow on x86 processors without VNNI.
    quantize_dynamic(
        model, output_path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
    )
