"""The speech worker's features of an utterance, which the translator trains on."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from showsay.arrays import Floats, Ints, pack_arrays, unpack_arrays

_INT8_MAX = 127


@dataclass(frozen=True, eq=False)
class SpeechFeatures:
    """One utterance as T frames, with leading and trailing silence trimmed. Without speech, T is 0."""

    variants: Floats
    """(V, T, D). The original first and then, for training, its frame-aligned augmentations."""
    levels_db: Floats
    """(T,) loudness of the recording's frames, relative to its loudest."""
    hop_s: float
    start_s: float
    """Where in the recording the first frame begins."""
    noise_db: float = -60.0
    """The level of the recording's background, on the scale of `levels_db`."""

    @classmethod
    def create_empty(cls) -> Self:
        """Return the features of audio that holds no speech."""
        return cls(np.zeros((1, 0, 0), np.float16), np.zeros(0, np.float32), 0.0, 0.0)

    @property
    def frames(self) -> Floats:
        """(T, D) features of the recording as it was made."""
        return np.asarray(self.variants[0])

    @property
    def checksum(self) -> int:
        """Identifies the recording. Unlike the frames, its levels are quantized alike in every call."""
        return zlib.crc32(self.levels_db.astype(np.float16).tobytes())

    def to_bytes(self) -> bytes:
        """Serialize with 8-bit quantization, scaled for each dimension."""
        scales = np.abs(self.variants).max(axis=(0, 1), initial=1e-6).astype(np.float32) / _INT8_MAX
        arrays: dict[str, Floats | Ints] = {
            "variants": np.rint(self.variants / scales).astype(np.int8),
            "scales": scales,
            "levels_db": self.levels_db.astype(np.float16),
        }
        return pack_arrays(arrays, {"hop_s": self.hop_s, "start_s": self.start_s, "noise_db": self.noise_db})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Parse the `data` that `to_bytes` returned."""
        arrays, metadata = unpack_arrays(data)
        variants = (arrays["variants"] * arrays["scales"]).astype(np.float16)
        return cls(variants, arrays["levels_db"], **metadata)
