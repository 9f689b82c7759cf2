"""A conditional random field that predicts each role's concept from keyword detections.

A concept whose label has several words is a chain of one detector for each, and labels share the detectors of
the words that they share. So "a bit of cream" learns from "a bit of sugar" and from "lots of cream". Further
detectors, tied to no label, add evidence from anywhere in the utterance, such as the far half of a verb.
"""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from showsay.algorithms.lda import LinearProjection
from showsay.arrays import Bools, Floats
from showsay_translator.grounded.classifier.keyword_chains import ChainLattice, FrameBatch
from showsay_translator.grounded.classifier.output_layout import OutputLayout
from showsay_translator.grounded.classifier.role_orders import sum_role_orders

TAP_OFFSETS = -2, 0, 2  # the frames that a detector reads
# These let the few weights that they multiply learn as fast as a detector's many.
_ORDER_SCALE = 5.0
_EVIDENCE_SCALE = 3.0
_MAX_LOG_ODDS = 25.0  # keeps products of odds within float64

type RolePosteriors = dict[str, dict[str | None, float]]
"""By role, the probability of each concept, and of None for an unfilled role."""


class Parameters(NamedTuple):
    """Of the layout's U detectors and then H free ones. Also used for their gradients."""

    detector_weights: Floats  # (taps, U + H, d)
    detector_biases: Floats  # (U + H,)
    evidence_weights: Floats  # (C, H)
    order_biases: Floats  # (S,)


@dataclass(frozen=True, eq=False)
class RoleClassifier:
    layout: OutputLayout
    projection: LinearProjection
    parameters: Parameters

    def to_arrays(self) -> dict[str, Floats]:
        """Return every field but `layout`."""
        return asdict(self.projection) | self.parameters._asdict()

    @classmethod
    def from_arrays(cls, layout: OutputLayout, *, centre: Floats, axes: Floats, **parameters: Floats) -> Self:
        """Invert `to_arrays`."""
        return cls(layout, LinearProjection(centre, axes), Parameters(**parameters))

    def project_frames(self, frames: Floats) -> Floats:
        """Map (..., D) encoder features to the (..., d) input, whose elements have unit variance."""
        return np.asarray(self.projection.project(frames) * np.float32(self.projection.axes.shape[1] ** 0.5))

    def predict_roles(self, frames: Floats) -> RolePosteriors:
        """Classify the (T, D) encoder features of one utterance."""
        forward = ForwardPass(self, FrameBatch.concatenate([self.project_frames(frames)]))
        probabilities = (forward.compute_marginals().output_gradients * forward.output_odds).sum(axis=1)
        posteriors: RolePosteriors = {role: {} for role in self.layout.roles}
        for (role, concept), probability in zip(self.layout.outputs, probabilities.tolist(), strict=True):
            posteriors[role][concept] = probability
        for posterior in posteriors.values():
            posterior[None] = max(1 - sum(posterior.values()), 0)
        return posteriors


class Marginals(NamedTuple):
    totals: Floats  # (G, B) partition function Z of each group
    order_posteriors: Floats  # (S, B)
    output_gradients: Floats  # (C, T) of log Z, for `ForwardPass.output_odds`


class ForwardPass:
    """A classifier's activations on one batch."""

    def __init__(self, classifier: RoleClassifier, batch: FrameBatch) -> None:
        self._batch, self._layout, self._parameters = batch, classifier.layout, classifier.parameters
        responses = np.tensordot(self._parameters.detector_weights, batch.frames, (2, 1))
        # The zeros between utterances make a circular shift equal to zero padding.
        log_odds = self._parameters.detector_biases[:, None] + sum(
            np.roll(response, -offset, axis=1)
            for offset, response in zip(TAP_OFFSETS, responses, strict=True)
        )
        odds = np.exp(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS), dtype=np.float64) * batch.is_speech
        chain_odds, self._free_odds = np.split(odds, [self._layout.detector_count])
        self._lattice = ChainLattice(chain_odds, self._layout.chains, self._layout.output_roles)
        self._evidence = np.log(batch.sum_frames(self._free_odds) / batch.lengths)  # (H, B)
        # Any other role would use the evidence to memorize the words around it.
        self._evidence_scales = _EVIDENCE_SCALE * self._layout.is_sentence_output[:, None]
        bonuses = self._evidence_scales * (self._parameters.evidence_weights @ self._evidence)
        self._scales = batch.expand_to_frames(np.exp(bonuses) / batch.lengths)
        self.output_odds = self._lattice.end_odds * self._scales
        """(C, T) odds that each output's chain ends at each frame."""

    def compute_marginals(
        self, allowed_outputs: Bools | None = None, allowed_orders: Bools | None = None
    ) -> Marginals:
        """Sum over all sentences, or those of (C, B) `allowed_outputs` in (S, B) `allowed_orders`."""
        batch, layout = self._batch, self._layout
        mask = 1 if allowed_outputs is None else batch.expand_to_frames(allowed_outputs)
        role_odds = np.eye(len(layout.roles))[:, layout.output_roles] @ (self.output_odds * mask)
        order_odds = np.outer(
            np.exp(_ORDER_SCALE * self._parameters.order_biases), np.ones(len(batch.lengths))
        )
        if allowed_orders is not None:
            order_odds *= allowed_orders
        sums = [
            sum_role_orders(batch, role_odds, orders, order_odds[layout.order_groups == index])
            for index, orders in enumerate(layout.groups)
        ]
        return Marginals(
            totals=np.array([group.totals for group in sums]),
            order_posteriors=np.concatenate([group.order_posteriors for group in sums]),
            output_gradients=np.sum([group.role_gradients for group in sums], axis=0)[layout.output_roles]
            * mask,
        )

    def backpropagate(self, output_gradients: Floats, order_gradients: Floats) -> Parameters:
        """Return the parameters' gradients, given those for `output_odds` and for the orders' log odds."""
        batch = self._batch
        bonus_gradients = self._evidence_scales * batch.sum_frames(output_gradients * self.output_odds)
        evidence_gradients = self._parameters.evidence_weights.T @ bonus_gradients
        free_gradients = self._free_odds * batch.expand_to_frames(
            evidence_gradients / batch.sum_frames(self._free_odds)
        )
        chain_gradients = self._lattice.backpropagate(output_gradients * self._scales)
        gradients = np.concatenate([chain_gradients, free_gradients], dtype=np.float32)
        shifted = np.stack([np.roll(gradients, offset, axis=1) for offset in TAP_OFFSETS])
        return Parameters(
            detector_weights=np.tensordot(shifted, batch.frames, 1),
            detector_biases=gradients.sum(axis=1),
            evidence_weights=bonus_gradients @ self._evidence.T,
            order_biases=_ORDER_SCALE * order_gradients.sum(axis=1),
        )
