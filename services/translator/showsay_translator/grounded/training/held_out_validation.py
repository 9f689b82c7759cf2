"""Compares leave-one-out recognition of the training utterances with what perception saw.

This needs no labels. It measures how reliable each role is, and finds the roles that no word names.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import LANDMARK, MOTION, SCENE_ROLES, Meaning, is_discovered_key
from showsay_translator.grounded.acoustic.coverage import AlignedSpeech, ExemplarBank
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.decoding.first_pass import run_first_pass
from showsay_translator.grounded.model import GroundedModel
from showsay_translator.grounded.training.corpus_alignment import CorpusAlignment
from showsay_translator.grounded.training.utterance import Utterance


@dataclass(frozen=True)
class ValidationConfig:
    """Heuristic values; no tuning data is recorded for them. Kappa is Cohen's, of speech and perception."""

    max_trials: int = 120
    min_role_trials: int = 12
    unspoken_kappa: float = 0.35  # a role below this is unspoken,
    min_best_kappa: float = 0.5  # if some role is above this
    min_token_frames: int = 3  # shorter tokens are probably the residue of other words
    min_carrier_gain: int = 3  # in errors avoided, which must also be at least half of the errors
    max_mismatch_trials: int = 60
    # The priors are typical of simulated commands, and count as this many trials.
    prior_trial_count: int = 3
    prior_error_rate: float = 0.1
    prior_mismatch_std: float = 0.06
    min_mismatch_std: float = 0.015


CONFIG = ValidationConfig()

_NORMAL_IQR = 1.349  # in standard deviations


@dataclass(frozen=True)
class ValidationTrial:
    perceived: Meaning
    recognized: Meaning
    describes_episode: bool  # False if the utterance is about another episode
    phrase_index: int | None = None  # in the model; None if the utterance was not aligned

    def is_correct(self, role: str) -> bool:
        """A missing landmark is tolerated, since perception is least certain of whether there is one."""
        recognized = self.recognized.get(role)
        return recognized == self.perceived.get(role) or (role == LANDMARK and recognized is None)


def run_validation_trials(
    model: GroundedModel,
    utterances: Sequence[Utterance],
    projected: Sequence[ProjectedUtterance],
    alignment: CorpusAlignment,
) -> list[ValidationTrial]:
    """Recognize the latest of the `utterances` that `model` was trained on, leaving each out in turn."""
    trials = []
    phrase_counts = np.cumsum([bool(tokens) for tokens in alignment.sentences]).tolist()
    for index in range(len(utterances))[-CONFIG.max_trials :]:
        aligned = alignment.utterances[index]
        first_pass = run_first_pass(model, projected[index], aligned.tokens)
        trial = ValidationTrial(
            perceived=alignment.apply_merges(aligned.reading or utterances[index].best_reading).meaning,
            recognized=first_pass.readings[0].meaning,
            describes_episode=aligned.reading is not None,
            phrase_index=phrase_counts[index] - 1 if aligned.tokens else None,
        )
        trials.append(trial)
    return trials


def recognize_motions_by_carrier(
    model: GroundedModel, trials: Sequence[ValidationTrial]
) -> list[ValidationTrial]:
    """Return `trials` with each motion recognized from its carrier phrase, which is left out of `model`."""
    bank = model.carrier_bank
    carriers: dict[int | None, Floats] = dict(zip(bank.phrase_indices, bank.carriers, strict=True))
    updated = []
    for trial in trials:
        carrier = carriers.get(trial.phrase_index)
        if carrier is not None and (probabilities := bank.predict_motions(carrier, trial.phrase_index)):
            motion = max(probabilities, key=probabilities.__getitem__)
            trial = replace(trial, recognized={**trial.recognized, MOTION: motion})
        updated.append(trial)
    return updated


