"""Transcription by Whisper. Japanese decoding is constrained to kana, so that the output is phonetic."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from showsay.arrays import Floats
from showsay.errors import BadInputError
from showsay.formats.text.syllables import split_moras
from showsay.inference.onnx_encoder import get_or_convert_model
from showsay_speech.spectrogram import HOP_SAMPLES, RATE_HZ, compute_log_mel
from showsay_speech.transcription.syllable import Syllable, Transcriber, build_syllables


@dataclass(frozen=True)
class WhisperTranscriptionConfig:
    """The window was chosen by measurement, on a corpus that is not recorded. The rest is heuristic."""

    # Whisper was trained on 30 s windows. A shorter one is several times faster, and as accurate down to 8 s.
    min_window_s: float = 8
    min_trailing_silence_s: float = 2
    beam_size: int = 4
    max_tokens_per_s: int = 14  # above any speaking rate; ends Whisper's repetition loops
    no_speech_threshold: float = 0.6


CONFIG = WhisperTranscriptionConfig()

DEFAULT_SUPPRESSED_TOKENS = -1  # CTranslate2's id for the set in the model's configuration
_ENCODER_HOP_S = 0.02
_MAX_DECODER_LENGTH = 448
_KANA_BYTES_PATTERN = re.compile(rb"[\x80-\xbf]{0,2}(?:\xe3[\x81-\x83][\x80-\xbf]| )*(?:\xe3[\x81-\x83]?)?")
_WORD_PATTERN = re.compile(r"[一-鿿]|[^\s.,!?;:\"。、\uff0c\uff01\uff1f一-鿿]+")


@lru_cache(maxsize=2)
def load_whisper(source: str) -> WhisperModel:
    """Return the cached model `source`, a hub name or a directory. It is converted on first use.

    Raises:
        BadInputError: The model cannot be read, or is not a multilingual Whisper model.
    """
    return WhisperModel(
        get_or_convert_model(source, "typewriter-1", "", partial(_convert_to_ctranslate2, source))
    )


class WhisperModel:
    """A CTranslate2 Whisper model and its tokenizer. Thread-safe."""

    def __init__(self, directory: Path) -> None:
        # One core per phrase gives more throughput than sharing all cores between phrases.
        core_count = os.process_cpu_count() or 1
        self.model = ctranslate2.models.Whisper(
            str(directory),
            compute_type="int8",
            inter_threads=min(core_count, 4),
            intra_threads=max(core_count // 4, 1),
        )
        if not self.model.is_multilingual:
            raise BadInputError("The typewriter needs a multilingual Whisper model, not an English-only one.")
        self.tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))

    def validate_language(self, language: str) -> None:
        """Raise `BadInputError` unless `language` is one of the model's codes."""
        if self.tokenizer.token_to_id(f"<|{language}|>") is None:
            raise BadInputError(f'Whisper has no language "{language}". Give a code such as ja, en or zh.')

    def create_transcriber(self, language: str) -> Transcriber:
        """Return a transcriber for `language`: a valid code such as "ja", or empty to detect it."""
        if language:
            self.validate_language(language)
        return partial(self._transcribe_phrase, language)

    def compute_input(self, samples: Floats) -> ctranslate2.StorageView:
        """Return the (1, bands, hops) log-mel input for 16 kHz `samples`."""
        log_mel = compute_log_mel(samples, self.model.n_mels)
        return ctranslate2.StorageView.from_array(np.ascontiguousarray(log_mel.T[None]))

    def get_special_tokens(self, *names: str) -> list[int]:
        """Return the id of `<|name|>` for each of `names`."""
        return [self.tokenizer.encode(f"<|{name}|>", add_special_tokens=False).ids[0] for name in names]

    def _transcribe_phrase(self, language: str, samples: Floats) -> list[Syllable]:
        duration_s = len(samples) / RATE_HZ
        padding_s = max(CONFIG.min_window_s - duration_s, CONFIG.min_trailing_silence_s)
        encoder_output = self.model.encode(self.compute_input(np.pad(samples, (0, int(padding_s * RATE_HZ)))))
        if not language:
            language_token, _ = self.model.detect_language(encoder_output)[0][0]
            language = language_token.strip("<|>")
        start_tokens = self.get_special_tokens("startoftranscript", language, "transcribe")
        prompt = [*start_tokens, *self.get_special_tokens("notimestamps")]
        is_japanese = language == "ja"
        max_tokens = int(duration_s * CONFIG.max_tokens_per_s) + len(prompt)
        (result,) = self.model.generate(
            encoder_output,
            [prompt],
            beam_size=CONFIG.beam_size,
            max_length=min(2 * max_tokens, _MAX_DECODER_LENGTH),  # CTranslate2 generates at most half of this
            suppress_tokens=self._non_kana_tokens if is_japanese else [DEFAULT_SUPPRESSED_TOKENS],
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        split_text = split_moras if is_japanese else _split_words
        texts = split_text(self.tokenizer.decode(tokens))
        if not texts or result.no_speech_prob > CONFIG.no_speech_threshold:
            return []
        (alignment,) = self.model.align(encoder_output, start_tokens, [tokens], len(samples) // HOP_SAMPLES)
        token_indices, frame_indices = np.array(alignment.alignments).T
        first_frames = frame_indices[np.unique(token_indices, return_index=True)[1]][: len(tokens)]
        boundaries_s = self._interpolate_boundaries(
            tokens, first_frames * _ENCODER_HOP_S, split_text, duration_s
        )
        return build_syllables(texts, boundaries_s)

    def _interpolate_boundaries(
        self,
        tokens: list[int],
        token_starts_s: Floats,
        split_text: Callable[[str], list[str]],
        duration_s: float,
    ) -> Floats:
        """Return syllable boundaries from token times. A token may hold several syllables or part of one."""
        syllable_count = len(split_text(self.tokenizer.decode(tokens)))
        preceding_counts = np.maximum.accumulate(
            [len(split_text(self.tokenizer.decode(tokens[:index]))) for index in range(len(token_starts_s))]
        )
        syllable_indices, first_tokens = np.unique(
            np.minimum(preceding_counts, syllable_count - 1), return_index=True
        )
        boundaries_s = np.interp(
            np.arange(syllable_count + 1),
            [*syllable_indices, syllable_count],
            [*token_starts_s[first_tokens], duration_s],
        )
        return np.asarray(np.minimum(boundaries_s, duration_s))

    @cached_property
    def _non_kana_tokens(self) -> list[int]:
        """Every token except end-of-text, kana, and the byte sequences that rarer kana are split into."""
        # A byte-level vocabulary represents the unprintable bytes by the characters from U+0100 on.
        printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
        unprintable = sorted(set(range(256)) - set(printable))
        byte_by_char = {chr(byte): byte for byte in printable}
        byte_by_char |= {chr(256 + index): byte for index, byte in enumerate(unprintable)}
        allowed = {"<|endoftext|>", *self.tokenizer.encode("。、", add_special_tokens=False).tokens}
        return [
            token_id
            for token, token_id in self.tokenizer.get_vocab().items()
            if token not in allowed
            and not _KANA_BYTES_PATTERN.fullmatch(bytes(byte_by_char.get(char, 0) for char in token))
        ]


def _split_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())


def _convert_to_ctranslate2(source: str, output_directory: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoConfig
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        model_type = AutoConfig.from_pretrained(source, trust_remote_code=False).model_type
    except (OSError, ValueError) as error:
        raise BadInputError(f"The model {source} could not be read: {str(error).splitlines()[0]}") from error
    if model_type != "whisper":
        raise BadInputError(f"{source} is a {model_type} model, not a Whisper model.")
    TransformersConverter(source, copy_files=["tokenizer.json"]).convert(
        str(output_directory), quantization="int8", force=True
    )
