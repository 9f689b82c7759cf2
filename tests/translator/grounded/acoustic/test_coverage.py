import numpy as np
import pytest

from showsay.domain.speech_features import SpeechFeatures
from showsay_translator.grounded.acoustic.coverage import CONFIG, AlignedSpeech, ExemplarBank
from showsay_translator.grounded.acoustic.spans import GAP

WORD_FRAMES = 12
WORDS = "cup", "box", "lift"


def build_speech(text, *, untaught_level_db=0, noise_db=-60):
    """Each word is a direction of its own. Those not in `WORDS` are gaps."""
    rng, words = np.random.default_rng(list(text.encode())), text.split()
    directions = [np.random.default_rng(list(word.encode())).normal(size=256) for word in words]
    frames = np.repeat(directions, WORD_FRAMES, axis=0)
    levels_db = np.repeat([untaught_level_db if word == "not" else 0 for word in words], WORD_FRAMES)
    indices = [WORDS.index(word) if word in WORDS else GAP for word in words]
    features = SpeechFeatures(frames + rng.normal(0, 0.3, (1, *frames.shape)), levels_db, 0.04, 0, noise_db)
    frame_words = np.repeat(indices, WORD_FRAMES)
    return AlignedSpeech(features, frame_words)


@pytest.fixture(scope="module")
def bank():
    return ExemplarBank.fit([build_speech(text) for text in ("lift the cup", "lift the box", "the box lift")])


def test_taught_words_in_a_new_order_have_no_excess(bank):
    assert max(bank.measure_mismatch(build_speech("the cup lift"))[1:]) < 0.1


@pytest.mark.parametrize(
    ("text", "region", "other_region"),
    [("not lift the cup", "head_long", "tail_long"), ("lift the cup not", "tail_long", "head_long")],
)
def test_untaught_word_raises_the_excess_of_its_region(bank, text, region, other_region):
    mismatch = bank.measure_mismatch(build_speech(text))._asdict()
    assert mismatch[region] > 0.5
    assert mismatch[other_region] < 0.1


def test_sound_at_the_noise_level_is_ignored(bank):
    speech = build_speech("not lift the cup", untaught_level_db=-15, noise_db=-15)
    assert bank.measure_mismatch(speech).head_long < 0.1


def test_added_filler_is_covered(bank):
    updated = bank.add_utterances({3: build_speech("um lift the box")})
    assert bank.measure_mismatch(build_speech("um lift the cup")).head_long > 0.5
    assert updated.measure_mismatch(build_speech("um lift the cup")).head_long < 0.1


def test_held_out_utterance_does_not_cover_itself(bank):
    assert bank.measure_mismatch(build_speech("lift the cup"), held_out_index=0).tail_long > 0.5


def test_bounded_bank_keeps_an_early_rare_word():
    repeat_count = CONFIG.max_frames // (3 * WORD_FRAMES) + 50
    bank = ExemplarBank.fit([build_speech("lift the cup"), *[build_speech("lift the box")] * repeat_count])
    assert len(bank.frames) <= CONFIG.max_frames + 3 * WORD_FRAMES
    assert 0 in bank.utterance_indices
