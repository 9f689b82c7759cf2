"""Trains the role classifier by minibatch AdamW on whole utterances, with no alignment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from showsay.algorithms.lda import compute_scatter, fit_lda
from showsay.arrays import Bools, Floats
from showsay.domain.meaning import Reading
from showsay_translator.grounded.classifier.keyword_chains import FrameBatch
from showsay_translator.grounded.classifier.output_layout import OutputLayout
from showsay_translator.grounded.classifier.role_classifier import (
    TAP_OFFSETS,
    ForwardPass,
    Parameters,
    RoleClassifier,
)


@dataclass(frozen=True)
class OptimizationConfig:
    """Tuned on coffee orders, GoLD, GPSR and GRID."""

    dimension_count: int = 256
    free_detector_count: int = 24
    detector_init_std: float = 0.01
    evidence_init_std: float = 0.02
    batch_size: int = 16
    steps_per_utterance: float = 2
    step_count_range: tuple[int, int] = (80, 800)
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    dropout_rate: float = 0.3  # of input dimensions, for a whole utterance
    label_error_odds: float = 1e-4  # bounds the gradient of a wrong label
    adam_decay_rates: tuple[float, float] = (0.9, 0.999)


CONFIG = OptimizationConfig()


def train_role_classifier(
    utterances: Sequence[Floats],
    labels: Sequence[Reading],
    layout: OutputLayout,
    seed: int,
    on_progress: Callable[[float], None],
) -> RoleClassifier:
    """Train from scratch.

    Args:
        utterances: The (V, T, D) encoder features of each, with its augmentations.
        labels: What each means. At least one names a concept. An open role is not trained on.
        layout: Built from `labels`.
        seed: Seeds the initial weights, the minibatches and the dropout.
        on_progress: Called with the fraction completed. It may raise to cancel.
    """
    rng = np.random.default_rng(seed)
    # The projection suppresses what the augmentations change.
    residuals = (variants - variants.mean(axis=0, dtype=np.float32) for variants in utterances)
    projection = fit_lda(compute_scatter(utterances), compute_scatter(residuals), CONFIG.dimension_count)
    classifier = RoleClassifier(
        layout, projection, _initialize_parameters(layout, projection.axes.shape[1], rng)
    )
    allowed_outputs = np.transpose(list(map(layout.match_outputs, labels)))
    allowed_orders = np.transpose(list(map(layout.match_orders, labels)))
    inputs = [classifier.project_frames(variants) for variants in utterances]
    optimizer = _AdamW(classifier.parameters)
    step_count = int(np.clip(CONFIG.steps_per_utterance * len(inputs), *CONFIG.step_count_range))
    for step in range(step_count):
        on_progress(step / step_count)
        indices = rng.choice(len(inputs), min(CONFIG.batch_size, len(inputs)), replace=False)
        batch = FrameBatch.concatenate([_sample_input(inputs[index], rng) for index in indices])
        gradients = compute_gradients(
            classifier, batch, allowed_outputs[:, indices], allowed_orders[:, indices]
        )
        optimizer.apply_gradients(gradients, CONFIG.learning_rate * (1 - step / step_count))
    return classifier


def compute_gradients(
    classifier: RoleClassifier, batch: FrameBatch, allowed_outputs: Bools, allowed_orders: Bools
) -> Parameters:
    """Return the gradients of the batch's mean of -log(p + `label_error_odds`), summed over the role groups.

    Here p is the probability of the sentences of (C, B) `allowed_outputs` in (S, B) `allowed_orders`.
    """
    layout, forward = classifier.layout, ForwardPass(classifier, batch)
    free, clamped = forward.compute_marginals(), forward.compute_marginals(allowed_outputs, allowed_orders)
    probabilities = clamped.totals / free.totals
    weights = probabilities / (probabilities + CONFIG.label_error_odds) / len(batch.lengths)
    output_weights = batch.expand_to_frames(weights[layout.role_groups[layout.output_roles]])
    return forward.backpropagate(
        output_weights * (free.output_gradients - clamped.output_gradients),
        weights[layout.order_groups] * (free.order_posteriors - clamped.order_posteriors),
    )


class _AdamW:
    """Loshchilov and Hutter (2019). Updates the parameters in place."""

    def __init__(self, parameters: Sequence[Floats]) -> None:
        self._parameters = parameters
        self._moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in parameters]
        self._step = 0

    def apply_gradients(self, gradients: Sequence[Floats], learning_rate: float) -> None:
        self._step += 1
        first_decay, second_decay = CONFIG.adam_decay_rates
        for parameter, (first, second), gradient in zip(
            self._parameters, self._moments, gradients, strict=True
        ):
            first += (1 - first_decay) * (gradient - first)
            second += (1 - second_decay) * (gradient**2 - second)
            scale = np.sqrt(second / (1 - second_decay**self._step)) + 1e-8
            update = first / (1 - first_decay**self._step) / scale
            parameter -= learning_rate * (update + CONFIG.weight_decay * parameter)


def _initialize_parameters(
    layout: OutputLayout, dimension_count: int, rng: np.random.Generator
) -> Parameters:
    shape = len(TAP_OFFSETS), layout.detector_count + CONFIG.free_detector_count, dimension_count
    detector_weights = CONFIG.detector_init_std * rng.standard_normal(shape, np.float32)
    detector_weights[:, : layout.detector_count] = 0  # only the free detectors need their symmetry broken
    evidence_shape = len(layout.outputs), CONFIG.free_detector_count
    return Parameters(
        detector_weights,
        detector_biases=np.zeros(shape[1], np.float32),
        evidence_weights=CONFIG.evidence_init_std * rng.standard_normal(evidence_shape, np.float32),
        order_biases=np.zeros(len(layout.orders), np.float32),
    )


def _sample_input(variants: Floats, rng: np.random.Generator) -> Floats:
    is_retained = rng.random(size=(variants.shape[2],)) >= CONFIG.dropout_rate
    return np.asarray(variants[rng.integers(len(variants))] * is_retained / (1 - CONFIG.dropout_rate))
