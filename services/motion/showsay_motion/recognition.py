"""Recognizes a scene's motion, trajector and landmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from showsay.arrays import Floats
from showsay.domain.meaning import Event
from showsay.scene import Scene
from showsay_motion.models import hmm
from showsay_motion.models.direction_prior import compute_headings, compute_sides, compute_turn_directions
from showsay_motion.models.motion_model import MotionModel, score_as_distractors
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.candidates import Candidate, compute_candidate_priors, extract_candidates


@dataclass(frozen=True)
class RecognitionConfig:
    """Tuned on ecat-events and ecat-slide, except for the containment error rate, which is assumed."""

    temperature: float = 2.0  # the features are correlated, so raw likelihoods are overconfident
    # A path this far below a motion's expected log likelihood is equally likely to be an unknown motion.
    outlier_deficit: float = 25.0
    outlier_deficit_scale: float = 6.0
    min_probability: float = 1e-9
    containment_error_rate: float = 0.01  # of `ends_inside_landmark`


CONFIG = RecognitionConfig()


def recognize_motions(scenes: Sequence[Scene], model: MotionModel | None) -> list[list[Event]]:
    """Compute each scene's distribution over events.

    Args:
        scenes: In the same frame as `model`: 3D or the image plane.
        model: If None or empty, every event has an unknown motion, and says only what moved.

    Returns:
        Each scene's events; with a model, the most probable first. Empty where nothing moves.
    """
    candidates_by_scene = [extract_candidates(scene) for scene in scenes]
    candidates = [candidate for scene_candidates in candidates_by_scene for candidate in scene_candidates]
    if not candidates or not model or not model.motions:
        return [build_unknown_events(scene_candidates, 1.0) for scene_candidates in candidates_by_scene]
    scores, deficits = _score_candidates(CandidateBatch(candidates), model)
    scene_indices = np.repeat(np.arange(len(scenes)), list(map(len, candidates_by_scene)))
    priors = np.concatenate(list(map(compute_candidate_priors, candidates_by_scene)))
    scores += np.log(priors)[:, None]
    log_totals = np.full(len(scenes), -1e300)  # finite, so that a scene that no motion fits gives zeros
    np.logaddexp.at(log_totals, scene_indices, np.logaddexp.reduce(scores, axis=1))
    inlier_probabilities = expit((CONFIG.outlier_deficit - deficits) / CONFIG.outlier_deficit_scale)
    posteriors = np.exp(scores - log_totals[scene_indices, None]) * inlier_probabilities
    unknown_totals = np.maximum(
        1 - np.bincount(scene_indices, posteriors.sum(axis=1)), CONFIG.min_probability
    )
    prior_totals = np.bincount(scene_indices, priors)
    unknown_posteriors = unknown_totals[scene_indices] * priors / prior_totals[scene_indices]
    events: list[list[Event]] = [[] for _ in scenes]
    for scene_index, candidate, probabilities, unknown_probability in zip(
        scene_indices.tolist(), candidates, posteriors.tolist(), unknown_posteriors.tolist(), strict=True
    ):
        events[scene_index] += [
            _build_event(name, candidate, probability)
            for name, probability in zip(model.motions, probabilities, strict=True)
            if probability > CONFIG.min_probability
        ]
        events[scene_index].append(_build_event(None, candidate, unknown_probability))
    return [sorted(scene_events, key=lambda event: -event.probability) for scene_events in events]


def build_unknown_events(candidates: Sequence[Candidate], total_probability: float) -> list[Event]:
    """Return an unknown-motion event for each of a scene's `candidates`, summing to `total_probability`."""
    priors = compute_candidate_priors(candidates)
    return [
        _build_event(None, candidate, float(total_probability * prior / priors.sum()))
        for candidate, prior in zip(candidates, priors, strict=True)
    ]


def _score_candidates(batch: CandidateBatch, model: MotionModel) -> tuple[Floats, Floats]:
    """Return (C, motions) log scores, and each log likelihood's deficit from its motion's expected one."""
    headings = compute_headings(batch.paths_m)
    turn_directions = compute_turn_directions(batch.paths_m)
    end_sides = compute_sides(batch.paths_m[:, -1], batch.landmarks_m)
    distractor_scores = score_as_distractors(batch, model.distractor_model)
    scores, deficits = [], []
    for motion in model.motions.values():
        is_applicable = batch.has_landmark == motion.has_landmark
        log_emissions = motion.hmm.compute_log_emissions(
            batch.start_features[is_applicable], batch.landmark_features[is_applicable]
        )
        log_likelihoods = np.full(len(headings), -np.inf)
        log_likelihoods[is_applicable] = hmm.compute_log_likelihood(log_emissions)
        direction_scores = (
            motion.heading_prior.compute_log_ratios(headings)
            + motion.side_prior.compute_log_ratios(end_sides)
            + motion.turn_prior.compute_log_ratios(turn_directions)
        )
        containment_scores = np.where(
            batch.ends_inside == motion.template.enters_landmark, 0, np.log(CONFIG.containment_error_rate)
        )
        path_scores = (log_likelihoods - distractor_scores) / CONFIG.temperature
        scores.append(path_scores + direction_scores + containment_scores)
        deficits.append(motion.hmm.compute_expected_log_likelihood() - log_likelihoods)
    return np.column_stack(scores), np.column_stack(deficits)


def _build_event(motion: str | None, candidate: Candidate, probability: float) -> Event:
    return Event(motion, candidate.trajector.id, candidate.landmark_id, probability)
