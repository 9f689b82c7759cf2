"""The features of several recordings, concatenated."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats, Ints
from showsay.config.word_discovery import MAX_RECORDINGS, MAX_SEGMENTED_S
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError

HOP_S = 0.04
MIN_WORD_DURATION_S = 0.12


@dataclass(frozen=True, eq=False)
class FeatureStream:
    frames: Floats  # (T, D)
    levels_db: Floats  # (T,), relative to full scale
    recording_offsets: Ints  # recording r has the frames [recording_offsets[r], recording_offsets[r + 1])
    hop_s: float

    def stack_frames(self) -> FeatureStream:
        """Return the stream at a hop of `HOP_S`, by concatenating consecutive frames."""
        factor = round(HOP_S / self.hop_s)
        frame_count = len(self.frames) // factor
        power = (10 ** (self.levels_db / 10)).reshape(frame_count, factor).mean(axis=1)
        return FeatureStream(
            self.frames.reshape(frame_count, -1),
            10 * np.log10(power),
            self.recording_offsets // factor,
            HOP_S,
        )


def concatenate_chunks(indexed_chunks: Iterable[tuple[int, SpeechFeatures]]) -> FeatureStream:
    """Build a stream from the chunks that the speech service's EncodeStream returns.

    Args:
        indexed_chunks: (recording index, chunk) pairs, ordered by recording and time.

    Raises:
        BadInputError: The chunks are out of order or from different encoders, or the audio is too long or
            too short.
    """
    chunks: list[SpeechFeatures] = []
    offsets = [0]
    frame_count = 0
    for recording_index, chunk in indexed_chunks:
        if not len(offsets) - 1 <= recording_index < MAX_RECORDINGS:
            raise BadInputError(
                f"Recording index {recording_index} is invalid. "
                f"Recordings must come in order, and be at most {MAX_RECORDINGS:,}."
            )
        offsets += [frame_count] * (recording_index + 1 - len(offsets))
        chunks.append(chunk)
        frame_count += len(chunk.frames)
        if chunk.hop_s != chunks[0].hop_s or chunk.frames.shape[1] != chunks[0].frames.shape[1]:
            raise BadInputError("The chunks differ in hop or dimension. Encode all with one encoder.")
        if chunk.hop_s not in {HOP_S, HOP_S / 4} or frame_count % round(HOP_S / chunk.hop_s) != 0:
            raise BadInputError(
                f"A chunk of {len(chunk.frames)} frames at a hop of {chunk.hop_s} s is not from EncodeStream."
            )
        if frame_count * chunk.hop_s > MAX_SEGMENTED_S + 1:
            raise BadInputError(f"The recordings are longer than the {MAX_SEGMENTED_S} s limit in total.")
    offsets.append(frame_count)
    if frame_count == 0 or np.diff(offsets).max() * chunks[0].hop_s < MIN_WORD_DURATION_S - 1e-6:
        raise BadInputError(f"Every recording is shorter than a word ({MIN_WORD_DURATION_S} s).")
    return FeatureStream(
        frames=np.concatenate([chunk.frames for chunk in chunks]),
        levels_db=np.concatenate([chunk.levels_db for chunk in chunks]).astype(np.float32),
        recording_offsets=np.array(offsets),
        hop_s=chunks[0].hop_s,
    )
