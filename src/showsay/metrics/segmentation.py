"""Scores of discovered words against reference word times."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats

MIN_IOU = 0.7


@dataclass(frozen=True)
class Token:
    """One occurrence of a word in a recording."""

    recording: Hashable
    start_s: float
    end_s: float
    word: Hashable


def match_tokens(predicted: Sequence[Token], reference: Sequence[Token]) -> dict[int, int]:
    """Map `predicted` indices to the `reference` tokens that they overlap with `MIN_IOU`, one to one."""
    predicted_by_reference: dict[int, int] = {}
    for index, reference_index, overlap_s in _find_best_overlaps(predicted, reference):
        predicted_token, reference_token = predicted[index], reference[reference_index]
        union_s = max(predicted_token.end_s, reference_token.end_s) - min(
            predicted_token.start_s, reference_token.start_s
        )
        if overlap_s >= (MIN_IOU - 1e-9) * union_s:
            predicted_by_reference.setdefault(reference_index, index)
    return {index: reference_index for reference_index, index in predicted_by_reference.items()}


def compute_token_f1(predicted: Sequence[Token], reference: Sequence[Token]) -> float:
    """Return the F1 score of the `predicted` tokens that `match_tokens` matches to `reference` tokens."""
    return 2 * len(match_tokens(predicted, reference)) / (len(predicted) + len(reference))


def compute_purity(predicted: Sequence[Token], reference: Sequence[Token]) -> float:
    """Return the fraction of `predicted` tokens whose most overlapped word is their cluster's most common."""
    word_counts: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for index, reference_index, _ in _find_best_overlaps(predicted, reference):
        word_counts[predicted[index].word][reference[reference_index].word] += 1
    return sum(max(words.values()) for words in word_counts.values()) / len(predicted)


def compute_boundary_f1(predicted: Sequence[Token], reference: Sequence[Token], tolerance_s: float) -> float:
    """Return the F1 score of starts and ends, matched one to one within `tolerance_s`.

    An end that is the next token's start counts once.
    """
    predicted_boundaries, reference_boundaries = (
        _collect_boundaries(predicted),
        _collect_boundaries(reference),
    )
    hit_count = 0
    for recording, times_s in predicted_boundaries.items():
        unmatched_s = reference_boundaries[recording][::-1]
        for time_s in times_s:
            while unmatched_s and unmatched_s[-1] < time_s - tolerance_s - 1e-6:
                unmatched_s.pop()
            if unmatched_s and unmatched_s[-1] <= time_s + tolerance_s + 1e-6:
                hit_count += 1
                unmatched_s.pop()
    return 2 * hit_count / sum(map(len, [*predicted_boundaries.values(), *reference_boundaries.values()]))


def compute_exact_token_f1(
    predicted: Sequence[Token], reference: Sequence[Token], tolerance_s: float
) -> float:
    """Return the F1 score of the tokens whose start and end are both within `tolerance_s` of a reference."""
    matched_indices = {
        reference_index
        for index, reference_index, _ in _find_best_overlaps(predicted, reference)
        if max(
            abs(predicted[index].start_s - reference[reference_index].start_s),
            abs(predicted[index].end_s - reference[reference_index].end_s),
        )
        <= tolerance_s + 1e-6
    }
    return 2 * len(matched_indices) / (len(predicted) + len(reference))


def _find_best_overlaps(
    predicted: Sequence[Token], reference: Sequence[Token]
) -> Iterator[tuple[int, int, float]]:
    """Yield each overlapping token's index, that of its most overlapped reference, and the overlap."""
    indices_by_recording = defaultdict(list)
    for reference_index, token in enumerate(reference):
        indices_by_recording[token.recording].append(reference_index)
    times_s: dict[Hashable, Floats] = {
        recording: np.array(
            [
                (reference[reference_index].start_s, reference[reference_index].end_s)
                for reference_index in indices
            ]
        )
        for recording, indices in indices_by_recording.items()
    }
    for index, token in enumerate(predicted):
        if token.recording in times_s:
            starts_s, ends_s = times_s[token.recording].T
            overlaps_s = np.minimum(ends_s, token.end_s) - np.maximum(starts_s, token.start_s)
            if overlaps_s[best := int(overlaps_s.argmax())] > 0:
                yield index, indices_by_recording[token.recording][best], float(overlaps_s[best])


def _collect_boundaries(tokens: Sequence[Token]) -> dict[Hashable, list[float]]:
    times_s: dict[Hashable, set[float]] = defaultdict(set)
    for token in tokens:
        times_s[token.recording] |= {round(token.start_s, 3), round(token.end_s, 3)}
    return defaultdict(list, {recording: sorted(boundaries_s) for recording, boundaries_s in times_s.items()})
