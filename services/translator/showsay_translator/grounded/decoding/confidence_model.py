"""The probability that a reading is right: logistic regressions on `confidence_features`.

`python -m benchmarks.confidence fit` writes the weights, from held-out trials of many tasks and rooms.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from scipy.special import expit

WEIGHTS_PATH = Path(__file__).with_name("confidence_weights.json")
_MIN_IN_DOMAIN_PROBABILITY = 0.25  # below this, no reading is worth a clarifying question


@dataclass(frozen=True)
class LogisticRegression:
    bias: float
    weights: Mapping[str, float]  # by feature name

    def predict_probability(self, features: Mapping[str, float]) -> float:
        """Return the probability of the positive class."""
        return float(expit(self.bias + sum(weight * features[name] for name, weight in self.weights.items())))


@dataclass(frozen=True)
class Confidence:
    """The probability of each of `ConfidenceModel`'s events."""

    in_domain: float
    covered: float
    correct: float

    @property
    def probability(self) -> float:
        """That the best reading is right."""
        return self.in_domain * self.covered * self.correct


@dataclass(frozen=True)
class ConfidenceModel:
    """A chain of three events, each conditioned on those before it."""

    in_domain: LogisticRegression  # the utterance is about what was taught
    covered: LogisticRegression  # it holds nothing else, such as a negation
    correct: LogisticRegression  # the best reading is what it says

    def estimate_confidence(self, features: Mapping[str, float]) -> Confidence | None:
        """Return the events' probabilities, or None if the utterance is out of domain."""
        regressions = self.in_domain, self.covered, self.correct
        confidence = Confidence(*(regression.predict_probability(features) for regression in regressions))
        return confidence if confidence.in_domain >= _MIN_IN_DOMAIN_PROBABILITY else None


@cache
def load_confidence_model() -> ConfidenceModel:
    """Return the shipped model."""
    regressions = json.loads(WEIGHTS_PATH.read_bytes())
    return ConfidenceModel(**{event: LogisticRegression(**fields) for event, fields in regressions.items()})
