"""The probability that a discovered concept is what its words denote, from held-out recognition."""

from dataclasses import dataclass
from math import log

from scipy.special import expit


@dataclass(frozen=True)
class ReliabilityConfig:
    """Tuned on simulated lessons of 8 to 30 episodes."""

    prior_odds: float = 0.5  # that a proposed concept is real, before its first token
    min_error_rate: float = 0.1  # of a real concept's tokens, however well the lesson is recognized
    max_error_rate: float = 0.5
    recognition_ratio: float = 3  # of a real concept's recognition rate to a spurious one's


CONFIG = ReliabilityConfig()


def estimate_concept_reliability(token_count: float, miss_count: float, role_error_rate: float) -> float:
    """Return the posterior probability that a concept is real. Each token is a Bernoulli trial.

    Args:
        token_count: Of its words.
        miss_count: Its episodes in which speech, left out of the model, was recognized as something else.
        role_error_rate: The rate of such errors over all concepts in its role.
    """
    error_rate = min(max(role_error_rate, CONFIG.min_error_rate), CONFIG.max_error_rate)
    spurious_error_rate = 1 - (1 - error_rate) / CONFIG.recognition_ratio
    log_odds = (
        log(CONFIG.prior_odds)
        + max(token_count - miss_count, 0) * log(CONFIG.recognition_ratio)
        + miss_count * log(error_rate / spurious_error_rate)
    )
    return float(expit(log_odds))
