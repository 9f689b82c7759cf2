"""The paper's baseline, which ignores the audio: a boundary every 500 to 1,200 ms."""

from itertools import pairwise

import numpy as np

from showsay_segmenter.feature_stream import FeatureStream
from showsay_segmenter.methods.result import Segmentation

_MIN_DURATION_S = 0.5
_MAX_DURATION_S = 1.2


def segment_randomly(stream: FeatureStream, rng: np.random.Generator) -> Segmentation:
    """Cover each recording of `stream` with segments of one cluster. The last may be under the minimum."""
    min_frames, max_frames = round(_MIN_DURATION_S / stream.hop_s), round(_MAX_DURATION_S / stream.hop_s)
    spans: list[tuple[int, int]] = []
    for start, end in pairwise(stream.recording_offsets.tolist()):
        boundaries = start + rng.integers(min_frames, max_frames + 1, (end - start) // min_frames).cumsum()
        if end > start:
            spans += pairwise([start, *boundaries[boundaries < end].tolist(), end])
    return Segmentation(np.array(spans), np.zeros(len(spans), int), np.ones((len(spans), 1)))
