from io import BytesIO

import av
import numpy as np
import pytest

from showsay.client.requests.inputs import mix_to_mono
from showsay.domain.time_span import Span
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from testing.audio_files import write_encoded_audio


@pytest.fixture(scope="module")
def speech(data):
    return read_audio(data / "speech/grid/s1/bbaf2n.flac")


def compute_similarity(first, second):
    count = min(len(first), len(second))
    return np.corrcoef(first[:count], second[:count])[0, 1]


AUDIO_FORMATS = [
    ("a.wav", "pcm_u8", 22_050, "mono"),
    ("a.wav", "pcm_s24le", 96_000, "stereo"),
    ("a.wav", "pcm_f32le", 8_000, "5.1"),
    ("a.flac", "flac", 44_100, "stereo"),
    ("a.mp3", "libmp3lame", 44_100, "mono"),
    ("a.m4a", "aac", 48_000, "mono"),
    ("a.ogg", "libopus", 48_000, "stereo"),
    ("a.webm", "libopus", 48_000, "mono"),
]


@pytest.mark.parametrize(("name", "codec", "rate_hz", "layout"), AUDIO_FORMATS)
def test_every_codec_rate_and_layout_decodes_to_the_same_samples(
    tmp_path, speech, name, codec, rate_hz, layout
):
    gains = np.eye(av.AudioLayout(layout).nb_channels)[0] / 2
    path = write_encoded_audio(tmp_path / name, speech, codec, rate_hz, gains)
    assert compute_similarity(read_audio(path), speech) > 0.95
    excerpt = read_audio(path, Span(1.0, 2.0))
    assert len(excerpt) == RATE_HZ
    assert max(compute_similarity(excerpt, speech[RATE_HZ + lag :]) for lag in range(-160, 161)) > 0.95


@pytest.mark.parametrize(
    ("content", "span", "expected_message"),
    [
        (b"not sound at all" * 9, Span(), "cannot be decoded"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.wav\n", Span(), "cannot be decoded"),
        (encode_wav(np.zeros(61 * 8000), 8000), Span(), "60 s limit"),
        (encode_wav(np.zeros(8000), 8000), Span(5, 6), "ends before"),
    ],
    ids=["text", "playlist", "long", "late"],
)
def test_invalid_audio_is_rejected_with_its_cause(content, span, expected_message):
    with pytest.raises(BadInputError, match=expected_message):
        read_audio(BytesIO(content), span)


@pytest.mark.parametrize("gains", [(1, -1), (1, 1), (1, -0.8), (0, 1, -1)])
def test_channels_of_inverted_polarity_do_not_cancel(gains):
    tone = 0.5 * np.sin(np.arange(RATE_HZ, dtype=np.float32) / 5)
    channels = np.outer(tone, gains).astype(np.float32)
    expected = np.mean(np.abs(gains)) * tone
    assert mix_to_mono(channels) == pytest.approx(expected, abs=1e-3)
    assert read_audio(BytesIO(encode_wav(channels, RATE_HZ))) == pytest.approx(expected, abs=1e-3)
