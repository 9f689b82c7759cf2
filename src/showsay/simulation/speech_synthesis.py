"""Synthesizes utterances in varied voices, with room reverberation and noise."""

import json
import shutil
import subprocess
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soxr
from scipy.signal import fftconvolve, lfilter

from showsay.arrays import Floats
from showsay.errors import ShowsayError
from showsay.formats.media.audio import RATE_HZ, read_audio

if TYPE_CHECKING:
    from piper_tts import PiperVoice

_ENGLISH_VOICES = ("en/en_US/ljspeech/medium/en_US-ljspeech-medium", "en/en_US/john/medium/en_US-john-medium")
# espeak-ng 1.51's plain cmn reads tones as English. Its Esperanto voice says any spelling as it is written.
_ESPEAK_VOICES = {"zh": "cmn-latn-pinyin", "my": "my", "invented": "eo"}
_ESPEAK_VARIANTS = "m1", "m2", "m3", "f1", "f2", "f4"


def require_synthesizer(language: str) -> None:
    """Raise `ShowsayError` if `language` needs espeak-ng and it is not installed."""
    if language in _ESPEAK_VOICES and not shutil.which("espeak-ng"):
        raise ShowsayError(
            f"Speech synthesis in {language} needs the program espeak-ng. Install it from your distribution."
        )


def synthesize_utterance(text: str, language: str, rng: np.random.Generator) -> Floats:
    """Return `text` spoken in `language` as float32 samples at `RATE_HZ`. `rng` selects voice and tempo."""
    tempo = rng.uniform(0.8, 1.25)
    # Playing a voice faster or slower moves its formants, like a shorter or longer vocal tract.
    formant_scale = rng.uniform(0.85, 1.12)
    synthesize = {"ja": _synthesize_japanese, "en": _synthesize_english}.get(language) or partial(
        _synthesize_with_espeak, _ESPEAK_VOICES[language]
    )
    samples, rate_hz = synthesize(text, tempo / formant_scale, rng)
    return _add_room_acoustics(
        soxr.resample(samples.astype(np.float32), rate_hz * formant_scale, RATE_HZ), rng
    )


def _synthesize_japanese(text: str, tempo: float, rng: np.random.Generator) -> tuple[Floats, int]:
    import pyopenjtalk

    return pyopenjtalk.tts(text, speed=tempo, half_tone=rng.uniform(-10, 2))


def _synthesize_english(text: str, tempo: float, rng: np.random.Generator) -> tuple[Floats, int]:
    from piper_tts import SynthesisConfig

    voice = _load_piper_voice(_ENGLISH_VOICES[rng.integers(len(_ENGLISH_VOICES))])
    # Piper's sampling noise cannot be seeded, so it is disabled.
    config = SynthesisConfig(length_scale=1.1 / tempo, noise_scale=0, noise_w_scale=0)
    chunks = voice.synthesize(f"{text}{'.!'[rng.integers(2)]}", config)
    return np.concatenate([chunk.audio_float_array for chunk in chunks]), voice.config.sample_rate


def _synthesize_with_espeak(
    voice: str, text: str, tempo: float, rng: np.random.Generator
) -> tuple[Floats, int]:
    voice = f"{voice}+{rng.choice(_ESPEAK_VARIANTS)}"
    options = (
        "-v",
        voice,
        "-s",
        str(round(160 * tempo)),
        "-p",
        str(rng.integers(35, 65)),
        "-b",
        "1",
        "--stdout",
    )
    wav = subprocess.run(["espeak-ng", *options], input=text.encode(), capture_output=True, check=True).stdout
    return read_audio(BytesIO(wav)), RATE_HZ


@cache
def _load_piper_voice(name: str) -> PiperVoice:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions
    from piper_tts import PiperConfig, PiperVoice

    model_path, config_path = (
        hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in (".onnx", ".onnx.json")
    )
    # Episodes already run in parallel, and PiperVoice.load would start a thread on every core.
    options = SessionOptions()
    options.intra_op_num_threads = 1
    return PiperVoice(
        InferenceSession(model_path, options),
        PiperConfig.from_dict(json.loads(Path(config_path).read_bytes())),
    )


def _add_room_acoustics(samples: Floats, rng: np.random.Generator) -> Floats:
    rt60_s = rng.uniform(0.1, 0.35)
    times_s = np.arange(int(rt60_s * RATE_HZ)) / RATE_HZ
    impulse_response = rng.standard_normal(len(times_s)) * 10 ** (-3 * times_s / rt60_s)
    impulse_response *= rng.uniform(0.1, 0.4) / np.linalg.norm(impulse_response)
    impulse_response[0] = 1
    mixture = fftconvolve(samples, impulse_response)
    noise_level = mixture.std() * 10 ** (-rng.uniform(20, 35) / 20)
    mixture = np.pad(mixture, tuple(int(pause_s * RATE_HZ) for pause_s in rng.uniform(0.05, 0.5, 2)))
    noise = lfilter([1.0], [1.0, -rng.uniform(0, 0.95)], rng.standard_normal(len(mixture)))
    mixture += noise * noise_level / noise.std()
    return np.asarray(mixture * rng.uniform(0.15, 0.8) / np.abs(mixture).max(), np.float32)
