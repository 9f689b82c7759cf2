"""Trains motions by Baum-Welch, with each episode's landmark latent."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import Event
from showsay.scene import Scene
from showsay_motion.models import hmm
from showsay_motion.models.direction_prior import (
    DirectionPrior,
    compute_headings,
    compute_sides,
    compute_turn_directions,
)
from showsay_motion.models.gaussian_emissions import (
    AlignedFeatures,
    GaussianEmissions,
    build_uniform_occupancy,
    estimate_emissions,
)
from showsay_motion.models.motion_model import Motion, MotionHmm, MotionModel, score_as_distractors
from showsay_motion.models.training_examples import Example, ExampleSet
from showsay_motion.path_geometry import Complexes, compute_path_lengths_m, project_to_plane
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.candidates import extract_candidates
from showsay_motion.preprocessing.features import compute_landmark_features
from showsay_motion.training.example_agreement import measure_agreement
from showsay_motion.training.landmark_inference import LandmarkEvidence, infer_landmarks
from showsay_motion.training.template_fitting import fit_path_template


@dataclass(frozen=True)
class TrainingConfig:
    """Tuned on ecat-events, ecat-slide and simulated paths."""

    iteration_count: int = 4
    min_event_probability: float = 1e-4
    landmark_vote_probability: float = 0.99  # at which an episode votes for having a landmark, or none
    min_distractor_samples: int = 400
    distractor_log_distance_std: float = 0.6
    max_straight_turn: float = 0.7  # the mean turn magnitude below which paths count as straight
    min_straight_directness: float = 0.8  # displacement over length, above which they do too
    max_side_variance_ratio: float = 0.5  # of table-fixed end sides to start-relative ones
    min_side_variance: float = 0.02


CONFIG = TrainingConfig()


@dataclass(frozen=True, eq=False)
class Demonstration:
    scene: Scene
    events: Sequence[Event]  # a distribution over what the scene shows, from labels and other modalities


def train_motion_model(
    demonstrations: Sequence[Demonstration], seed: int = 0, base: MotionModel | None = None
) -> MotionModel:
    """Train every motion that the demonstrations' events name.

    Args:
        demonstrations: Either all in the image plane or all in 3D.
        seed: Seeds the synthetic distractors.
        base: A model to update. Its stored examples are trained on too.
    """
    stored_examples = dict(base.examples) if base else {}
    new_examples = _collect_examples(demonstrations)
    for name, example_set in new_examples.items():
        stored_examples[name] = stored_examples.get(name, ExampleSet([])).append_episodes(example_set)

    get_landmark_evidence = cache(infer_landmarks)
    examples: dict[str, ExampleSet] = {}
    weights: dict[str, Floats] = {}
    landmark_motions = []
    for name, example_set in sorted(stored_examples.items()):
        if base and name not in new_examples:
            has_landmark = base.motions[name].has_landmark
        else:
            has_landmark = _decide_has_landmark(example_set, get_landmark_evidence)
        if has_landmark:
            landmark_motions.append(name)
            examples[name] = example_set.with_landmark
            log_scores = get_landmark_evidence(examples[name]).candidate_log_scores
            weights[name] = examples[name].compute_posterior_weights(log_scores)
        else:
            examples[name] = example_set.without_landmark
            weights[name] = examples[name].priors
    batches = {name: example_set.batch for name, example_set in examples.items()}
    distractor_model = None
    if landmark_motions:
        landmark_batches = [batches[name] for name in landmark_motions]
        distractor_model = _fit_distractor_model(landmark_batches, np.random.default_rng(seed))
    occupancy = {name: build_uniform_occupancy(len(batch.candidates)) for name, batch in batches.items()}

    for _ in range(CONFIG.iteration_count):
        start_emissions = estimate_emissions(
            [
                AlignedFeatures(batches[name].start_features, weights[name], occupancy[name])
                for name in batches
            ]
        )
        landmark_emissions = estimate_emissions(
            [
                AlignedFeatures(batches[name].landmark_features, weights[name], occupancy[name])
                for name in landmark_motions
            ]
        )
        landmark_emissions_by_name = dict(zip(landmark_motions, landmark_emissions, strict=True))
        hmms = {
            name: MotionHmm(emissions, landmark_emissions_by_name.get(name))
            for name, emissions in zip(batches, start_emissions, strict=True)
        }
        for name, batch in batches.items():
            log_emissions = hmms[name].compute_log_emissions(batch.start_features, batch.landmark_features)
            scores = hmm.compute_log_likelihood(log_emissions) - score_as_distractors(batch, distractor_model)
            weights[name] = examples[name].compute_posterior_weights(scores + np.log(examples[name].priors))
            occupancy[name] = hmm.compute_occupancy(log_emissions)

    motions = {
        name: _build_motion(hmms[name], batches[name], weights[name], occupancy[name]) for name in hmms
    }
    return MotionModel(motions, distractor_model, stored_examples)


def _collect_examples(demonstrations: Sequence[Demonstration]) -> dict[str, ExampleSet]:
    examples_by_motion = defaultdict(list)
    for episode_index, demonstration in enumerate(demonstrations):
        candidates = {
            (candidate.trajector.id, candidate.landmark_id): candidate
            for candidate in extract_candidates(demonstration.scene)
        }
        for event in demonstration.events:
            candidate = candidates.get((event.trajector_id, event.landmark_id))
            if event.motion is not None and candidate and event.probability > CONFIG.min_event_probability:
                examples_by_motion[event.motion].append(Example(candidate, episode_index, event.probability))
    return {name: ExampleSet(examples) for name, examples in examples_by_motion.items()}


def _decide_has_landmark(
    example_set: ExampleSet, get_evidence: Callable[[ExampleSet], LandmarkEvidence]
) -> bool:
    """Follow the episodes' votes if they are clear, otherwise the geometric evidence."""
    episode_indices, priors = example_set.episode_indices, example_set.priors
    landmark_priors = np.where(example_set.batch.has_landmark, priors, 0)
    probabilities = np.bincount(episode_indices, landmark_priors) / np.bincount(episode_indices, priors)
    votes_for = int((probabilities > CONFIG.landmark_vote_probability).sum())
    votes_against = int((probabilities < 1 - CONFIG.landmark_vote_probability).sum())
    # A few votes may only be fragments of a movement, or episodes in which the camera missed the landmark.
    quorum = len(probabilities) / 4
    if votes_for > max(votes_against, quorum):
        return True
    if votes_against > max(votes_for, quorum):
        return False
    return get_evidence(example_set.with_landmark).log_odds > 0


