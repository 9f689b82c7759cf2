"""Compares utterances by their carrier phrases: all that is said, apart from the names of the objects.

"Toss _ to the left" shares a word with "toss _ to the right" and others with "slide _ to the left", so no one
interval identifies its motion, but its carrier does. Each frame is matched to the most similar frame of the
other carrier, in any order. A name counts only by its role.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from showsay.arrays import Bools, Floats, Ints
from showsay.domain.meaning import MOTION
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.vocabulary import Vocabulary


@dataclass(frozen=True)
class CarrierConfig:
    """Tuned on simulated English lessons of 16 and 30 motions, and on GRID."""

    placeholder_frames: int = 3  # that stand for a name
    word_frames: int = 4  # the shortest difference between two carriers that counts fully
    frame_precision: float = 2.0  # log odds per unit of cosine, summed over frames


CONFIG = CarrierConfig()


def extract_carrier(frames: Floats, tokens: Sequence[Token], vocabulary: Vocabulary) -> Floats:
    """Return (T', d + R) unit vectors: (T, d) `frames`, with a one-hot role for each name in `tokens`."""
    dimension_count, role_count = frames.shape[1], len(vocabulary.roles)
    padded = np.pad(frames, ((0, 0), (0, role_count)))
    blocks, position = [], 0
    for token in tokens:
        if vocabulary.get_role(token.entry) != MOTION:
            placeholder = np.zeros((CONFIG.placeholder_frames, padded.shape[1]), np.float32)
            placeholder[:, dimension_count + vocabulary.entry_roles[token.entry]] = 1
            blocks += [padded[position : token.start], placeholder]
            position = token.stop
    return np.concatenate([*blocks, padded[position:]])


@dataclass(frozen=True, eq=False)
class CarrierBank:
    """The carriers of U training utterances. It is derived from the exemplars, and so is not stored."""

    carriers: Sequence[Floats]
    phrase_indices: Sequence[int]
    motions: Sequence[str]  # that each was taught with

    def predict_motions(self, carrier: Floats, held_out_index: int | None = None) -> dict[str, float]:
        """Return each motion's probability given `carrier`, without the phrase `held_out_index`."""
        cosines = carrier @ self._frames.T
        forward_costs = (1 - np.maximum.reduceat(cosines, self._offsets, axis=1)).sum(axis=0)
        backward_costs = np.add.reduceat(1 - cosines.max(axis=0), self._offsets)
        costs_by_motion: dict[str, list[float]] = {}
        for index, motion, cost in zip(
            self.phrase_indices, self.motions, (forward_costs + backward_costs) / 2, strict=True
        ):
            if index != held_out_index:
                costs_by_motion.setdefault(motion, []).append(cost)
        if not costs_by_motion:
            return {}
        # The nearer half, since the others may have a synonym, another voice or a wrong label.
        mean_costs = np.array(
            [np.mean(sorted(costs)[: (len(costs) + 1) // 2]) for costs in costs_by_motion.values()]
        )
        probabilities = softmax(-CONFIG.frame_precision * mean_costs).tolist()
        return dict(zip(costs_by_motion, probabilities, strict=True))

    def compute_distances(self) -> Floats:
        """Return the (U, U) mean cosine distances of best-matching frames."""
        distances = np.array([1 - matches.mean(axis=0) for matches in self._best_matches])
        return np.asarray((distances + distances.T) / 2)

    def measure_contrast(self, own: Ints, other: Ints) -> float:
        """Return how clearly the carriers `own` have a word that the carriers `other` lack, as a cosine.

        Names do not count. It is 0 for a single carrier, since nothing shows what recurs in it.
        """
        if len(own) == 1:
            return 0.0
        window = np.full(CONFIG.word_frames, 1 / CONFIG.word_frames)
        peaks = []
        for index in own.tolist():
            matches = self._best_matches[index]
            excess = matches[:, own[own != index]].mean(axis=1) - matches[:, other].mean(axis=1)
            peaks.append(np.convolve(excess * ~_find_placeholders(self.carriers[index]), window).max())
        return float(np.median(peaks))

    def count_names(self, indices: Ints) -> float:
        """Return the median number of names in the carriers at `indices`."""
        frame_counts = [_find_placeholders(self.carriers[index]).sum() for index in indices.tolist()]
        return float(np.median(frame_counts)) / CONFIG.placeholder_frames

    @cached_property
    def _frames(self) -> Floats:
        return np.concatenate(self.carriers)

    @cached_property
    def _offsets(self) -> Ints:
        return np.cumsum([0, *map(len, self.carriers[:-1])])

    @cached_property
    def _best_matches(self) -> list[Floats]:
        """For each carrier, the (T, U) cosine of each frame with the nearest of each carrier."""
        return [
            np.maximum.reduceat(carrier @ self._frames.T, self._offsets, axis=1) for carrier in self.carriers
        ]


def _find_placeholders(carrier: Floats) -> Bools:
    """Return a (T,) mask of the one-hot frames."""
    return np.asarray(carrier.max(axis=1) == 1)
