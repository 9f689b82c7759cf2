"""Inference of which track each label refers to, from what the scenes with that label have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats, Ints
from showsay.errors import BadInputError


@dataclass(frozen=True)
class AssignmentConfig:
    """Chosen on simulated episodes and on scenes composed of ETH-80 views."""

    annealing_schedule: tuple[float, ...] = (2, 4, 6, 9, 12, 12, 12, 12)  # log odds per unit of correlation
    prior_floor: float = 0.01  # lets appearance overrule a prior that is confident and wrong
    matching_iteration_count: int = 6


CONFIG = AssignmentConfig()


@dataclass(frozen=True, eq=False)
class WeakLabel:
    """The object called `name` is one of a scene's tracks."""

    name: str
    priors: Floats  # (tracks,)


@dataclass(frozen=True, eq=False)
class LabeledScene:
    embeddings: Sequence[Floats]  # (views, D) for each track
    labels: Sequence[WeakLabel]


@dataclass(frozen=True, eq=False)
class Associations:
    """Every pair of a label and a track that it may refer to. Indices run through all scenes."""

    label_indices: Ints
    track_indices: Ints
    name_indices: Ints
    priors: Floats


def list_associations(scenes: Sequence[LabeledScene], names: Sequence[str]) -> Associations:
    """List the candidate associations of every label.

    Raises:
        BadInputError: A label lacks a finite, non-negative prior for each track of its scene.
    """
    name_indices = {name: index for index, name in enumerate(names)}
    rows, track_offset, label_count = [], 0, 0
    for scene in scenes:
        track_count = len(scene.embeddings)
        for label in scene.labels if track_count else ():
            weights = np.asarray(label.priors, float)
            if weights.shape != (track_count,) or not (np.isfinite(weights) & (weights >= 0)).all():
                raise BadInputError(
                    f"The label {label.name} needs a probability for each of {track_count} tracks."
                )
            priors = weights / (weights.sum() or 1) + CONFIG.prior_floor / track_count
            rows += [
                (label_count, track_index, name_indices[label.name], prior)
                for track_index, prior in enumerate(priors.tolist(), track_offset)
            ]
            label_count += 1
        track_offset += track_count
    table = np.array(rows).reshape(-1, 4)
    labels, tracks, name_column = table[:, :3].T.astype(np.intp)
    return Associations(labels, tracks, name_column, table[:, 3])


def infer_posteriors(associations: Associations, mean_embeddings: Floats) -> Floats:
    """Return each association's probability given (tracks, D) embeddings, by annealed EM.

    A track is compared with the name's mean over the other labels, or an initial guess would confirm itself.
    """
    centered = mean_embeddings - mean_embeddings.mean(axis=0)
    centered /= np.linalg.norm(centered, axis=1, keepdims=True) + 1e-6
    name_indices = associations.name_indices
    groups = [np.flatnonzero(name_indices == index) for index in np.unique(name_indices)]
    posteriors = _compute_marginals(associations, associations.priors)
    for sharpness in CONFIG.annealing_schedule:
        similarities = np.zeros(len(posteriors))
        for members in groups:
            starts_label = np.diff(associations.label_indices[members], prepend=-1) > 0
            embeddings = centered[associations.track_indices[members]]
            weighted = embeddings * posteriors[members, None].astype(np.float32)
            label_sums = np.add.reduceat(weighted, np.flatnonzero(starts_label))
            other_means = label_sums.sum(axis=0) - label_sums
            other_means /= np.linalg.norm(other_means, axis=1, keepdims=True) + 0.1
            similarities[members] = np.einsum("ij,ij->i", embeddings, other_means[starts_label.cumsum() - 1])
        posteriors = _compute_marginals(associations, associations.priors * np.exp(sharpness * similarities))
    return posteriors


def _compute_marginals(associations: Associations, odds: Floats) -> Floats:
    """Run belief propagation under the constraints of one track a label and at most one label a track.

    Williams and Lau (2014), "Approximate evaluation of marginal association probabilities".
    """
    labels, tracks = associations.label_indices, associations.track_indices
    odds = odds / np.bincount(labels, odds)[labels]
    track_messages = np.ones(len(odds))
    for _ in range(CONFIG.matching_iteration_count):
        weights = odds * track_messages
        label_messages = odds / (np.bincount(labels, weights)[labels] - weights + 1e-6)
        track_messages = 1 / (1 + np.bincount(tracks, label_messages)[tracks] - label_messages)
    weights = odds * track_messages
    # The constant covers a scene with fewer tracks than labels, where some label has no track at all.
    return np.asarray(weights / (np.bincount(labels, weights)[labels] + 1e-6))
