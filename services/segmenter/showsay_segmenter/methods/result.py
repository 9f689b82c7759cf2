"""The result type of every segmentation method."""

from dataclasses import dataclass

from showsay.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Segmentation:
    spans: Ints  # (N, 2) half-open frame intervals
    labels: Ints  # (N,) cluster labels
    embeddings: Floats  # (N, D) unit vectors
