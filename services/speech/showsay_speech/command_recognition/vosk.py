"""Command transcription by a Vosk model, with the commands as its grammar."""

import json

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay_speech.transcription.vosk import UNKNOWN_WORD, decode_words, load_vosk_model


class VoskGrammarDecoder:
    """Raises `BadInputError` if `model_directory` has no model, or its lexicon lacks a command's word."""

    def __init__(self, model_directory: str, commands: tuple[str, ...]) -> None:
        self._model = load_vosk_model(model_directory)
        # Vosk would drop out-of-vocabulary words with only a log line, and crash if it dropped them all.
        words = dict.fromkeys(word for command in commands for word in command.split())
        if unknown_words := [word for word in words if self._model.vosk_model_find_word(word) < 0]:
            raise BadInputError(
                f"The Vosk model in {model_directory} does not have the words {', '.join(unknown_words)}."
            )
        # Without the unknown-word token, any other word would be forced onto a command.
        self._grammar = json.dumps([*commands, UNKNOWN_WORD], ensure_ascii=False)

    def __call__(self, samples: Floats) -> str:
        """Return the in-grammar words of 16 kHz `samples`, separated by spaces."""
        words = (word["word"] for word in decode_words(self._model, samples, self._grammar))
        return " ".join(word for word in words if word != UNKNOWN_WORD)
