"""The logistic models of segmentation. `python -m benchmarks.segmentation fit` writes their weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from showsay.arrays import Floats

WEIGHTS_PATH = Path(__file__).with_name("weights.json")

type Features = Mapping[str, Floats]  # each feature's (N,) values


@dataclass(frozen=True)
class LogisticModel:
    bias: float
    weights: Mapping[str, float]

    def predict_probabilities(self, features: Features) -> Floats:
        return np.asarray(
            expit(self.bias + sum(weight * features[name] for name, weight in self.weights.items()))
        )


@dataclass(frozen=True)
class SegmentationWeights:
    limb_patch: LogisticModel  # whether a patch belongs to a person, a robot or the room
    limb_link: LogisticModel  # whether a patch near such a one does too
    patch_affinity: LogisticModel  # whether two patches belong to one object
    mask_with_depth: LogisticModel  # whether a mask is one whole object
    mask_without_depth: LogisticModel


@cache
def load_weights() -> SegmentationWeights:
    models = json.loads(WEIGHTS_PATH.read_text())
    return SegmentationWeights(**{name: LogisticModel(**model) for name, model in models.items()})
