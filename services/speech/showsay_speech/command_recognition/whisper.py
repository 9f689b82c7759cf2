"""Command transcription by Whisper. Prompting with the commands biases decoding and fixes their spelling."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay_speech.spectrogram import RATE_HZ
from showsay_speech.transcription.whisper import DEFAULT_SUPPRESSED_TOKENS, WhisperModel, load_whisper


@dataclass(frozen=True)
class PromptedWhisperConfig:
    """Measured with whisper-tiny on isolated commands and other words; the corpus is not recorded."""

    window_samples: int = 4 * RATE_HZ  # a 2 s window gives three times as many false accepts
    padding_samples: int = RATE_HZ // 10
    max_clip_samples: int = 29 * RATE_HZ
    extra_tokens: int = 2  # beyond the longest command: enough to start a second word
    # Rejects about 1 in 20 true commands, and most false accepts.
    min_first_token_probability: float = 0.3
    max_prompt_tokens: int = 200


CONFIG = PromptedWhisperConfig()


class PromptedWhisper:
    """Raises `BadInputError` if the model lacks `language`, or `commands` do not fit in its prompt."""

    def __init__(self, source: str, language: str, commands: tuple[str, ...]) -> None:
        self._whisper = whisper = load_whisper(source)
        whisper.validate_language(language)
        command_tokens = self._tokenize_text(f"{', '.join(commands)}.")
        if len(command_tokens) > CONFIG.max_prompt_tokens:
            raise BadInputError(
                f"The commands take {len(command_tokens)} tokens, and Whisper's prompt allows "
                f"{CONFIG.max_prompt_tokens}. Use fewer or shorter commands."
            )
        self._prompt = [
            *whisper.get_special_tokens("startofprev"),
            *command_tokens,
            *whisper.get_special_tokens("startoftranscript", language, "transcribe", "notimestamps"),
        ]
        max_command_tokens = max(len(self._tokenize_text(command.capitalize())) for command in commands)
        self._max_new_tokens = max_command_tokens + CONFIG.extra_tokens
        self._suppressed_tokens = [DEFAULT_SUPPRESSED_TOKENS]
        if not re.search(r"\d", "".join(commands)):
            self._suppressed_tokens += _find_digit_tokens(whisper)

    def __call__(self, samples: Floats) -> str:
        """Return the start of the transcript of 16 kHz `samples`, or "" if the first token is uncertain."""
        clip = samples[: CONFIG.max_clip_samples]
        trailing_samples = max(CONFIG.window_samples - len(clip), CONFIG.padding_samples)
        (result,) = self._whisper.model.generate(
            self._whisper.compute_input(np.pad(clip, (CONFIG.padding_samples, trailing_samples))),
            [self._prompt],
            beam_size=1,
            # CTranslate2 counts the prompt, and generates at most half of this length.
            max_length=max(len(self._prompt) - 1, self._max_new_tokens) + self._max_new_tokens,
            suppress_tokens=self._suppressed_tokens,
            return_logits_vocab=True,
        )
        step_logits = result.logits[0]
        if not step_logits or softmax(np.array(step_logits[0])).max() < CONFIG.min_first_token_probability:
            return ""
        return self._whisper.tokenizer.decode(result.sequences_ids[0])

    def _tokenize_text(self, text: str) -> list[int]:
        return list(self._whisper.tokenizer.encode(f" {text}", add_special_tokens=False).ids)


@lru_cache(maxsize=2)
def _find_digit_tokens(whisper: WhisperModel) -> list[int]:
    """Return the tokens that contain digits. Suppressing them stops "two" from being written as 2."""
    vocabulary = whisper.tokenizer.get_vocab(with_added_tokens=False)
    return [token_id for token, token_id in vocabulary.items() if re.search("[0-9]", token)]
