"""What audio_common's audio_capture recorded in a bag."""

from io import BytesIO

import numpy as np

from showsay.config.limits import MAX_SESSION_S
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from showsay.formats.rosbag.reader import Bag
from showsay.formats.rosbag.topic_selection import find_nearest_topic

AUDIO_TYPES = "AudioData", "AudioDataStamped"
_DEFAULT_FORMAT = 16_000, 1, "S16LE"  # audio_capture's defaults
_SAMPLE_FORMATS = {"S16LE": ("<i2", 2**15), "S32LE": ("<i4", 2**31), "F32LE": ("<f4", 1)}


def select_audio_topic(bag: Bag) -> str | None:
    """Return the audio topic of `bag`, if any. Several raise `BadInputError`."""
    # audio_capture publishes the same sound with stamps and without.
    topics = bag.list_topics(AUDIO_TYPES[0]) or bag.list_topics(AUDIO_TYPES[1])
    if len(topics) > 1:
        raise BadInputError(f"has audio in {', '.join(topics)}. Name one as the audio, as in BAG#{topics[0]}")
    return next(iter(topics), None)


def read_audio_topic(bag: Bag, topic: str) -> np.ndarray:
    """Return the samples of `topic` at `RATE_HZ`, padded to start with `bag`, or raise `BadInputError`."""
    bag.read_first_message(topic)  # raises if there is none
    chunks = [
        (time_ns, getattr(message, "audio", message).data.tobytes())
        for time_ns, message in bag.iter_messages(topic)
    ]
    data, duration_s = b"".join(chunk for _, chunk in chunks), (chunks[-1][0] - chunks[0][0]) / 1e9
    info_topics = bag.list_topics("AudioInfo")
    info = bag.read_first_message(find_nearest_topic(info_topics, topic)) if info_topics else None
    if info and info.coding_format.lower() not in {"mp3", "flac"}:
        data = _encode_pcm_as_wav(data, info.sample_rate, info.channels, info.sample_format)
    elif not info and abs(len(data) - len(chunks[0][1]) - 2 * _DEFAULT_FORMAT[0] * duration_s) < 0.1 * len(
        data
    ):
        data = _encode_pcm_as_wav(data, *_DEFAULT_FORMAT)
    try:
        samples = read_audio(BytesIO(data), max_duration_s=MAX_SESSION_S)
    except BadInputError as error:
        raise BadInputError(f"has audio in {topic} that {error}. Record its audio_info too") from error
    # A chunk is published when it ends.
    lead_s = (chunks[0][0] - bag.start_ns) / 1e9 - len(samples) / RATE_HZ / len(chunks)
    return np.pad(samples, (round(np.clip(lead_s, 0, MAX_SESSION_S) * RATE_HZ), 0))


def _encode_pcm_as_wav(data: bytes, rate_hz: int, channels: int, sample_format: str) -> bytes:
    if sample_format not in _SAMPLE_FORMATS or not (rate_hz and channels):
        raise BadInputError(
            f"has the unsupported sample format {sample_format}. Use {', '.join(_SAMPLE_FORMATS)}"
        )
    dtype, full_scale = _SAMPLE_FORMATS[sample_format]
    sample_count = len(data) // np.dtype(dtype).itemsize // channels * channels
    return encode_wav(
        np.frombuffer(data, dtype, sample_count).reshape(-1, channels) / np.float32(full_scale), rate_hz
    )
