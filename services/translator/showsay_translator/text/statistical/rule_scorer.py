"""Applies a model's weights to its rules, with caches for one batch of sentences."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from showsay.arrays import Floats
from showsay_translator.text.corpus import Sentence
from showsay_translator.text.language_model import LanguageModel
from showsay_translator.text.statistical.features import LANGUAGE_MODEL, RULE_FEATURE_COUNT
from showsay_translator.text.statistical.rule_table import Rule, RuleTable, create_skip_rule

CACHE_SIZE = 2**16


@dataclass(frozen=True)
class SearchConfig:
    """Pruning limits. The defaults suffice for simulated commands and GRID's sentences."""

    max_distance: int  # in source tokens: the longest jump, or the longest span of a gapped rule
    beam_size: int = 8
    score_margin: float = 10.0  # below the best of its stack or cell, at which a hypothesis is pruned
    max_options: int = 5  # rules tried for each source phrase


class TranslationOption(NamedTuple):
    estimated_score: float  # the score, plus the language model's score without context
    score: float
    rule: Rule


class RuleScorer:
    def __init__(
        self, table: RuleTable, language_model: LanguageModel, weights: Floats, search: SearchConfig
    ) -> None:
        self.table, self.language_model, self.search = table, language_model, search
        self.weights: list[float] = weights.tolist()
        self._rule_weights = self.weights[:RULE_FEATURE_COUNT]
        self.score_extension = lru_cache(CACHE_SIZE)(self._score_extension)
        self.find_phrase_options = lru_cache(CACHE_SIZE)(self._find_phrase_options)
        self.find_gapped_options = lru_cache(CACHE_SIZE)(self._find_gapped_options)

    def create_skip_option(self, token: int) -> TranslationOption:
        """Return the option that deletes the source `token`."""
        return self._score_rule(create_skip_rule(token))

    def _score_extension(self, state: Sentence, tokens: Sentence) -> tuple[float, Sentence]:
        log_probability, state = self.language_model.score_tokens(state, tokens)
        return self.weights[LANGUAGE_MODEL] * log_probability, state

    def _find_phrase_options(self, phrase: Sentence) -> list[TranslationOption]:
        return self._select_best_options(self.table.find_matching_rules(phrase))

    def _find_gapped_options(self, pattern: Sentence) -> list[TranslationOption]:
        return self._select_best_options(self.table.by_source.get(pattern, []))

    def _select_best_options(self, rules: list[Rule]) -> list[TranslationOption]:
        best: dict[Sentence, TranslationOption] = {}
        for option in sorted(map(self._score_rule, rules), key=lambda option: -option.estimated_score):
            best.setdefault(option.rule.target, option)
        return list(best.values())[: self.search.max_options]

    def _score_rule(self, rule: Rule) -> TranslationOption:
        score = estimated_score = math.sumprod(self._rule_weights, rule.features)
        start = 0
        for stop, symbol in enumerate((*rule.target, -1)):
            if symbol < 0:
                estimated_score += self.score_extension((), rule.target[start:stop])[0]
                start = stop + 1
        return TranslationOption(estimated_score, score, rule)
