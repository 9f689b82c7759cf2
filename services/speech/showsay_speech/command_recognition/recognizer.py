"""Matches a clip's transcript against a list of commands."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from showsay.arrays import Floats
from showsay.config.word_discovery import MAX_COMMAND_CHARACTERS, MAX_COMMANDS
from showsay.errors import BadInputError
from showsay_speech.endpoint_detection import detect_speech_hops
from showsay_speech.level_normalization import normalize_peak

NO_COMMAND = 0


@dataclass(frozen=True)
class CommandRecognizer:
    commands: tuple[str, ...]  # from `normalize_commands`
    transcribe: Callable[[Floats], str]

    def recognize_command(self, samples: Floats) -> int:
        """Return `match_command` for the transcript of 16 kHz `samples`, or `NO_COMMAND` for silence."""
        if not detect_speech_hops(samples):
            return NO_COMMAND
        return match_command(self.transcribe(normalize_peak(samples)), self.commands)


def normalize_commands(commands: Sequence[str]) -> tuple[str, ...]:
    """Return a user's `commands` in lower case, without punctuation.

    Raises:
        BadInputError: There are none or too many, or one is too long, empty or a duplicate.
    """
    max_length = max(map(len, commands), default=0)
    if not 0 < len(commands) <= MAX_COMMANDS or max_length > MAX_COMMAND_CHARACTERS:
        raise BadInputError(
            f"Got {len(commands)} commands of up to {max_length} characters. "
            f"Give 1 to {MAX_COMMANDS} commands of up to {MAX_COMMAND_CHARACTERS} characters."
        )
    normalized = tuple(map(_normalize_text, commands))
    if not all(normalized) or len(set(normalized)) < len(normalized):
        raise BadInputError(f"The commands must be different and non-empty, but normalize to {normalized}.")
    return normalized


def match_command(transcript: str, commands: Sequence[str]) -> int:
    """Match the start of `transcript` against normalized `commands`, longest first.

    Returns:
        The command's 1-based index. `NO_COMMAND` if none matches, or a different command directly follows.
    """
    remaining = f"{_normalize_text(transcript)} "
    matches = set()
    while prefixes := [command for command in commands if remaining.startswith(f"{command} ")]:
        longest_prefix = max(prefixes, key=len)
        matches.add(longest_prefix)
        remaining = remaining.removeprefix(f"{longest_prefix} ")
    return commands.index(matches.pop()) + 1 if len(matches) == 1 else NO_COMMAND


def _normalize_text(text: str) -> str:
    lowered = unicodedata.normalize("NFKC", text).lower()
    # Keeps letters, combining marks, numbers and apostrophes.
    characters = (char if unicodedata.category(char)[0] in "LMN" or char == "'" else " " for char in lowered)
    return " ".join("".join(characters).split())
