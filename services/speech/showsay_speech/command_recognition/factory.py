"""Selects and caches a command recognizer."""

from functools import lru_cache
from pathlib import Path

from showsay.config.word_discovery import LISTENER_MODEL
from showsay.errors import BadInputError
from showsay.utils.import_lock import IMPORT_LOCK
from showsay_speech.command_recognition.recognizer import CommandRecognizer, normalize_commands


@lru_cache(maxsize=4)
def load_command_recognizer(
    commands: tuple[str, ...], backend: str = "", language: str = "", model: str = ""
) -> CommandRecognizer:
    """Return a cached recognizer.

    Args:
        commands: The phrases to recognize.
        backend: "whisper" or "vosk". If empty, it is Vosk for a model directory without a config.json.
        language: Whisper's language code. Empty means English.
        model: A hub name or a directory. Empty means the default Whisper model.

    Raises:
        BadInputError: An argument is invalid, or the model cannot recognize the commands.
    """
    commands = normalize_commands(commands)
    match backend or _infer_backend(model):
        case "whisper":
            with IMPORT_LOCK:
                from showsay_speech.command_recognition.whisper import PromptedWhisper

            return CommandRecognizer(
                commands, PromptedWhisper(model or LISTENER_MODEL, language or "en", commands)
            )
        case "vosk":
            with IMPORT_LOCK:
                from showsay_speech.command_recognition.vosk import VoskGrammarDecoder

            return CommandRecognizer(commands, VoskGrammarDecoder(model, commands))
    raise BadInputError(f'There is no listener "{backend}". Use whisper or vosk.')


def _infer_backend(model: str) -> str:
    path = Path(model)
    is_local = bool(model) and (path.is_absolute() or path.is_dir())
    return "vosk" if is_local and not (path / "config.json").exists() else "whisper"
