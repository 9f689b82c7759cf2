import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from showsay.config.limits import MAX_UTTERANCE_S
from showsay.defaults import SPEECH_ENCODER
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay_speech.encoding.utterance_encoder import load_utterance_encoder


@pytest.fixture(scope="module", params=[SPEECH_ENCODER, "mfcc"])
def encoder(request):
    return load_utterance_encoder(request.param)


@pytest.fixture(scope="module")
def sentence(data):
    """Spoken from 0.95 s to 2.12 s of its 3 s, by the corpus's alignment."""
    return read_audio(data / "speech/grid/s1/bbaf2n.flac")


def compute_correlation(first, second):
    first, second = (frames - frames.mean(axis=0, dtype=np.float32) for frames in (first, second))
    return np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)


def test_leading_and_trailing_silence_is_trimmed(encoder, sentence):
    features = encoder.encode_utterance(np.pad(sentence, 2 * RATE_HZ))
    assert 2.3 < features.start_s < 2.95
    assert 4.12 < features.start_s + len(features.frames) * features.hop_s < 4.8


@pytest.mark.parametrize("gain", [1e-4, 0.1, 32768])
def test_features_are_invariant_to_gain(encoder, sentence, gain):
    assert (
        compute_correlation(
            encoder.encode_utterance(sentence).frames, encoder.encode_utterance(sentence * gain).frames
        )
        > 0.99
    )


def test_augmentations_are_time_aligned_with_original(encoder, sentence):
    original, *augmentations = encoder.encode_utterance(sentence, augment=True).variants
    assert np.array_equal(original, encoder.encode_utterance(sentence).frames)
    assert augmentations
    for augmentation in augmentations:
        assert (
            max(
                range(-5, 6),
                key=lambda lag: compute_correlation(original, np.roll(augmentation, lag, axis=0)),
            )
            == 0
        )


def test_encoding_is_deterministic_across_threads(encoder, sentence):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: encoder.encode_utterance(sentence, augment=True).to_bytes(), range(4))
    assert len(set(results)) == 1


def test_serialization_is_compact_and_nearly_lossless(encoder, sentence):
    features = encoder.encode_utterance(sentence, augment=True)
    serialized = features.to_bytes()
    assert len(serialized) < 2 * len(sentence)
    assert compute_correlation(features.frames, SpeechFeatures.from_bytes(serialized).frames) > 0.999


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(RATE_HZ),
        np.ones(RATE_HZ),
        np.arange(100),
        np.random.default_rng(0).standard_normal(3 * RATE_HZ),
        lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal(3 * RATE_HZ)),
    ],
    ids=["empty", "silence", "offset", "click", "hiss", "rumble"],
)
def test_stationary_or_very_short_audio_gives_no_frames(encoder, samples):
    features = encoder.encode_utterance(samples.astype(np.float32), augment=True)
    assert len(SpeechFeatures.from_bytes(features.to_bytes()).frames) == 0


def test_maximum_length_utterance_is_encoded_to_its_end(encoder, sentence):
    features = encoder.encode_utterance(np.resize(sentence, MAX_UTTERANCE_S * RATE_HZ))
    assert len(features.frames) * features.hop_s > MAX_UTTERANCE_S - 3
    assert np.isfinite(features.frames).all()


@given(length=st.integers(0, RATE_HZ), seed=st.integers(0, 99), burstiness=st.integers(1, 9))
def test_arbitrary_audio_gives_finite_frames_within_its_duration(encoder, length, seed, burstiness):
    samples = np.random.default_rng(seed).standard_normal(length).astype(np.float32) ** burstiness
    features = encoder.encode_utterance(samples, augment=True)
    assert np.isfinite(features.variants).all()
    assert len(features.levels_db) == len(features.frames)
    assert features.start_s + len(features.frames) * features.hop_s <= length / RATE_HZ + 1e-9


def test_unreadable_model_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOWSAY_CACHE", str(tmp_path / "cache"))
    with pytest.raises(BadInputError, match="could not be read"):
        load_utterance_encoder(str(tmp_path))


def test_model_of_unsupported_type_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOWSAY_CACHE", str(tmp_path / "cache"))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(BadInputError, match="not a speech encoder"):
        load_utterance_encoder(str(tmp_path))


def test_exported_encoder_and_grounded_translator_do_not_import_torch():
    load_utterance_encoder(SPEECH_ENCODER)
    script = (
        "import sys, showsay_translator.grounded.training.pipeline;"
        "import showsay_speech.encoding.utterance_encoder as speech;"
        "speech.load_utterance_encoder('openai/whisper-tiny'); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