def _fit_distractor_model(batches: Sequence[CandidateBatch], rng: np.random.Generator) -> GaussianEmissions:
    paths_m = np.concatenate([batch.paths_m for batch in batches])
    landmarks_m = np.concatenate([batch.landmarks_m for batch in batches])
    copy_count = 1 + CONFIG.min_distractor_samples // len(paths_m)
    paths_m = np.tile(paths_m, (copy_count, 1, 1))
    distractors_m = _sample_distractors(paths_m, np.tile(landmarks_m, (copy_count, 1)), rng)
    features = compute_landmark_features(paths_m, distractors_m, batches[0].in_image_plane)
    aligned = AlignedFeatures(features, np.ones(len(paths_m)), build_uniform_occupancy(len(paths_m)))
    return estimate_emissions([aligned])[0]


def _sample_distractors(paths_m: Floats, landmarks_m: Floats, rng: np.random.Generator) -> Floats:
    """Rotate (C, 3) landmarks randomly about their paths' starts, and rescale the distance of half."""
    count = len(paths_m)
    starts_m = project_to_plane(paths_m[:, 0])
    log_rotations = 2j * np.pi * rng.random(count)
    log_scales = rng.normal(0, CONFIG.distractor_log_distance_std, count) * rng.integers(2, size=count)
    positions_m = starts_m + (project_to_plane(landmarks_m) - starts_m) * np.exp(log_rotations + log_scales)
    return np.column_stack([positions_m.real, positions_m.imag, landmarks_m[:, 2]])


def _compute_side_variance(deviations: Complexes, weights: Floats) -> float:
    return float(np.average(np.abs(deviations) ** 2, weights=weights)) + CONFIG.min_side_variance


def _build_motion(motion_hmm: MotionHmm, batch: CandidateBatch, weights: Floats, occupancy: Floats) -> Motion:
    heading_prior, side_prior = DirectionPrior(), DirectionPrior()
    turn_directions = compute_turn_directions(batch.paths_m)
    turn_prior = DirectionPrior.fit(turn_directions, weights)
    if motion_hmm.landmark_emissions is None:
        # Curves that turn both ways have no single shape in the table's axes, whatever their heading.
        is_straight = np.average(np.abs(turn_directions), weights=weights) < CONFIG.max_straight_turn
        # On a short path, a hand's deviation alone encloses a large area.
        chords_m = np.linalg.norm(batch.paths_m[:, -1] - batch.paths_m[:, 0], axis=1)
        directness = np.average(chords_m / compute_path_lengths_m(batch.paths_m), weights=weights)
        if turn_prior.is_informative or is_straight or directness > CONFIG.min_straight_directness:
            heading_prior = DirectionPrior.fit(compute_headings(batch.paths_m), weights)
    else:
        start_sides = compute_sides(batch.paths_m[:, 0], batch.landmarks_m)
        end_sides = compute_sides(batch.paths_m[:, -1], batch.landmarks_m)
        # The end side may be determined by the start side, and agree between episodes only by chance.
        relative_sides = end_sides * np.exp(-1j * np.angle(start_sides))
        # It then lies on the line through the start and the landmark, so an oblique end counts against it.
        axial_mean = np.average(relative_sides.real, weights=weights)
        relative_variance = _compute_side_variance(relative_sides - axial_mean, weights)
        table_variance = _compute_side_variance(end_sides - np.average(end_sides, weights=weights), weights)
        if table_variance < CONFIG.max_side_variance_ratio * relative_variance:
            side_prior = DirectionPrior.fit(end_sides, weights)
    template = fit_path_template(
        batch,
        weights,
        occupancy,
        use_table_axes=heading_prior.is_informative or side_prior.is_informative,
        has_fixed_turn=turn_prior.is_informative,
    )
    return Motion(
        hmm=motion_hmm,
        heading_prior=heading_prior,
        side_prior=side_prior,
        turn_prior=turn_prior,
        template=template,
        episode_weight=float(weights.sum()),
        agreement=measure_agreement(batch, weights),
    )
