"""Trains a phrase-based or hierarchical translator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay_translator.text.corpus import Pair, Progress, Trial, hold_out, length_ratio
from showsay_translator.text.language_model import train_kneser_ney
from showsay_translator.text.statistical.features import build_initial_weights
from showsay_translator.text.statistical.model import StatisticalModel
from showsay_translator.text.statistical.rule_extraction import ExtractionLimits, RuleCounts
from showsay_translator.text.statistical.rule_scorer import SearchConfig
from showsay_translator.text.statistical.rule_table import estimate_rule_table
from showsay_translator.text.statistical.weight_tuning import tune_weights
from showsay_translator.text.word_alignment import align_corpus


@dataclass(frozen=True)
class StatisticalTrainingConfig:
    """Conventional values, not tuned here."""

    language_model_order: int = 5
    # The usual limits, in words. A side with shorter tokens, such as syllables, gets as many times more.
    max_phrase_words: int = 5
    max_jump_words: int = 6
    max_span_words: int = 10
    max_tokens_per_word: int = 6


CONFIG = StatisticalTrainingConfig()


# The progress reported at the end of each stage.
_ALIGNED, _EXTRACTED, _TUNED = 0.2, 0.5, 0.9


load = StatisticalModel.from_arrays


def train(
    engine: str,
    pairs: Sequence[Pair],
    source_size: int,
    target_size: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[StatisticalModel, list[Trial]]:
    """Implement `corpus.Family.train`: tune on held-out pairs, then build the tables from all pairs."""
    hierarchical, ratio = engine == "hiero", length_ratio(pairs)
    source_scale, target_scale = np.clip([ratio, 1 / ratio], 1, CONFIG.max_tokens_per_word).tolist()
    limits = ExtractionLimits(
        round(CONFIG.max_phrase_words * source_scale),
        round(CONFIG.max_phrase_words * target_scale),
        round(CONFIG.max_span_words * source_scale),
    )
    search = SearchConfig(
        limits.max_span_length if hierarchical else round(CONFIG.max_jump_words * source_scale)
    )
    links = align_corpus(pairs, lambda fraction: progress(_ALIGNED * fraction))
    counts = RuleCounts()

    def build_model(indices: list[int], weights: Floats) -> StatisticalModel:
        language_model = train_kneser_ney(
            (pairs[index][1] for index in indices), target_size, CONFIG.language_model_order
        )
        return StatisticalModel(hierarchical, estimate_rule_table(counts), language_model, weights, search)

    training_indices, held_out_indices = hold_out(pairs, rng)
    for pair_count, index in enumerate(training_indices):
        counts.add_pair(pairs[index], links[index], limits, hierarchical)
        progress(_ALIGNED + (_EXTRACTED - _ALIGNED) * pair_count / len(training_indices))
    model = build_model(training_indices, build_initial_weights(ratio))
    if not held_out_indices:
        return model, []
    development = [pairs[index] for index in held_out_indices]
    weights, trials = tune_weights(
        model, development, lambda fraction: progress(_EXTRACTED + (_TUNED - _EXTRACTED) * fraction)
    )
    for index in held_out_indices:
        counts.add_pair(pairs[index], links[index], limits, hierarchical)
    return build_model(training_indices + held_out_indices, weights), trials
