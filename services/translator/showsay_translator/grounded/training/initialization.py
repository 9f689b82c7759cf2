"""Cross-situational initialization: a word is what recurs in utterances with its concept, and no others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import SPAN_LENGTHS, TYPICAL_WORD_FRAMES, sum_frame_scores
from showsay_translator.grounded.decoding.beam_search import Lattice
from showsay_translator.grounded.vocabulary import ReadingConstraints, Vocabulary


@dataclass(frozen=True)
class InitializationConfig:
    """Checked against GRID's word times. Rough values suffice, since later iterations realign the words."""

    positive_prior_cosine: float = 0.6  # of a frame's best match in an utterance that has its word
    negative_prior_cosine: float = 0.3  # and in one that does not
    prior_utterance_count: float = 0.3
    boundary_contrast_fraction: float = 0.4  # of the peak, where a word ends
    min_peak_contrast: float = 0.1
    quiet_contrast: float = -0.02
    contrast_weight: float = 10
    ubiquitous_probability: float = 0.85
    max_position_difference: float = 0.2  # as a fraction of the utterance
    references_per_entry: int = 24  # a bound keeps the cost linear in the number of utterances


CONFIG = InitializationConfig()


def compute_contrasts(
    vocabulary: Vocabulary,
    utterances: Sequence[ProjectedUtterance],
    constraints: Sequence[ReadingConstraints],
) -> Iterator[Floats]:
    """Score each frame by how much better it matches utterances with an entry than those without.

    Args:
        vocabulary: The entries to locate.
        utterances: All training utterances.
        constraints: Each utterance's readings.

    Yields:
        For each utterance, (allowed entries, T) contrasts, positive where the entry seems to be.
    """
    entry_priors = np.array([_compute_entry_priors(vocabulary, item) for item in constraints])  # (U, E)
    word_priors = np.array(
        [np.minimum(np.bincount(vocabulary.entry_words, row), 1.0) for row in entry_priors]
    )
    # A word that is in every utterance can be located only by its position in each of its roles.
    is_ubiquitous = (word_priors.mean(axis=0) > CONFIG.ubiquitous_probability)[vocabulary.entry_words]
    is_positional = is_ubiquitous & (entry_priors.mean(axis=0) < CONFIG.ubiquitous_probability)
    priors = np.where(is_positional, entry_priors, word_priors[:, vocabulary.entry_words])
    reference_indices = np.unique(np.argsort(-priors, axis=0, kind="stable")[: CONFIG.references_per_entry])
    references = [utterances[index].unit_frames for index in reference_indices.tolist()]
    for index, utterance in enumerate(utterances):
        entries = constraints[index].allowed_entries
        is_other = reference_indices != index
        cosine_matrices = [frames @ utterance.unit_frames.T for frames in references]
        reference_priors = priors[reference_indices[is_other]][:, entries]
        best_cosines = np.array([cosines.max(axis=0) for cosines in cosine_matrices])
        contrasts = _compute_mean_difference(best_cosines[is_other], reference_priors)
        if (rows := is_positional[entries]).any():
            local_cosines = np.array(list(map(_match_nearby_frames, cosine_matrices)))
            contrasts[rows] = _compute_mean_difference(local_cosines[is_other], reference_priors[:, rows])
        peaks = contrasts.max(axis=1, keepdims=True).clip(min=CONFIG.min_peak_contrast)
        contrasts -= CONFIG.boundary_contrast_fraction * peaks
        yield np.where(utterance.is_audible, contrasts, np.minimum(contrasts, 0) + CONFIG.quiet_contrast)


def build_initial_lattice(
    vocabulary: Vocabulary, constraints: ReadingConstraints, contrasts: Floats, role_bigram: Floats
) -> Lattice:
    """Return one utterance's lattice, scored by its `contrasts` and a generic duration prior."""
    duration_costs = np.log(SPAN_LENGTHS / TYPICAL_WORD_FRAMES, dtype=np.float32) ** 2
    span_scores = CONFIG.contrast_weight * sum_frame_scores(contrasts) - duration_costs
    entries = constraints.allowed_entries
    return Lattice(entries, vocabulary.entry_roles[entries], span_scores, role_bigram)


def _compute_entry_priors(vocabulary: Vocabulary, constraints: ReadingConstraints) -> Floats:
    """Return the (E,) probability that each entry is spoken, counting only the readings that name it."""
    required_odds = constraints.entry_odds * (1 - constraints.omission_odds[:, vocabulary.entry_roles])
    return np.asarray(constraints.probabilities @ required_odds)


def _match_nearby_frames(cosines: Floats) -> Floats:
    """Return each column's best of (T', T) `cosines`, among frames at a similar relative position."""
    row_count, column_count = cosines.shape
    distances = np.abs(np.subtract.outer(np.linspace(0, 1, row_count), np.linspace(0, 1, column_count)))
    return np.asarray(cosines.max(axis=0, initial=0, where=distances < CONFIG.max_position_difference))


def _compute_mean_difference(cosines: Floats, entry_priors: Floats) -> Floats:
    positive_means = _compute_weighted_means(cosines, entry_priors, CONFIG.positive_prior_cosine)
    return positive_means - _compute_weighted_means(cosines, 1 - entry_priors, CONFIG.negative_prior_cosine)


def _compute_weighted_means(cosines: Floats, weights: Floats, prior_mean: float) -> Floats:
    """Average (U, T) `cosines` under each column of (U, E) `weights`."""
    totals = weights.T @ cosines + CONFIG.prior_utterance_count * prior_mean
    return np.asarray(totals / (weights.sum(axis=0)[:, None] + CONFIG.prior_utterance_count), np.float32)
