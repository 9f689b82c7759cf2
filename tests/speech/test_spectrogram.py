import numpy as np

from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay_speech.spectrogram import compute_log_mel


def test_log_mel_matches_whisper_feature_extractor(data):
    from transformers import WhisperFeatureExtractor

    samples = read_audio(data / "speech/grid/s1/bbaf2n.flac")
    expected = WhisperFeatureExtractor()(samples, sampling_rate=RATE_HZ, padding=False).input_features[0].T
    # The two implementations pad the ends of a clip differently.
    np.testing.assert_allclose(compute_log_mel(samples, 80)[2:-2], expected[2:-2], atol=1e-3)
