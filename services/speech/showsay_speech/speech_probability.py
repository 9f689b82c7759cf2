"""Silero VAD: the probability that each moment of a recording is speech, in any language.

The network is run from its package's ONNX file, because importing the package would import torch.
"""

from functools import cache
from importlib.metadata import distribution
from math import ceil

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from showsay.arrays import Floats
from showsay_speech.spectrogram import HOP_SAMPLES

_MODEL_FILE = "silero_vad/data/silero_vad_16k_sequence.onnx"
_BLOCK_SAMPLES = 512
_CONTEXT_SAMPLES = 64  # of the previous block
_STATE_SHAPE = 1, 1, 128


def compute_speech_probabilities(samples: Floats) -> Floats:
    """Return the probability of speech in each 10 ms hop of 16 kHz `samples`."""
    padded = np.pad(
        samples, (_CONTEXT_SAMPLES, ceil(len(samples) / _BLOCK_SAMPLES) * _BLOCK_SAMPLES - len(samples))
    )
    blocks = sliding_window_view(padded, _CONTEXT_SAMPLES + _BLOCK_SAMPLES)[::_BLOCK_SAMPLES]
    state = np.zeros(_STATE_SHAPE, np.float32)
    inputs = {"input": np.ascontiguousarray(blocks, np.float32), "h": state, "c": state}
    [probabilities] = _load_session().run(["speech_probs"], inputs)
    hop_starts = np.arange(len(samples) // HOP_SAMPLES) * HOP_SAMPLES
    return np.asarray(probabilities).ravel()[hop_starts // _BLOCK_SAMPLES]


@cache
def _load_session() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the network is recurrent and small
    return onnxruntime.InferenceSession(str(distribution("silero-vad").locate_file(_MODEL_FILE)), options)
