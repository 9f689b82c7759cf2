"""Concatenative synthesis from excerpts of the teacher's speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import soxr
from av.filter import Graph

from showsay.arrays import Floats
from showsay_speech.spectrogram import RATE_HZ


@dataclass(frozen=True)
class SynthesisConfig:
    """Heuristic values; no tuning data is recorded for them."""

    fade_samples: int = RATE_HZ // 200  # of overlap on each side of a join
    target_rms: float = 0.1
    crest_factor: float = 3  # the assumed ratio of speech's 99th-percentile amplitude to its RMS
    max_amplitude: float = 0.95
    padding_samples: int = RATE_HZ // 10
    robot_pitch_ratio: float = 1.3


CONFIG = SynthesisConfig()


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The interval from `start_s` to `end_s` of an utterance, whose 16 kHz `samples` are given whole."""

    samples: Floats
    start_s: float
    end_s: float


def concatenate_excerpts(excerpts: Sequence[Excerpt], *, robot_voice: bool = False) -> Floats:
    """Normalize excerpts to one level, and join them with short cross-fades.

    Args:
        excerpts: In order. Any shorter than a cross-fade is skipped.
        robot_voice: Whether to raise the pitch.

    Returns:
        16 kHz samples, with silence at both ends.
    """
    overlap = 2 * CONFIG.fade_samples
    fade_in = np.linspace(0, 1, overlap)
    joined = np.zeros(CONFIG.padding_samples)
    for excerpt in excerpts:
        start = min(round(excerpt.start_s * RATE_HZ), len(excerpt.samples))
        end = min(round(excerpt.end_s * RATE_HZ), len(excerpt.samples))
        if end - start > overlap:
            segment = np.pad(_normalize_level(excerpt.samples), CONFIG.fade_samples)[start : end + overlap]
            cross_fade = joined[-overlap:] * (1 - fade_in) + segment[:overlap] * fade_in
            joined = np.concatenate([joined[:-overlap], cross_fade, segment[overlap:]])
    joined[-overlap:] *= 1 - fade_in
    output: Floats = np.pad(joined, (0, CONFIG.padding_samples)).astype(np.float32)
    if robot_voice:
        output = _shift_pitch(output, CONFIG.robot_pitch_ratio)
    return output / max(float(np.abs(output).max()) / CONFIG.max_amplitude, 1)


def _normalize_level(samples: Floats) -> Floats:
    """Scale by a high percentile of the amplitude, so that surrounding silence has no effect."""
    centered = samples - samples.mean()
    peak = np.percentile(np.abs(centered), 99)
    return np.asarray(centered * CONFIG.target_rms * CONFIG.crest_factor / (peak + 1e-9))


def _shift_pitch(samples: Floats, ratio: float) -> Floats:
    """Scale pitch and formants together at constant tempo. Unlike a monotone, this keeps lexical tones."""
    resampled = soxr.resample(samples, RATE_HZ * ratio, RATE_HZ)
    graph = Graph()
    source = graph.add_abuffer(
        format="flt", sample_rate=RATE_HZ, layout="mono", time_base=Fraction(1, RATE_HZ)
    )
    graph.link_nodes(source, graph.add("atempo", str(1 / ratio)), graph.add("abuffersink")).configure()
    input_frame = av.AudioFrame.from_ndarray(resampled[None], "flt", "mono")
    input_frame.sample_rate = RATE_HZ
    graph.push(input_frame)
    graph.push(None)
    blocks: list[Floats] = []
    while True:
        try:
            output_frame = graph.pull()
        except av.EOFError:
            return np.concatenate(blocks)
        assert isinstance(output_frame, av.AudioFrame)
        blocks.append(np.asarray(output_frame.to_ndarray()[0], np.float32))
