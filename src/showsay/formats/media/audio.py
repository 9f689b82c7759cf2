"""Any audio file, or a video's sound, to mono samples."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from showsay.algorithms.downmix import downmix_channels
from showsay.arrays import Floats
from showsay.config.limits import MAX_UTTERANCE_S
from showsay.domain.time_span import FULL_SPAN, Span
from showsay.errors import BadInputError
from showsay.formats.media.container import get_start_time_s, open_media, seek_to_keyframe

RATE_HZ = 16_000
_PRE_ROLL_S = 0.5  # lossy codecs need the packets before a cut to decode it
_MAX_UNMIXED_SAMPLES = MAX_UTTERANCE_S * RATE_HZ  # polarity is estimated over blocks of this length


def read_audio(
    source: Path | BinaryIO, span: Span = FULL_SPAN, max_duration_s: float = MAX_UTTERANCE_S
) -> Floats:
    """Return mono float32 samples at `RATE_HZ`.

    Args:
        source: An audio or video file.
        span: The interval to decode.
        max_duration_s: The limit on that interval's length.

    Raises:
        BadInputError: The file cannot be decoded, has no audio in `span`, or exceeds the limit.
    """
    with open_media(source, "audio") as container:
        if not container.streams.audio:
            raise BadInputError("has no audio track")
        seek_to_keyframe(container, span.start_s - _PRE_ROLL_S)
        first_s, sample_count, mixed_count = 0.0, 0, 0
        chunks: list[Floats] = [np.zeros(0, np.float32)]
        unmixed: list[Floats] = []
        for frame in _decode_resampled(container):
            if not sample_count and frame.time is not None and span.start_s > _PRE_ROLL_S:
                first_s = frame.time - get_start_time_s(container)
            unmixed.append(np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1))
            sample_count += frame.samples
            if sample_count - mixed_count > _MAX_UNMIXED_SAMPLES:
                chunks.append(downmix_channels(np.concatenate(unmixed)))
                unmixed, mixed_count = [], sample_count
            decoded_until_s = first_s + sample_count / RATE_HZ
            if min(decoded_until_s, span.end_s) - span.start_s > max_duration_s:
                raise BadInputError(
                    f"is longer than the {max_duration_s} s limit. Cut it, or give start and end"
                )
            if decoded_until_s >= span.end_s:
                break
    if unmixed:
        chunks.append(downmix_channels(np.concatenate(unmixed)))
    start, end = (
        round(np.clip((time_s - first_s) * RATE_HZ, 0, sample_count)) for time_s in (span.start_s, span.end_s)
    )
    samples = np.concatenate(chunks)[start:end]
    if span.start_s and not len(samples):
        raise BadInputError(f"ends before the episode starts at {span.start_s:g} s")
    if not np.isfinite(samples).all():
        raise BadInputError("contains samples that are NaN or infinite")
    return samples


def has_audio_stream(path: Path) -> bool:
    """Return whether the video at `path` has an audio stream."""
    with open_media(path, "video") as container:
        return bool(container.streams.audio)


def _decode_resampled(container: InputContainer) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler(format="flt", rate=RATE_HZ)
    for frame in chain(container.decode(audio=0), [None]):
        yield from resampler.resample(frame)
