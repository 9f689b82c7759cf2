"""Linear discriminant analysis: a projection that suppresses the variation of frames within a word."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats


@dataclass(frozen=True)
class LdaConfig:
    """Tuned on GRID and Speech Commands, where halving or doubling any value changes little."""

    output_dimensions: int = 128
    prior_frame_count: int = 2000
    """The weight of an isotropic prior on the within-class covariance."""
    shrinkage_range: tuple[float, float] = (0.1, 1.0)
    """The bounds of what the prior adds to each variance, as a fraction of the mean variance."""


CONFIG = LdaConfig()


@dataclass(frozen=True, eq=False)
class LinearProjection:
    """An affine projection followed by L2 normalization."""

    centre: Floats  # (D,)
    axes: Floats  # (D, d)

    def project(self, frames: Floats) -> Floats:
        """Map (..., D) features to (..., d) unit vectors."""
        points = (frames.astype(np.float32) - self.centre) @ self.axes
        return np.asarray(points / (np.linalg.norm(points, axis=-1, keepdims=True) + 1e-9))


@dataclass(frozen=True, eq=False)
class ScatterStatistics:
    """The mean and covariance of `count` vectors."""

    mean: Floats
    covariance: Floats
    count: int


def compute_scatter(blocks: Iterable[Floats]) -> ScatterStatistics:
    """Return the statistics of the rows of (..., D) `blocks`, of which there is at least one."""
    total, products, count = np.zeros(1), np.zeros((1, 1)), 0
    for block in blocks:
        rows = block.reshape(-1, block.shape[-1]).astype(np.float32)
        total, products, count = total + rows.sum(axis=0), products + rows.T @ rows, count + len(rows)
    mean = total / count
    return ScatterStatistics(mean, products / count - np.outer(mean, mean), count)


def fit_lda(
    total: ScatterStatistics,
    within_class: ScatterStatistics,
    output_dimensions: int = CONFIG.output_dimensions,
) -> LinearProjection:
    """Return Fisher's discriminants: whiten `within_class`, and keep the principal axes of `total`."""
    identity = np.eye(len(total.mean))
    mean_variance = np.trace(within_class.covariance) / len(identity) + 1e-6
    shrinkage = np.clip(CONFIG.prior_frame_count / within_class.count, *CONFIG.shrinkage_range)
    variances, directions = np.linalg.eigh(within_class.covariance / mean_variance + shrinkage * identity)
    whitening = directions / np.sqrt(variances)
    _, principal_axes = np.linalg.eigh(whitening.T @ total.covariance @ whitening)
    axes = whitening @ principal_axes[:, -output_dimensions:]
    return LinearProjection(total.mean.astype(np.float32), axes.astype(np.float32))
