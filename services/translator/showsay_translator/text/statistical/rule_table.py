"""The table of scored phrase pairs and gapped rules."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from showsay_translator.text.corpus import UNKNOWN, Arrays, Sentence, flatten, unflatten
from showsay_translator.text.statistical.features import EDITS, RULE_FEATURE_COUNT, SKIPS
from showsay_translator.text.statistical.rule_extraction import RuleCounts


@dataclass(frozen=True)
class RuleTableConfig:
    """Heuristic values; no tuning data is recorded for them."""

    max_targets_per_source: int = 8
    # Subtracted from every count, so that a pair seen once is not certain (Foster et al., 2006).
    count_discount: float = 0.7
    orientation_pseudocount: float = 0.5
    min_gapped_count: int = 2  # gapped rules from a single pair are most of the table, and mostly its errors
    unlinked_probability: float = 1e-4  # the lexical probability of tokens that were never linked
    # A source with this many more tokens than its target can be recognised with one of them wrong.
    min_fuzzy_redundancy: int = 2
    min_fuzzy_count: int = 2


CONFIG = RuleTableConfig()


NO_ORIENTATION = (math.log(1 / 3),) * 6
_SKIP_FEATURES = tuple(1.0 if index == SKIPS else 0.0 for index in range(RULE_FEATURE_COUNT))


class Rule(NamedTuple):
    source: Sentence
    target: Sentence
    occurrences: int
    features: tuple[float, ...]
    orientations: tuple[float, ...]  # log probabilities, in the order of `RuleCounts.orientations`


def create_skip_rule(token: int) -> Rule:
    """Return the rule that deletes `token`, so that every sentence has some translation."""
    return Rule((token,), (), 0, _SKIP_FEATURES, NO_ORIENTATION)


class RuleTable:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self.by_source: dict[Sentence, list[Rule]] = {}
        self.gapped_prefixes: set[Sentence] = set()
        self.max_source_length = max((len(rule.source) for rule in self.rules), default=1)
        # Two sequences are about an edit apart if leaving at most one token out of each makes them equal.
        self._fuzzy_index: dict[Sentence, list[Rule]] = {}
        for rule in self.rules:
            self.by_source.setdefault(rule.source, []).append(rule)
            if min(rule.source) < 0:
                self.gapped_prefixes.update(rule.source[: stop + 1] for stop in range(len(rule.source)))
            elif (
                len(rule.source) - len(rule.target) >= CONFIG.min_fuzzy_redundancy
                and rule.occurrences >= CONFIG.min_fuzzy_count
            ):
                features = (*rule.features[:EDITS], 1.0, *rule.features[EDITS + 1 :])
                fuzzy_rule = rule._replace(features=features)
                for key in _list_deletions(rule.source):
                    self._fuzzy_index.setdefault(key, []).append(fuzzy_rule)

    def find_matching_rules(self, phrase: Sentence) -> list[Rule]:
        """Return the gapless rules for `phrase`, and for sources about one edit away from it."""
        rules = list(self.by_source.get(phrase, ()))
        if self._fuzzy_index:
            for key in _list_deletions(phrase):
                rules += (rule for rule in self._fuzzy_index.get(key, ()) if rule.source != phrase)
        return rules

    def arrays(self) -> Arrays:
        return {
            "sources": flatten(rule.source for rule in self.rules),
            "targets": flatten(rule.target for rule in self.rules),
            "occurrences": np.array([rule.occurrences for rule in self.rules], np.int32),
            "features": np.array([rule.features for rule in self.rules]),
            "orientations": np.array([rule.orientations for rule in self.rules]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            map(
                Rule,
                unflatten(arrays["sources"]),
                unflatten(arrays["targets"]),
                arrays["occurrences"].tolist(),
                map(tuple, arrays["features"].tolist()),
                map(tuple, arrays["orientations"].tolist()),
                strict=True,
            )
        )


def estimate_rule_table(counts: RuleCounts) -> RuleTable:
    """Return the table of each source's most frequent targets in `counts`, with their features."""
    source_totals: Counter[Sentence] = Counter()
    target_totals: Counter[Sentence] = Counter()
    targets = defaultdict(list)
    for (source, target), count in counts.rules.items():
        source_totals[source] += count
        target_totals[target] += count
        if count >= CONFIG.min_gapped_count or min(source) >= 0:
            targets[source].append((count, target))
    direct = _estimate_lexicon(counts.links)
    inverse = _estimate_lexicon({(target, source): count for (source, target), count in counts.links.items()})
    rules = []
    for source, candidates in targets.items():
        gap_count = sum(symbol < 0 for symbol in source)
        for count, target in sorted(candidates, key=lambda entry: -entry[0])[: CONFIG.max_targets_per_source]:
            features = (
                math.log((count - CONFIG.count_discount) / target_totals[target]),
                _compute_lexical_weight(target, source, inverse),
                math.log((count - CONFIG.count_discount) / source_totals[source]),
                _compute_lexical_weight(source, target, direct),
                1 / count,
                float(len(target) - gap_count),  # tokens
                1.0,  # rules
                float(gap_count),
                0.0,  # skips
                0.0,  # edits
            )
            orientation_counts = counts.orientations.get((source, target))
            rules.append(
                Rule(
                    source,
                    target,
                    count,
                    features,
                    _smooth_orientations(orientation_counts) if orientation_counts else NO_ORIENTATION,
                )
            )
    return RuleTable(rules)


def _list_deletions(phrase: Sentence) -> dict[Sentence, None]:
    return dict.fromkeys(phrase[:i] + phrase[i + 1 :] for i in range(len(phrase) + 1))


def _estimate_lexicon(links: dict[tuple[int, int], int]) -> dict[int, dict[int, float]]:
    """Return p(outcome | condition), indexed by outcome and then by condition."""
    totals: Counter[int] = Counter()
    for (condition, _), count in links.items():
        totals[condition] += count
    lexicon: dict[int, dict[int, float]] = {}
    for (condition, outcome), count in links.items():
        lexicon.setdefault(outcome, {})[condition] = count / totals[condition]
    return lexicon


def _compute_lexical_weight(
    condition: Sentence, outcome: Sentence, lexicon: dict[int, dict[int, float]]
) -> float:
    """Return the log lexical weight (Koehn et al., 2003), with each token's most probable link."""
    condition_tokens = (UNKNOWN, *condition)
    return sum(
        math.log(
            max(filter(None, map(lexicon[token].get, condition_tokens)), default=CONFIG.unlinked_probability)
        )
        for token in outcome
        if token >= 0
    )


def _smooth_orientations(orientation_counts: list[int]) -> tuple[float, ...]:
    total = sum(orientation_counts[:3]) + 3 * CONFIG.orientation_pseudocount
    return tuple(math.log((count + CONFIG.orientation_pseudocount) / total) for count in orientation_counts)
