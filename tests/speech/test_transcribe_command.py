import json
import queue
import subprocess
from itertools import pairwise

import numpy as np
import pytest
import soxr

from showsay import BadInputError, Typewriter, UntaughtError, connect
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.text.syllables import split_moras
from showsay.metrics import compute_wer
from testing import corpora
from testing.commands import SHOWSAY_EXECUTABLE


@pytest.fixture
def vosk(data):
    return Typewriter("vosk", model=data.parent / "models/vosk-commands")


@pytest.fixture
def clips(data):
    spoken_words = "left", "stop", "down"
    rows = [
        next(row for row in corpora.list_spoken_word_rows() if row["slot.word"] == word)
        for word in spoken_words
    ]
    return [np.pad(read_audio(row["audio"]), (0, 2 * RATE_HZ))[: 2 * RATE_HZ] for row in rows]


@pytest.mark.thorough
def test_whisper_transcribes_real_japanese_as_timed_hiragana_moras(data, learner):
    rows = corpora.read_labels("speech/ja-common-voice")[:4]
    transcripts = [
        learner.transcribe(
            data / "speech/ja-common-voice" / row["file"], typewriter=Typewriter(language=language)
        )
        for row, language in zip(rows, ("ja", None, "ja", "ja"), strict=True)
    ]
    assert (
        compute_wer(
            [transcript.syllables for transcript in transcripts], [split_moras(row["text"]) for row in rows]
        ).value
        < 0.17
    )
    for transcript in transcripts:
        assert all(split_moras(syllable) == [syllable] for syllable in transcript.syllables)
        assert all(start <= end <= next_start for (start, end), (next_start, _) in pairwise(transcript.times))
        assert transcript.times[-1][0] - transcript.times[0][0] > len(transcript.times) * 0.07


@pytest.mark.thorough
def test_silence_gives_empty_transcript(learner):
    assert learner.transcribe(np.zeros(8000), rate_hz=8000).syllables == []


@pytest.mark.thorough
def test_unknown_language_is_rejected(learner):
    with pytest.raises(BadInputError, match='no language "klingon"'):
        learner.transcribe(np.zeros(8000), rate_hz=8000, typewriter=Typewriter(language="klingon"))


def test_vosk_transcribes_timed_words_from_resampled_audio(learner, vosk, clips):
    transcript = learner.transcribe(
        soxr.resample(np.concatenate(clips), RATE_HZ, 11_025), rate_hz=11_025, typewriter=vosk
    )
    assert transcript.syllables == ["left", "stop", "down"]
    assert [int(start) for start, _ in transcript.times] == [0, 2, 4]


@pytest.mark.parametrize("model", [None, "vosk-model-small-en-us-0.15"])
def test_missing_vosk_model_error_gives_download_url(learner, clips, model):
    with pytest.raises(BadInputError, match=r"alphacephei\.com/vosk/models"):
        learner.transcribe(clips[0], rate_hz=RATE_HZ, typewriter=Typewriter("vosk", model=model))


def test_live_phrase_is_transcribed_before_next_is_sent(learner, vosk, clips):
    microphone = queue.SimpleQueue()
    phrases = learner.transcribe_live((microphone.get(timeout=60) for _ in clips), RATE_HZ, typewriter=vosk)
    for index, word in enumerate(["left", "stop", "down"]):
        microphone.put(clips[index])
        phrase = next(phrases)
        assert (phrase.syllables, int(phrase.times[0][0])) == ([word], 2 * index)


def test_raw_pcm_is_transcribed_from_standard_input(vosk, clips):
    pcm = (soxr.resample(np.concatenate(clips), RATE_HZ, 48_000) * 20_000).astype("<i2").tobytes()
    command = [
        SHOWSAY_EXECUTABLE,
        "transcribe",
        "-",
        "--rate",
        "48000",
        "--backend",
        "vosk",
        "--model",
        vosk.model,
        "--json",
    ]
    lines = subprocess.run(command, input=pcm, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["syllables"] for line in lines] == [["left"], ["stop"], ["down"]]


def test_units_backend_requires_a_trained_learner(learner, clips):
    with pytest.raises(UntaughtError, match="knows nothing yet"):
        learner.transcribe(clips[0], rate_hz=RATE_HZ, typewriter=Typewriter("units"))


def test_trained_learner_transcribes_with_its_own_units(word_lesson, clips):
    with connect(home=word_lesson.home) as trained_learner:
        transcript = trained_learner.transcribe(clips[0], rate_hz=RATE_HZ)
        assert transcript.backend == "units"
        assert 1 <= len(transcript.syllables) <= 6


def test_units_carry_enough_information_to_recognize_words(word_lesson):
    with connect(home=word_lesson.home) as trained_learner:
        is_correct = [
            trained_learner.understand(row["audio"], engine="phrase").meaning == {"word": row["slot.word"]}
            for row in word_lesson.test_rows[:40]
        ]
    assert np.mean(is_correct) > 0.6
