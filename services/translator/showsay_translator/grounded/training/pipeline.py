"""Viterbi training from utterances and their possible meanings: alignment alternates with re-estimation."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from showsay.algorithms.lda import LinearProjection, compute_scatter, fit_lda
from showsay.arrays import Floats
from showsay.domain.meaning import DISCOVERED_KEY_PREFIX, LANDMARK, MOTION, Reading, is_discovered_key
from showsay.errors import BadInputError
from showsay_translator.grounded.acoustic.coverage import AlignedSpeech, ExemplarBank
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.rescoring import fit_rescoring_weights
from showsay_translator.grounded.acoustic.spans import get_state_weights
from showsay_translator.grounded.acoustic.token_fit import FitModel, estimate_fit_model
from showsay_translator.grounded.acoustic.word_templates import fit_word_templates
from showsay_translator.grounded.decoding.lattice_model import LatticeModel, fit_lattice_model
from showsay_translator.grounded.grammar import fit_role_bigram
from showsay_translator.grounded.model import GroundedModel, HeldOutStatistics
from showsay_translator.grounded.phrase_inventory import Phrase
from showsay_translator.grounded.training.boundary_refinement import refine_boundaries
from showsay_translator.grounded.training.corpus_alignment import CorpusAlignment
from showsay_translator.grounded.training.forced_alignment import (
    UtteranceAlignment,
    align_lattice,
    align_with_substitutions,
)
from showsay_translator.grounded.training.held_out_validation import (
    are_words_shared,
    count_misses,
    estimate_error_rates,
    estimate_mismatch,
    find_unspoken_roles,
    recognize_motions_by_carrier,
    run_validation_trials,
)
from showsay_translator.grounded.training.initialization import build_initial_lattice, compute_contrasts
from showsay_translator.grounded.training.pseudo_labels import build_fallback_label, build_pseudo_label
from showsay_translator.grounded.training.second_pass import add_classifier
from showsay_translator.grounded.training.utterance import Utterance
from showsay_translator.grounded.training.vocabulary_revision import (
    assign_unknown_tokens,
    drop_rare_synonyms,
    merge_redundant_words,
    split_synonyms,
)
from showsay_translator.grounded.vocabulary import build_vocabulary


@dataclass(frozen=True)
class TrainingConfig:
    """Heuristic values; no tuning data is recorded for them."""

    initial_iterations: int = 2  # the second knows the usual role order
    strict_iterations: int = 2
    relaxed_iterations: int = 3
    max_examples_per_entry: int = 100  # of a concept in a role; more hardly change its mean
    min_settled_fit: float = 0.6  # an utterance whose tokens all fit this well is aligned strictly


CONFIG = TrainingConfig()

_PASS_COUNT = 1 + CONFIG.initial_iterations + CONFIG.strict_iterations + CONFIG.relaxed_iterations
_ALIGNMENT_PROGRESS = 0.7  # the fraction of the training time; the classifier takes the rest


@dataclass(frozen=True, eq=False)
class TrainingResult:
    model: GroundedModel
    pseudo_labels: list[Reading]
    """One for each utterance, for training perception on its episode."""


def train_grounded_model(
    utterances: Sequence[Utterance],
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda _: None,
    *,
    try_splits: bool = False,
) -> TrainingResult:
    """Train a model from scratch.

    Args:
        utterances: One for each episode, oldest first.
        seed: Seeds the sampling of background frames.
        on_progress: Called with the fraction completed. It may raise to cancel.
        try_splits: Whether the pseudo-labels give each secondary word of a concept a concept of its own.
            Such a model is provisional, and gets no classifier.

    Raises:
        BadInputError: No utterance is usable, or the utterances come from different encoders.
    """
    selected_indices = _select_training_utterances(utterances)
    unspoken_roles: frozenset[str] = frozenset()
    has_shared_words = False
    fraction_done = 0.0

    def report_step() -> None:
        nonlocal fraction_done
        fraction_done = min(
            fraction_done + _ALIGNMENT_PROGRESS / (len(selected_indices) * _PASS_COUNT), _ALIGNMENT_PROGRESS
        )
        on_progress(fraction_done)

    while True:  # retrains if motions prove to share words, and until no further role proves unspoken
        selected = [utterances[index].remove_roles(unspoken_roles) for index in selected_indices]
        trainer = _ViterbiTrainer(selected, seed, report_step, MOTION if has_shared_words else None)
        alignment = trainer.align_corpus()
        estimate = trainer.estimate_parameters(alignment)
        model = _build_model(selected, estimate, alignment)
        trials = run_validation_trials(model, selected, estimate.utterances, alignment)
        if has_shared_words:
            trials = recognize_motions_by_carrier(model, trials)
        elif not try_splits and are_words_shared(trials, recognize_motions_by_carrier(model, trials)):
            has_shared_words = True
            continue
        new_unspoken_roles = find_unspoken_roles(trials, alignment)
        if not new_unspoken_roles:
            break
        unspoken_roles |= new_unspoken_roles
    held_out = replace(
        model.held_out,
        role_error_rates=estimate_error_rates(trials, model.vocabulary.roles),
        miss_counts=count_misses(trials),
    )
    model = replace(
        model, held_out=held_out, unspoken_roles=unspoken_roles, has_shared_words=has_shared_words
    )
    if not try_splits:
        model = add_classifier(
            model,
            selected,
            alignment,
            seed,
            lambda fraction: on_progress(_ALIGNMENT_PROGRESS + (1 - _ALIGNMENT_PROGRESS) * fraction),
        )

    split_concepts = _name_secondary_words(alignment) if try_splits else {}
    has_spoken_landmarks = model.phrase_inventory.has_spoken_landmarks
    perceived = [alignment.apply_merges(utterance.best_reading) for utterance in utterances]
    pseudo_labels = list(map(build_fallback_label, utterances, perceived, strict=True))
    for index, aligned in zip(selected_indices, alignment.utterances, strict=True):
        if aligned.reading:
            aligned = replace(aligned, reading=alignment.apply_merges(aligned.reading))
        pseudo_labels[index] = build_pseudo_label(
            utterances[index],
            perceived[index],
            aligned,
            alignment.vocabulary,
            split_concepts=split_concepts,
            has_spoken_landmarks=has_spoken_landmarks,
        )
    on_progress(1)
    return TrainingResult(model, pseudo_labels)


@dataclass(frozen=True, eq=False)
class _Estimate:
    projection: LinearProjection
    utterances: list[ProjectedUtterance]
    lattice_model: LatticeModel

    def estimate_fits(self, alignment: CorpusAlignment) -> FitModel:
        matches = [
            match
            for utterance, tokens in zip(self.utterances, alignment.sentences, strict=True)
            for match in self.lattice_model.match_tokens(utterance, tokens, held_out_tokens=tokens)
        ]
        return estimate_fit_model(matches, len(self.lattice_model.vocabulary.words))


class _ViterbiTrainer:
    def __init__(
        self,
        utterances: Sequence[Utterance],
        seed: int,
        report_step: Callable[[], None],
        trusted_role: str | None,
    ) -> None:
        self._trusted_role = trusted_role
        self._utterances = utterances
        self._report_step = report_step
        self._variants = [utterance.features.variants for utterance in utterances]
        self._total_scatter = compute_scatter(self._variants)
        self._rng = np.random.default_rng(seed)

    def align_corpus(self) -> CorpusAlignment:
        alignment = self._initialize_alignment()
        for _ in range(CONFIG.strict_iterations):
            estimate = self.estimate_parameters(alignment)
            alignment = self._realign_corpus(alignment, estimate, fit_model=None)
            alignment = refine_boundaries(alignment, estimate.utterances, self._is_optional_role)
        for iteration in range(CONFIG.relaxed_iterations):
            estimate = self.estimate_parameters(alignment)
            fit_model = estimate.estimate_fits(alignment)
            alignment = self._realign_corpus(alignment, estimate, fit_model)
            alignment = assign_unknown_tokens(merge_redundant_words(alignment))
            alignment = refine_boundaries(alignment, estimate.utterances, self._is_optional_role)
            if iteration < CONFIG.relaxed_iterations - 1:
                alignment = split_synonyms(alignment, estimate.utterances, fit_model.within_word_similarity)
        alignment = drop_rare_synonyms(alignment)
        if not any(alignment.sentences):
            raise BadInputError("Every utterance is too short to hold the words of its meaning.")
        return alignment

    def estimate_parameters(self, alignment: CorpusAlignment) -> _Estimate:
        projection = self._fit_projection(alignment)
        projected = [utterance.project_features(projection) for utterance in self._utterances]
        lattice_model = fit_lattice_model(alignment.vocabulary, projected, alignment.sentences, self._rng)
        return _Estimate(projection, projected, lattice_model)

    def _initialize_alignment(self) -> CorpusAlignment:
        reading_sets = [utterance.readings for utterance in self._utterances]
        vocabulary = build_vocabulary(reading.meaning for readings in reading_sets for reading in readings)
        all_constraints = list(map(vocabulary.build_constraints, reading_sets))
        fixed_concepts = frozenset(
            concept for utterance in self._utterances for concept in utterance.fixed_meaning.values()
        )
        unaligned = [UtteranceAlignment([], None) for _ in reading_sets]
        alignment = CorpusAlignment(vocabulary, unaligned, {}, fixed_concepts)
        projection = self._fit_projection(alignment)
        projected = [utterance.project_features(projection) for utterance in self._utterances]
        all_contrasts = []
        for contrasts in compute_contrasts(vocabulary, projected, all_constraints):
            self._report_step()
            all_contrasts.append(contrasts)
        for _ in range(CONFIG.initial_iterations):
            role_bigram = fit_role_bigram(vocabulary, alignment.sentences)
            aligned = []
            for readings, constraints, contrasts in zip(
                reading_sets, all_constraints, all_contrasts, strict=True
            ):
                self._report_step()
                lattice = build_initial_lattice(vocabulary, constraints, contrasts, role_bigram)
                aligned.append(align_lattice(lattice, constraints, readings))
            alignment = replace(alignment, utterances=aligned)
        return alignment

    def _realign_corpus(
        self, alignment: CorpusAlignment, estimate: _Estimate, fit_model: FitModel | None
    ) -> CorpusAlignment:
        """Align each utterance with leave-one-out templates, or a misaligned token would confirm itself.

        With a `fit_model`, the utterances that are not settled may deviate from their readings.
        """
        lattice_model = estimate.lattice_model
        vocabulary, token_counts = lattice_model.vocabulary, lattice_model.templates.token_counts
        words = np.flatnonzero(token_counts).tolist()
        has_discovered_concepts = any(is_discovered_key(vocabulary.words[word].concept) for word in words)
        secondary_words = {word for word in words if vocabulary.is_secondary_word(word, token_counts)}

        def is_settled(projected: ProjectedUtterance, previous: UtteranceAlignment, model: FitModel) -> bool:
            entries = [token.entry for token in previous.tokens]
            if has_discovered_concepts or previous.reading is None:
                return False
            if vocabulary.build_meaning(entries) != previous.reading.meaning:
                return False
            if not secondary_words.isdisjoint(map(vocabulary.get_word, entries)):
                return False
            matches = lattice_model.match_tokens(projected, previous.tokens, held_out_tokens=previous.tokens)
            return bool((model.compute_token_fits(matches) >= CONFIG.min_settled_fit).all())

        aligned = []
        for utterance, projected, previous in zip(
            self._utterances, estimate.utterances, alignment.utterances, strict=True
        ):
            self._report_step()
            readings = list(map(alignment.apply_merges, utterance.readings))
            if fit_model is None or is_settled(projected, previous, fit_model):
                constraints = vocabulary.build_constraints(readings)
                lattice = lattice_model.build_lattice(projected, constraints.allowed_entries, previous.tokens)
                aligned.append(align_lattice(lattice, constraints, readings))
            else:
                aligned.append(
                    align_with_substitutions(
                        lattice_model, fit_model, projected, readings, previous.tokens, self._trusted_role
                    )
                )
        return replace(alignment, utterances=aligned)

    def _is_optional_role(self, utterance_index: int, role: str) -> bool:
        readings = self._utterances[utterance_index].readings
        return role == LANDMARK and any(role not in reading.meaning for reading in readings)

    def _fit_projection(self, alignment: CorpusAlignment) -> LinearProjection:
        return fit_lda(self._total_scatter, compute_scatter(self._iter_residuals(alignment)))

    def _iter_residuals(self, alignment: CorpusAlignment) -> Iterator[Floats]:
        """Yield each variant's deviation from its word's template or, without one, from their mean."""
        mean_frames = [variants.mean(axis=0, dtype=np.float32) for variants in self._variants]
        templates = fit_word_templates(alignment.vocabulary, mean_frames, alignment.sentences)
        for variants, expected, tokens in zip(self._variants, mean_frames, alignment.sentences, strict=True):
            for token in tokens:
                word = alignment.vocabulary.get_word(token.entry)
                if templates.token_counts[word] > 1:
                    state_means = templates.state_sums[word] / templates.token_counts[word]
                    expected[token.span] = get_state_weights()[token.length - 1, : token.length] @ state_means
            yield variants - expected


def _build_model(
    utterances: Sequence[Utterance], estimate: _Estimate, alignment: CorpusAlignment
) -> GroundedModel:
    sentences = alignment.sentences
    fit_model = estimate.estimate_fits(alignment)
    phrases, aligned_speech = [], []
    for index, tokens in enumerate(sentences):
        if tokens:
            utterance, projected = utterances[index], estimate.utterances[index]
            matches = estimate.lattice_model.match_tokens(projected, tokens, held_out_tokens=tokens)
            fits = fit_model.compute_token_fits(matches)
            reading = alignment.utterances[index].reading
            reading = reading and alignment.apply_merges(reading)
            phrases.append(
                Phrase.from_alignment(
                    utterance.audio_key, utterance.features, projected, tokens, fits, reading
                )
            )
            frame_words = alignment.vocabulary.label_frames(tokens, len(projected.frames))
            aligned_speech.append(AlignedSpeech(utterance.features, frame_words))
    exemplars = ExemplarBank.fit(aligned_speech)
    return GroundedModel(
        projection=estimate.projection,
        lattice_model=estimate.lattice_model,
        fit_model=fit_model,
        rescoring_weights=fit_rescoring_weights(alignment.vocabulary, estimate.utterances, sentences),
        phrases=phrases,
        exemplars=exemplars,
        held_out=HeldOutStatistics({}, *estimate_mismatch(exemplars, aligned_speech)),
    )


def _select_training_utterances(utterances: Sequence[Utterance]) -> list[int]:
    """Return the indices of the trainable utterances, keeping only the latest of frequent concepts."""
    example_counts: defaultdict[tuple[str, str], float] = defaultdict(float)
    indices = []
    for index, utterance in reversed(list(enumerate(utterances))):
        if utterance.is_trainable and any(
            example_counts[label] < CONFIG.max_examples_per_entry
            for label in utterance.best_reading.meaning.items()
        ):
            indices.append(index)
            for reading in utterance.readings:
                for label in reading.meaning.items():
                    example_counts[label] += reading.probability
    if not indices:
        raise BadInputError("No episode has both speech and a meaning, so there is no word to learn.")
    dimension_counts = {utterances[index].features.frames.shape[1] for index in indices}
    if len(dimension_counts) > 1:
        raise BadInputError(
            f"The utterances have {sorted(dimension_counts)} feature dimensions, so they come from "
            "different encoders. Encode them all with one."
        )
    return indices[::-1]


def _name_secondary_words(alignment: CorpusAlignment) -> dict[int, str]:
    """Return a new concept key for each word that is not its concept's most frequent."""
    words = alignment.vocabulary.words
    ascending_indices = np.argsort(alignment.count_word_tokens(), kind="stable").tolist()
    most_frequent = {words[index]: index for index in ascending_indices}
    return {
        index: f"{DISCOVERED_KEY_PREFIX}word-{index}"
        for index, word in enumerate(words)
        if index != most_frequent[word]
    }
