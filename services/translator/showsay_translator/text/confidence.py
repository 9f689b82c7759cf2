"""Converts an engine's scores to the probability that an output is correct."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, logsumexp

from showsay.arrays import Floats
from showsay_translator.platt_scaling import fit_platt_scaling
from showsay_translator.text.corpus import END, UNKNOWN, Arrays, Ranking, Sentence, Trial, named, section
from showsay_translator.text.language_model import LanguageModel, train_kneser_ney

COMPETITOR_COUNT = 4  # the outputs that normalize the posterior, independent of `nbest`


@dataclass(frozen=True)
class ConfidenceConfig:
    """Heuristic values; no tuning data is recorded for them."""

    source_model_order: int = 3
    # Added to the in-domain log odds for each unknown source token.
    unknown_token_log_odds: float = -2.0
    max_posterior: float = 0.999


CONFIG = ConfidenceConfig()

# The Gaussian prior of Platt scaling's slope and offset. A slope below 1 shrinks the log odds.
PLATT_PRIOR_MEAN = np.array([0.7, 0.0])
PLATT_PRIOR_PRECISION = np.array([4.0, 0.5])


@dataclass(frozen=True)
class TextConfidenceModel:
    """The best output's Platt-scaled posterior, times the probability that the source is in domain."""

    calibration: Floats  # slope and offset
    source_model: LanguageModel
    log_frequencies: Floats  # of each source token, and of END

    def compute_probabilities(self, source: Sentence, ranking: Ranking) -> list[float]:
        """Return the probability that each output in `ranking` is the translation of `source`."""
        posteriors = _compute_posteriors(ranking)
        slope, offset = self.calibration.tolist()
        best = float(expit(slope * logit(float(posteriors[0])) + offset))
        others = posteriors[1:] / max(1 - posteriors[0], posteriors[1:].sum())
        in_domain_probability = self._compute_in_domain_probability(source)
        return [
            in_domain_probability * probability
            for probability in (best, *np.minimum(best, (1 - best) * others).tolist())
        ]

    def _compute_in_domain_probability(self, source: Sentence) -> float:
        """Return the posterior of the source language model against a unigram model."""
        known = tuple(token for token in source if token != UNKNOWN)
        log_odds = self.source_model.score_sentence(known) - float(self.log_frequencies[[*known, END]].sum())
        return float(expit(log_odds + CONFIG.unknown_token_log_odds * (len(source) - len(known))))

    def arrays(self) -> Arrays:
        arrays = {"calibration": self.calibration, "log_frequencies": self.log_frequencies}
        return arrays | named("source_model", self.source_model.arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        source_model = LanguageModel.from_arrays(section(arrays, "source_model"))
        return cls(arrays["calibration"], source_model, arrays["log_frequencies"])


def fit_confidence_model(
    sources: Sequence[Sentence], vocabulary_size: int, trials: Sequence[Trial]
) -> TextConfidenceModel:
    """Fit the source language model to training `sources`, and the calibration to held-out `trials`."""
    log_odds = np.array([logit(_compute_posteriors(ranking)[0]) for ranking, _ in trials])
    is_correct = np.array([ranking[0][0] == reference for ranking, reference in trials])
    counts = 1 + np.bincount(
        [token for source in sources for token in (*source, END)], minlength=vocabulary_size
    )
    return TextConfidenceModel(
        fit_platt_scaling(log_odds, is_correct, PLATT_PRIOR_MEAN, PLATT_PRIOR_PRECISION),
        train_kneser_ney(sources, vocabulary_size, CONFIG.source_model_order),
        np.log(counts / counts.sum()),
    )


def _compute_posteriors(ranking: Ranking) -> Floats:
    scores = np.array([score for _, score in ranking])
    posteriors: Floats = CONFIG.max_posterior * np.exp(scores - logsumexp(scores[:COMPETITOR_COUNT]))
    return posteriors
