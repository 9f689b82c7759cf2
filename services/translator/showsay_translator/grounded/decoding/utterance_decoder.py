"""Recognition: both passes, their fusion, and the confidence in the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from showsay.domain.meaning import CONFIDENCE_THRESHOLD, MOTION, Reading
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.classifier.role_classifier import RolePosteriors
from showsay_translator.grounded.decoding.confidence_features import Recognition, extract_confidence_features
from showsay_translator.grounded.decoding.confidence_model import Confidence, load_confidence_model
from showsay_translator.grounded.decoding.first_pass import rescore_motions, run_first_pass
from showsay_translator.grounded.decoding.fusion import fuse_passes, marginalize_roles
from showsay_translator.grounded.model import GroundedModel


@dataclass(frozen=True)
class DecodedWord:
    role: str
    concept: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class DecodedUtterance:
    """Empty if the utterance is silent or out of domain."""

    readings: Sequence[Reading] = ()  # the most probable first
    words: Sequence[DecodedWord] = ()  # of the first reading, in spoken order and timed in the recording
    has_untaught_speech: bool = False  # whether that alone puts the readings in doubt


def decode_utterance(model: GroundedModel, features: SpeechFeatures) -> DecodedUtterance:
    """Recognize the utterance `features` with `model`.

    Raises:
        BadInputError: `features` are not from the encoder that `model` was trained with.
    """
    if not len(features.frames):
        return DecodedUtterance()
    recognition = recognize_utterance(model, features)
    confidence = load_confidence_model().estimate_confidence(extract_confidence_features(model, recognition))
    if confidence is None:
        return DecodedUtterance()
    times_s = (features.start_s + features.hop_s * np.arange(len(features.frames) + 1)).tolist()
    words = [
        DecodedWord(*model.vocabulary.entry_labels[token.entry], times_s[token.start], times_s[token.stop])
        for token in recognition.tokens
    ]
    readings = _calibrate_readings(model, recognition.readings, confidence)
    return DecodedUtterance(readings, words, has_untaught_speech=confidence.covered < CONFIDENCE_THRESHOLD)


def decode_readings(model: GroundedModel, features: SpeechFeatures) -> list[Reading]:
    """Return only the readings of `decode_utterance`."""
    return list(decode_utterance(model, features).readings)


def recognize_utterance(model: GroundedModel, features: SpeechFeatures) -> Recognition:
    """Run both passes on `features`, which have at least one frame. Nothing is rejected or calibrated."""
    dimension_count, expected_count = features.frames.shape[1], len(model.projection.axes)
    if dimension_count != expected_count:
        raise BadInputError(
            f"The speech has {dimension_count} feature dimensions and the model {expected_count}, "
            "so they come from different encoders. Teach again."
        )
    projected = ProjectedUtterance.from_variants(features.frames[None], features.levels_db, model.projection)
    first_pass = run_first_pass(model, projected)
    if model.has_shared_words:
        first_pass = rescore_motions(model, first_pass, features.frames)
    classified: RolePosteriors = {}
    if model.classifier and model.is_classifier_trained_on(
        first_pass.lattice.entries[list(first_pass.hypotheses[0][1].rows)]
    ):
        classified = model.classifier.predict_roles(features.frames)
        if model.has_shared_words:  # one detector cannot require two distant words
            classified |= marginalize_roles(first_pass.readings, [MOTION])
    readings = fuse_passes(
        first_pass.readings, classified, model.held_out.role_error_rates, len(model.phrases)
    )
    return Recognition(
        features=features,
        projected=projected,
        first_pass_readings=first_pass.readings,
        classified=classified,
        readings=readings,
        tokens=first_pass.align_meaning(model, readings[0].meaning),
    )


def _calibrate_readings(
    model: GroundedModel, readings: Sequence[Reading], confidence: Confidence
) -> list[Reading]:
    """The other readings keep their odds against the best, as far as the probability of an error allows."""
    best, *others = readings
    other_total = sum(reading.probability for reading in others) + 1e-12
    other_scale = min(confidence.correct / best.probability, (1 - confidence.correct) / other_total)
    reliability = prod(model.estimate_reliability(role, concept) for role, concept in best.meaning.items())
    scale = confidence.in_domain * confidence.covered * reliability
    return [
        replace(best, probability=scale * confidence.correct),
        *(replace(reading, probability=scale * other_scale * reading.probability) for reading in others),
    ]
