"""The inputs of the confidence model. None depends on the language, the task or the encoder's scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from scipy.special import logit

from showsay.domain.meaning import Reading
from showsay.domain.speech_features import SpeechFeatures
from showsay_translator.grounded.acoustic.coverage import AlignedSpeech, Mismatch
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.classifier.role_classifier import RolePosteriors
from showsay_translator.grounded.model import GroundedModel

_MIN_PROBABILITY = 1e-3
_MAX_STANDARD_SCORE = 10
_MAX_SURPRISAL = 7
_NOISE_RANGE_DB = -35, 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Recognition:
    """An utterance and what each pass made of it."""

    features: SpeechFeatures
    projected: ProjectedUtterance
    first_pass_readings: Sequence[Reading]
    classified: RolePosteriors  # empty if the classifier did not run
    readings: Sequence[Reading]  # fused, best first
    tokens: list[Token]  # of the best


def extract_confidence_features(model: GroundedModel, recognition: Recognition) -> dict[str, float]:
    """Return the evidence about the best reading of `recognition`, by name."""
    return (
        _describe_passes(recognition)
        | _describe_fits(model, recognition)
        | _describe_coverage(model, recognition)
        | _describe_sentence(model, recognition.tokens)
    )


def _describe_passes(recognition: Recognition) -> dict[str, float]:
    best = recognition.readings[0]
    first_pass_probability = sum(
        reading.probability for reading in recognition.first_pass_readings if reading.meaning == best.meaning
    )
    role_probabilities = [
        posterior.get(best.meaning.get(role), 0) for role, posterior in recognition.classified.items()
    ]
    return {
        "fused_log_odds": _compute_log_odds(best.probability),
        "first_pass_log_odds": _compute_log_odds(first_pass_probability),
        "classifier_log_odds": _compute_log_odds(min(role_probabilities, default=best.probability)),
    }


def _describe_fits(model: GroundedModel, recognition: Recognition) -> dict[str, float]:
    matches = model.lattice_model.match_tokens(recognition.projected, recognition.tokens)
    fits = model.fit_model.compute_token_fits(matches)
    return {
        "mean_fit": float(fits.mean()),
        "min_fit": float(fits.min()),
        "max_fit_deficit": min(model.fit_model.compute_max_deficit(matches), _MAX_STANDARD_SCORE),
    }


def _describe_coverage(model: GroundedModel, recognition: Recognition) -> dict[str, float]:
    features, held_out = recognition.features, model.held_out
    if features.checksum in {phrase.checksum for phrase in model.phrases}:
        # Exemplars are means over augmentations, so even a taught recording would not match its own exactly.
        mismatch = Mismatch._make([0.0] * len(Mismatch._fields))
    else:
        frame_words = model.vocabulary.label_frames(recognition.tokens, len(features.frames))
        mismatch = model.exemplars.measure_mismatch(AlignedSpeech(features, frame_words))
    excesses = np.subtract(mismatch, held_out.mismatch_medians)
    scores = np.clip(excesses / held_out.mismatch_stds, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE).tolist()
    return {f"{name}_score": score for name, score in zip(mismatch._fields, scores, strict=True)} | {
        "max_score": max(scores[1:]),
        "median_excess": float(excesses[0]),
        "max_excess": float(excesses[1:].max()),
        "lesson_median_mismatch": held_out.mismatch_medians[0],
        "lesson_peak_mismatch": held_out.mismatch_medians[1],
        "noise_db": float(np.clip(features.noise_db, *_NOISE_RANGE_DB)),
    }


def _describe_sentence(model: GroundedModel, tokens: Sequence[Token]) -> dict[str, float]:
    vocabulary, inventory = model.vocabulary, model.phrase_inventory
    entries = np.array([token.entry for token in tokens])
    words = vocabulary.entry_words[entries]
    # By Good (1953), the fraction of a family's tokens that are singletons estimates its rate of new words.
    is_same_family = vocabulary.word_families[words, None] == vocabulary.word_families
    family_counts = np.where(is_same_family, model.token_counts, 0)
    order_counts = inventory.count_verb_order(entries)
    surprisal = model.lattice_model.grammar.compute_max_surprisal(vocabulary.entry_roles[entries])
    return {
        "word_rarity": float(1 / model.token_counts[words].min()),
        "singleton_rate": float(((family_counts == 1).sum(axis=1) / family_counts.sum(axis=1)).max()),
        "lesson_smallness": float(len(model.phrases) ** -0.5),
        "lesson_error_log_rate": log(sum(model.held_out.role_error_rates.values())),
        "log_word_count": log(len(tokens)),
        "surprisal": min(surprisal, _MAX_SURPRISAL),
        "is_unseen_order": float(order_counts.verb_count > 0 and order_counts.order_count == 0),
        "is_fragment": float(inventory.is_fragment(entries)),
    }


def _compute_log_odds(probability: float) -> float:
    return float(logit(np.clip(probability, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)))
