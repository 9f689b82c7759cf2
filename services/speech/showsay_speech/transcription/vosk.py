"""Transcription by a Vosk model. Vosk outputs words; Japanese words are split into moras."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import vosk

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay.formats.text.syllables import split_moras
from showsay_speech.spectrogram import RATE_HZ
from showsay_speech.transcription.syllable import Syllable, build_syllables

UNKNOWN_WORD = "[unk]"
_DOWNLOAD_HINT = (
    "Download one from https://alphacephei.com/vosk/models, unpack it, and pass its directory as --model."
)
_PADDING_SAMPLES = RATE_HZ // 4  # Vosk's models expect silence around speech
_CHUNK_SAMPLES = RATE_HZ // 4
_KANA_PATTERN = re.compile("[ぁ-ヺ]")


class VoskTranscriber:
    """A `Transcriber`. It outputs moras if `language` is "ja" or the transcript has kana, otherwise words."""

    def __init__(self, model_directory: str, language: str) -> None:
        self._model = load_vosk_model(model_directory)
        self._language = language

    def __call__(self, samples: Floats) -> list[Syllable]:
        words = [word for word in decode_words(self._model, samples) if word["word"] != UNKNOWN_WORD]
        is_japanese = self._language == "ja" or any(_KANA_PATTERN.search(word["word"]) for word in words)
        syllables = []
        for word in words:
            interval_s = np.array([word["start"], word["end"]]) - _PADDING_SAMPLES / RATE_HZ
            start_s, end_s = np.clip(interval_s, 0, len(samples) / RATE_HZ).tolist()
            texts = split_moras(word["word"]) if is_japanese else [word["word"]]
            syllables += build_syllables(texts, np.linspace(start_s, end_s, len(texts) + 1))
        return syllables


def decode_words(model: vosk.Model, samples: Floats, grammar: str | None = None) -> list[dict[str, Any]]:
    """Run Vosk on a clip.

    Args:
        model: From `load_vosk_model`.
        samples: 16 kHz audio in [-1, 1].
        grammar: A JSON list of the allowed phrases, or None for the model's own language model.

    Returns:
        Vosk's word records. Their times include the padding added before `samples`.
    """
    if grammar is None:
        recognizer = vosk.KaldiRecognizer(model, RATE_HZ)
    else:
        recognizer = vosk.KaldiRecognizer(model, RATE_HZ, grammar)
    recognizer.SetWords(True)
    pcm = np.rint(np.pad(samples, _PADDING_SAMPLES) * 32767).astype("<i2")
    results = []
    for start in range(0, len(pcm), _CHUNK_SAMPLES):
        if recognizer.AcceptWaveform(pcm[start : start + _CHUNK_SAMPLES].tobytes()):
            results.append(recognizer.Result())
    results.append(recognizer.FinalResult())
    return [word for result in results for word in json.loads(result).get("result", [])]


@lru_cache(maxsize=2)
def load_vosk_model(directory: str) -> vosk.Model:
    """Return the cached model in `directory`. Raises `BadInputError` if it is missing or damaged."""
    if not directory:
        raise BadInputError(f"The vosk back end needs a model. {_DOWNLOAD_HINT}")
    # Given anything but a path, Vosk downloads a model; given a wrong path, it reports no cause.
    if not any(Path(directory, name).is_file() for name in ("am/final.mdl", "final.mdl")):
        raise BadInputError(f"There is no Vosk model in {directory}. {_DOWNLOAD_HINT}")
    vosk.SetLogLevel(-1)
    try:
        return vosk.Model(directory)
    except Exception as error:  # Vosk raises nothing narrower
        raise BadInputError(
            f"The Vosk model in {directory} is damaged or incomplete. {_DOWNLOAD_HINT}"
        ) from error
