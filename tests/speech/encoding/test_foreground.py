import numpy as np
import pytest

from showsay.defaults import SPEECH_ENCODER
from showsay.formats.media.audio import read_audio
from showsay_speech.encoding.foreground import find_foreground
from showsay_speech.encoding.utterance_encoder import load_utterance_encoder
from showsay_speech.endpoint_detection import MARGIN_HOPS
from testing.acoustic_conditions import add_recorded_noise
from testing.speech_tasks import list_clips


def build_recording(noise_db, *sounds):
    """Return levels and speech probabilities for `sounds`, each a start, stop, level and probability."""
    levels_db, probabilities = np.full(600, float(noise_db)), np.zeros(600)
    for start, stop, level_db, probability in sounds:
        levels_db[start:stop], probabilities[start:stop] = level_db, probability
    return levels_db - levels_db.max(), probabilities


def test_loud_noise_is_trimmed_and_does_not_set_the_level():
    foreground = find_foreground(*build_recording(-60, (50, 70, 0, 0), (300, 400, -35, 1)))
    assert foreground.hops == range(300 - MARGIN_HOPS, 400 + MARGIN_HOPS)
    assert foreground.levels_db[350] == 0
    assert foreground.noise_db == -25


def test_soft_word_before_a_pause_is_kept_in_a_quiet_room():
    foreground = find_foreground(*build_recording(-50, (100, 130, -20, 1), (300, 400, 0, 1)))
    assert foreground.hops.start < 100


def test_talker_at_the_noise_level_is_trimmed():
    foreground = find_foreground(*build_recording(-20, (100, 130, -16, 1), (300, 400, 0, 1)))
    assert foreground.hops.start == 300 - MARGIN_HOPS


@pytest.mark.usefixtures("data")
def test_recorded_noise_hardly_changes_the_endpoints():
    rng, encoder = np.random.default_rng(0), load_utterance_encoder(SPEECH_ENCODER)
    differences = []
    for clip in list_clips("coffee-orders")[:9]:
        samples = read_audio(clip.path)
        clean, noisy = map(encoder.encode_utterance, (samples, add_recorded_noise(samples, rng)))
        differences.append(abs(len(noisy.frames) - len(clean.frames)) * clean.hop_s)
    assert np.median(differences) < 0.2
