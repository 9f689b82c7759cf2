"""Feature extractors. Each maps at most 30 s of 16 kHz samples to one frame every 20 ms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from showsay.arrays import Floats
from showsay.inference.onnx_encoder import Encoder, load_encoder
from showsay_speech.spectrogram import RATE_HZ, compute_log_mel, compute_mfcc

if TYPE_CHECKING:
    from torch.nn import Module

type FrontEnd = Callable[[Floats], Floats]

MFCC = "mfcc"
FRONT_END_HOP_S = 0.02
MAX_INPUT_S = 30  # the length of Whisper's positional embedding table
_EXPORT_VERSION = "speech-1"


@dataclass(frozen=True)
class FrontEndConfig:
    """Whisper's padding was tuned on Speech Commands. The MFCC settings are conventional."""

    # Trailing silence helps with isolated words: one-shot accuracy is 0.90 with it and 0.85 without.
    min_whisper_input_s: float = 2.0
    cepstrum_count: int = 16
    # Stacked neighbors replace delta features: the translator learns their combination.
    context_offsets: tuple[int, ...] = (-6, -3, 0, 3, 6)


CONFIG = FrontEndConfig()


def load_front_end(source: str) -> FrontEnd:
    """Load `source`: a hub name, a directory or "mfcc". A pretrained model is exported on first use.

    Raises:
        BadInputError: The model cannot be read, or is not a speech encoder.
    """
    if source == MFCC:
        return _compute_stacked_mfcc
    if Path(source).is_dir():
        source = str(Path(source).resolve())
    encoder = load_encoder(
        source, _EXPORT_VERSION, partial(_export_onnx, source), partial(_build_torch_module, source)
    )
    return partial(_run_log_mel_encoder if "log_mel" in encoder.shapes else _run_waveform_encoder, encoder)


def _export_onnx(source: str, output_path: Path) -> None:
    from showsay_speech.encoding.onnx_export import export_quantized_encoder

    export_quantized_encoder(source, output_path)


def _build_torch_module(source: str) -> Module:
    from showsay_speech.encoding.onnx_export import build_torch_encoder

    return build_torch_encoder(source).module


def _run_log_mel_encoder(encoder: Encoder, samples: Floats) -> Floats:
    padded = np.pad(samples, (0, max(round(CONFIG.min_whisper_input_s * RATE_HZ) - len(samples), 0)))
    log_mel = compute_log_mel(padded, band_count=encoder.shapes["log_mel"][1])
    return np.asarray(encoder.run(np.ascontiguousarray(log_mel.T[None]))[0][0])


def _run_waveform_encoder(encoder: Encoder, samples: Floats) -> Floats:
    standardized = (samples - samples.mean()) / (samples.std() + 1e-7)
    return np.asarray(encoder.run(standardized[None])[0][0])


def _compute_stacked_mfcc(samples: Floats) -> Floats:
    cepstra = compute_mfcc(samples, CONFIG.cepstrum_count)
    cepstra -= cepstra.mean(axis=0)  # cepstral mean normalization removes the microphone's response
    indices = np.arange(0, len(cepstra), 2)[:, None] + CONFIG.context_offsets
    return np.asarray(cepstra.take(indices, axis=0, mode="clip").reshape(len(indices), -1), np.float32)
