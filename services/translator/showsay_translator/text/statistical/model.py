"""A trained phrase-based or hierarchical translator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from showsay.arrays import Floats
from showsay_translator.text.corpus import Arrays, Ranking, Sentence, Vocabulary, named, section
from showsay_translator.text.language_model import LanguageModel
from showsay_translator.text.statistical import chart_decoder, moses_export, stack_decoder
from showsay_translator.text.statistical.features import LANGUAGE_MODEL
from showsay_translator.text.statistical.hypergraph import Derivation, extract_best_derivations
from showsay_translator.text.statistical.rule_scorer import RuleScorer, SearchConfig
from showsay_translator.text.statistical.rule_table import RuleTable


@dataclass(frozen=True)
class StatisticalModel:
    """Implements `corpus.Engine` with a log-linear model."""

    hierarchical: bool
    table: RuleTable
    language_model: LanguageModel
    weights: Floats
    search: SearchConfig

    def rank(self, sources: Sequence[Sentence], nbest: int) -> list[Ranking]:
        return [
            [(derivation.output, derivation.score) for derivation in derivations]
            for derivations in self.decode_derivations(sources, nbest)
        ]

    def decode_derivations(self, sources: Sequence[Sentence], nbest: int) -> Iterator[list[Derivation]]:
        """Yield the `nbest` best derivations, with distinct outputs, of each of `sources`."""
        scorer = RuleScorer(self.table, self.language_model, self.weights, self.search)
        decode = chart_decoder.decode_with_chart if self.hierarchical else stack_decoder.decode_with_stacks
        return (extract_best_derivations(decode(source, scorer), nbest) for source in sources)

    def compute_features(self, derivation: Derivation) -> Floats:
        """Return the feature vector whose dot product with `weights` is `derivation`'s score."""
        features = derivation.compute_features()
        features[LANGUAGE_MODEL] = self.language_model.score_sentence(derivation.output)
        return features

    def export(self, source: Vocabulary, target: Vocabulary) -> dict[str, str]:
        return moses_export.export_tables(
            self.table, self.language_model, self.weights, source, target, hierarchical=self.hierarchical
        )

    def arrays(self) -> Arrays:
        return (
            {"weights": self.weights, "settings": np.array([self.hierarchical, self.search.max_distance])}
            | named("table", self.table.arrays())
            | named("language_model", self.language_model.arrays())
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        hierarchical, max_distance = arrays["settings"].tolist()
        table = RuleTable.from_arrays(section(arrays, "table"))
        language_model = LanguageModel.from_arrays(section(arrays, "language_model"))
        return cls(bool(hierarchical), table, language_model, arrays["weights"], SearchConfig(max_distance))