def are_words_shared(
    word_trials: Sequence[ValidationTrial], carrier_trials: Sequence[ValidationTrial]
) -> bool:
    """Return whether whole carrier phrases identify the motions clearly better than single words do."""
    word_errors, carrier_errors = (
        sum(trial.describes_episode and not trial.is_correct(MOTION) for trial in trials)
        for trials in (word_trials, carrier_trials)
    )
    return word_errors - carrier_errors >= max(CONFIG.min_carrier_gain, word_errors / 2)


def estimate_error_rates(trials: Sequence[ValidationTrial], roles: Sequence[str]) -> dict[str, float]:
    """Return the smoothed error rate of each of `roles`, in the `trials` that describe their own episode."""
    trials = [trial for trial in trials if trial.describes_episode]
    prior_errors = CONFIG.prior_trial_count * CONFIG.prior_error_rate
    return {
        role: (sum(not trial.is_correct(role) for trial in trials) + prior_errors)
        / (len(trials) + CONFIG.prior_trial_count)
        for role in roles
    }


def count_misses(trials: Sequence[ValidationTrial]) -> dict[str, int]:
    """Return how often each discovered concept was misrecognized. One with a single trial has no template."""
    outcomes = defaultdict(list)
    for trial in trials:
        for role, concept in trial.perceived.items():
            if trial.describes_episode and is_discovered_key(concept):
                outcomes[concept].append(trial.is_correct(role))
    return {concept: results.count(False) for concept, results in outcomes.items() if len(results) > 1}


def estimate_mismatch(
    exemplars: ExemplarBank, utterances: Sequence[AlignedSpeech]
) -> tuple[list[float], list[float]]:
    """Return the medians and standard deviations of the latest `utterances`' leave-one-out mismatch."""
    indices = range(len(utterances))[-CONFIG.max_mismatch_trials :]
    mismatches = np.array([exemplars.measure_mismatch(utterances[index], index) for index in indices])
    lower, medians, upper = np.percentile(mismatches, [25, 50, 75], axis=0)
    weight = len(indices) / (len(indices) + CONFIG.prior_trial_count)
    stds = weight * (upper - lower) / _NORMAL_IQR + (1 - weight) * CONFIG.prior_mismatch_std
    return medians.tolist(), stds.clip(CONFIG.min_mismatch_std).tolist()


def find_unspoken_roles(trials: Sequence[ValidationTrial], alignment: CorpusAlignment) -> frozenset[str]:
    """Return the demonstrated roles on which speech and perception disagree in `trials`."""
    kappas = {role: _compute_kappa(trials, role) for role in alignment.vocabulary.roles}
    best_kappa = max((kappa for kappa in kappas.values() if kappa is not None), default=0)
    if best_kappa <= CONFIG.min_best_kappa:
        return frozenset()
    token_lengths = defaultdict(list)
    for _, _, token in alignment.iter_tokens():
        token_lengths[alignment.vocabulary.get_role(token.entry)].append(token.length)

    def is_unspoken(role: str) -> bool:
        kappa = kappas[role]
        median_length = float(np.median(token_lengths[role])) if token_lengths[role] else 0
        if kappa is None:
            return 0 < median_length < CONFIG.min_token_frames
        if median_length < CONFIG.min_token_frames:
            return kappa < best_kappa - CONFIG.unspoken_kappa
        return kappa < CONFIG.unspoken_kappa

    return frozenset(filter(is_unspoken, kappas.keys() & SCENE_ROLES))


def _compute_kappa(trials: Sequence[ValidationTrial], role: str) -> float | None:
    """Return Cohen's kappa for `role`, or None if it is undefined or there are too few trials."""
    trials = [trial for trial in trials if role in trial.perceived]
    if len(trials) < CONFIG.min_role_trials:
        return None
    perceived = Counter(trial.perceived[role] for trial in trials)
    recognized = Counter(trial.recognized.get(role) for trial in trials)
    expected = sum(perceived[concept] * recognized[concept] for concept in perceived) / len(trials) ** 2
    observed = float(np.mean([trial.perceived[role] == trial.recognized.get(role) for trial in trials]))
    return (observed - expected) / (1 - expected) if expected < 1 else None
