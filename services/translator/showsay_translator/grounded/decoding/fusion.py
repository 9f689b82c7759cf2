"""Combines the two passes, role by role, as a product of experts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log

from scipy.special import softmax

from showsay.domain.meaning import Meaning, Reading
from showsay_translator.grounded.classifier.role_classifier import RolePosteriors


@dataclass(frozen=True)
class FusionConfig:
    """Tuned on the trials of `benchmarks.confidence`."""

    first_pass_weight: float = 0.65
    error_rate_discount: float = 4.0  # the weight is divided by 1 + this times the role's held-out error rate
    error_rate_factor: float = 0.3  # converts that rate to a floor on the first pass's probabilities
    classifier_half_weight_utterances: int = 40  # the classifier overfits a small lesson
    classifier_floor: float = 1e-4
    max_readings: int = 16


CONFIG = FusionConfig()


def marginalize_roles(readings: Sequence[Reading], roles: Sequence[str]) -> RolePosteriors:
    """Return the distribution of each of `roles` over `readings`."""
    posteriors: RolePosteriors = {role: defaultdict(float) for role in roles}
    for reading in readings:
        for role in roles:
            posteriors[role][reading.meaning.get(role)] += reading.probability
    return posteriors


def fuse_passes(
    readings: Sequence[Reading],
    classified: RolePosteriors,
    role_error_rates: Mapping[str, float],
    utterance_count: int,
) -> list[Reading]:
    """Rank the first pass's readings and the classifier's.

    The first pass is certain even where it is wrong, so its evidence against a concept is bounded by how
    often it errs in that role. On spontaneous speech that leaves the decision to the classifier.

    Args:
        readings: The first pass's, best first.
        classified: The classifier's posteriors. If empty, the first pass alone decides.
        role_error_rates: The first pass's, on held-out training utterances.
        utterance_count: How many utterances both were trained on.

    Returns:
        The best readings, best first.
    """
    if not classified:
        return list(readings[: CONFIG.max_readings])
    first_pass = marginalize_roles(readings, list(classified))
    classifier_weight = utterance_count / (utterance_count + CONFIG.classifier_half_weight_utterances)

    def score_concept(role: str, concept: str | None) -> float:
        probability, error_rate = first_pass[role][concept], role_error_rates[role]
        first_pass_weight = CONFIG.first_pass_weight / (1 + CONFIG.error_rate_discount * error_rate)
        first_pass_score = log(probability + CONFIG.error_rate_factor * error_rate)
        classifier_score = log(classified[role].get(concept, probability) + CONFIG.classifier_floor)
        return first_pass_weight * first_pass_score + classifier_weight * classifier_score

    scores = {
        role: {
            concept: score_concept(role, concept) for concept in [*classified[role], *first_pass[role], None]
        }
        for role in classified
    }
    best = {role: max(classified[role], key=scores[role].__getitem__) for role in classified}
    assignments = [best | {role: concept} for role in classified for concept in classified[role]]
    meanings = [reading.meaning for reading in readings] + list(
        filter(None, map(_drop_unfilled, assignments))
    )
    meanings = list({frozenset(meaning.items()): meaning for meaning in meanings}.values())
    probabilities = softmax([sum(scores[role][meaning.get(role)] for role in scores) for meaning in meanings])
    fused = map(Reading, meanings, probabilities.tolist(), strict=True)
    return sorted(fused, key=lambda reading: -reading.probability)[: CONFIG.max_readings]


def _drop_unfilled(assignment: Mapping[str, str | None]) -> Meaning:
    return {role: concept for role, concept in assignment.items() if concept is not None}
