"""Joins the parts of a movement that a hesitation has split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay.domain.time_span import Span
from showsay.scene import Scene, Track

type ContinuityTest = Callable[[Span, Span], bool]

_TIME_TOLERANCE_S = 0.002


@dataclass(frozen=True)
class JoiningConfig:
    """Chosen on simulated tracks."""

    max_hesitation_gap_s: float = 1.0  # between two movements' margins of rest
    min_sentence_gap_s: float = 0.9  # a shorter pause in speech is part of the same hesitation
    max_hesitation_drift_m: float = 0.06
    min_continuation_cosine: float = -0.5  # of the turn at the pause


CONFIG = JoiningConfig()


def join_movements(
    movements: Sequence[Span], utterances: Sequence[Span | None], continues: ContinuityTest
) -> list[Span]:
    """Return `movements`, with each joined to a neighbor that it continues, unless both have a sentence.

    Args:
        movements: In time order.
        utterances: The one that is paired with each of `movements`, or None.
        continues: Whether the second of two consecutive movements continues the first.
    """
    joined = list(movements[:1])
    spoken = utterances[0] if utterances else None  # the latest utterance of `joined[-1]`
    for previous, movement, utterance in zip(movements, movements[1:], utterances[1:], strict=False):
        is_new_sentence = (
            spoken and utterance and utterance.start_s - spoken.end_s >= CONFIG.min_sentence_gap_s
        )
        if not is_new_sentence and continues(previous, movement):
            joined[-1], spoken = Span(joined[-1].start_s, movement.end_s), utterance or spoken
        else:
            joined.append(movement)
            spoken = utterance
    return joined


def are_contiguous(first: Span, second: Span) -> bool:
    """Return whether the pause between two movements is so short that their margins of rest meet."""
    return second.start_s - first.end_s < _TIME_TOLERANCE_S


def continues_path(scene: Scene, first: Span, second: Span) -> bool:
    """Return whether one object of `scene` moves in both spans, and does not turn back between them.

    Turning back is how a teacher restores the table after a demonstration.
    """
    if second.start_s - first.end_s > CONFIG.max_hesitation_gap_s:
        return False
    first_paths_m, second_paths_m = (
        [_sample_path(track, span) for track in scene.tracks] for span in (first, second)
    )
    first_index, second_index = (
        int(np.argmax([np.linalg.norm(np.ptp(path_m, axis=0)) for path_m in paths_m]))
        for paths_m in (first_paths_m, second_paths_m)
    )
    if first_index != second_index:
        return False
    first_m, second_m = first_paths_m[first_index], second_paths_m[second_index]
    is_continuous = np.linalg.norm(second_m[0] - first_m[-1]) < CONFIG.max_hesitation_drift_m
    cosine = -_compute_initial_direction(first_m[::-1]) @ _compute_initial_direction(second_m)
    return bool(is_continuous and cosine > CONFIG.min_continuation_cosine)


def _sample_path(track: Track, span: Span) -> Floats:
    times_s = np.linspace(span.start_s, span.end_s, 60)
    return np.column_stack([np.interp(times_s, track.times_s, axis) for axis in track.positions_m.T])


def _compute_initial_direction(path_m: Floats) -> Floats:
    """Return the (3,) unit vector to where `path_m` has covered a third of its extent."""
    offsets_m = path_m - path_m[0]
    distances_m = np.linalg.norm(offsets_m, axis=1)
    index = np.argmax(distances_m >= distances_m.max() / 3)
    return np.asarray(offsets_m[index] / max(distances_m[index], 1e-9))
