"""Distances from an embedding to each class's affine subspace, after within-class whitening."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from showsay.arrays import Floats, Ints


@dataclass(frozen=True)
class SubspaceConfig:
    """Chosen on ETH-80 with 3 views of each of 10 objects. Fractions are of the mean scatter."""

    whitening_floor_fraction: float = 0.04
    subspace_ridge_fraction: float = 0.5
    max_nuisance_count: int = 20


CONFIG = SubspaceConfig()


@dataclass(frozen=True, eq=False)
class SubspaceModel:
    examples: Floats  # (examples, D)
    class_indices: Ints  # (examples,) from 0
    nuisance_axes: Floats  # (axes, D) along which views of one object differ most

    @classmethod
    def fit(cls, examples: Floats, class_indices: Ints) -> Self:
        class_count = class_indices.max() + 1
        means = np.array([examples[class_indices == index].mean(axis=0) for index in range(class_count)])
        axes, scatters = _compute_principal_axes(examples - means[class_indices])
        axes, scatters = axes[: CONFIG.max_nuisance_count], scatters[: CONFIG.max_nuisance_count]
        floor = CONFIG.whitening_floor_fraction * scatters.sum() / max(len(scatters), 1)
        return cls(examples, class_indices, axes * np.sqrt(1 - np.sqrt(floor / (floor + scatters)))[:, None])

    def whiten_views(self, views: Floats) -> Floats:
        """Attenuate the nuisance axes of (N, D) views, as linear discriminant analysis does."""
        return np.asarray(views - views @ self.nuisance_axes.T @ self.nuisance_axes)

    def compute_residuals(self, whitened: Floats) -> Floats:
        """Return (N, classes) squared distances to each mean, less what the class's subspace explains."""
        means = np.array([mean for mean, _ in self._subspaces])
        explained = [np.square(whitened @ axes.T - axes @ mean).sum(axis=1) for mean, axes in self._subspaces]
        residuals = compute_squared_distances(whitened, means) - np.array(explained).T
        return np.asarray(residuals.clip(0), float)

    @cached_property
    def whitened_examples(self) -> Floats:
        return self.whiten_views(self.examples)

    @cached_property
    def _subspaces(self) -> list[tuple[Floats, Floats]]:
        """Each class's mean and shrunken principal axes."""
        subspaces = []
        for index in range(self.class_indices.max() + 1):
            examples = self.whitened_examples[self.class_indices == index]
            mean = examples.mean(axis=0)
            axes, scatters = _compute_principal_axes(examples - mean)
            ridge = CONFIG.subspace_ridge_fraction * scatters.sum() / max(len(scatters), 1)
            subspaces.append((mean, axes * np.sqrt(scatters / (scatters + ridge))[:, None]))
        return subspaces


def compute_squared_distances(first: Floats, second: Floats) -> Floats:
    """Return the (N, M) squared Euclidean distances between (N, D) and (M, D) rows."""
    squared_norms = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.asarray(np.maximum(squared_norms - 2 * first @ second.T, 0))


def _compute_principal_axes(offsets: Floats) -> tuple[Floats, Floats]:
    """Return the unit principal axes of (N, D) rows and the scatter along each, largest first."""
    is_tall = len(offsets) > offsets.shape[1]
    scatters, vectors = np.linalg.eigh(offsets.T @ offsets if is_tall else offsets @ offsets.T)
    significant = np.flatnonzero(scatters > 1e-5 * max(scatters.max(), 1))[::-1]
    scatters, vectors = scatters[significant], vectors[:, significant].T
    return vectors if is_tall else vectors @ offsets / np.sqrt(scatters[:, None]), scatters
