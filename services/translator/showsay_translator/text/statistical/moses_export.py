"""A statistical model as the text files that Moses and SRILM use."""

import math
from collections.abc import Iterable

from showsay.arrays import Floats
from showsay_translator.text.corpus import START, Sentence, Vocabulary
from showsay_translator.text.language_model import LanguageModel
from showsay_translator.text.statistical.features import FEATURE_NAMES
from showsay_translator.text.statistical.rule_table import Rule, RuleTable

_SPECIAL_TOKENS = ("<unk>", "<s>", "</s>")
_ESCAPES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "]": "&#93;"}
_START_LOG_PROBABILITY = -99.0  # ARPA's log probability for <s>


def export_tables(
    table: RuleTable,
    language_model: LanguageModel,
    weights: Floats,
    source: Vocabulary,
    target: Vocabulary,
    *,
    hierarchical: bool,
) -> dict[str, str]:
    """Return a model's rule tables, language model and weights as text, by file name."""
    sources, targets = _escape_vocabulary(source), _escape_vocabulary(target)
    files = {
        "lm.arpa": _format_arpa(language_model, targets),
        "weights.txt": "".join(
            f"{name}= {weight:.6g}\n" for name, weight in zip(FEATURE_NAMES, weights, strict=True)
        ),
    }
    rules = table.rules
    if hierarchical:
        return files | {
            "rule-table": _format_table(_format_rule_fields(rule, sources, targets) for rule in rules)
        }
    sides = [
        (rule, _format_symbols(rule.source, sources), _format_symbols(rule.target, targets)) for rule in rules
    ]
    return files | {
        "phrase-table": _format_table(
            (source_text, target_text, _format_probabilities(rule.features[:4]))
            for rule, source_text, target_text in sides
        ),
        "reordering-table": _format_table(
            (source_text, target_text, _format_probabilities(rule.orientations))
            for rule, source_text, target_text in sides
        ),
    }


def _escape_vocabulary(vocabulary: Vocabulary) -> list[str]:
    def escape_character(character: str) -> str:
        return f"&#{ord(character)};" if character.isspace() else _ESCAPES.get(character, character)

    return [*_SPECIAL_TOKENS, *("".join(map(escape_character, token)) for token in vocabulary.tokens)]


def _format_symbols(symbols: Sentence, spellings: list[str]) -> str:
    return " ".join("[X][X]" if symbol < 0 else spellings[symbol] for symbol in symbols)


def _format_probabilities(log_probabilities: Iterable[float]) -> str:
    return " ".join(f"{math.exp(value):.6g}" for value in log_probabilities)


def _format_rule_fields(rule: Rule, sources: list[str], targets: list[str]) -> tuple[str, ...]:
    return (
        f"{_format_symbols(rule.source, sources)} [X]",
        f"{_format_symbols(rule.target, targets)} [X]",
        _format_probabilities(rule.features[:4]),
        " ".join(f"{i}-{rule.target.index(symbol)}" for i, symbol in enumerate(rule.source) if symbol < 0),
    )


def _format_table(rows: Iterable[tuple[str, ...]]) -> str:
    return "".join(sorted(" ||| ".join(row) + "\n" for row in rows))


def _format_arpa(model: LanguageModel, spellings: list[str]) -> str:
    entries = {(START,): _START_LOG_PROBABILITY} | {
        ngram: log_probability / math.log(10) for ngram, log_probability in model.log_probabilities.items()
    }
    sections: list[list[str]] = [[] for _ in range(max(map(len, entries)))]
    for ngram, log10 in sorted(entries.items()):
        backoff = f"\t{model.log_backoffs[ngram] / math.log(10):.6f}" if ngram in model.log_backoffs else ""
        sections[len(ngram) - 1].append(f"{log10:.6f}\t{_format_symbols(ngram, spellings)}{backoff}")
    lines = ["\\data\\", *(f"ngram {order}={len(section)}" for order, section in enumerate(sections, 1))]
    for order, section in enumerate(sections, 1):
        lines += ["", f"\\{order}-grams:", *section]
    return "\n".join([*lines, "", "\\end\\", ""])
