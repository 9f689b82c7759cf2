"""Discriminative rescoring of the words that compete for one position.

Templates model each word alone. A ridge regression on a word and its context also learns where competitors
differ, which matters for short, strongly coarticulated words such as "at" and "in".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.algorithms.kmeans import normalize_rows
from showsay.arrays import Floats
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.vocabulary import Vocabulary


@dataclass(frozen=True)
class RescoringConfig:
    """Tuned on GRID at 300 utterances."""

    inner_sample_count: int = 4
    context_offsets: tuple[int, ...] = (1, 2)  # frames before the token's first, and after its last
    ridge: float = 0.1


CONFIG = RescoringConfig()


def fit_rescoring_weights(
    vocabulary: Vocabulary, utterances: Sequence[ProjectedUtterance], sentences: Sequence[Sequence[Token]]
) -> Floats:
    """Return (W, F) weights whose product with `extract_context_features` is near 1 for the correct word."""
    words = vocabulary.entry_words[[token.entry for tokens in sentences for token in tokens]]
    token_features = [
        extract_context_features(utterance.variants, token)
        for utterance, tokens in zip(utterances, sentences, strict=True)
        for token in tokens
    ]
    families = vocabulary.word_families
    weights = np.zeros((len(families), token_features[0].shape[1]), np.float32)
    for family in np.unique(families[words]):
        indices = np.flatnonzero(families[words] == family)
        variant_counts = np.array([len(token_features[index]) for index in indices])
        inputs = np.concatenate([token_features[index] for index in indices])
        targets = np.equal.outer(words[indices].repeat(variant_counts), np.flatnonzero(families == family))
        ridge = np.float32(CONFIG.ridge * variant_counts.mean())
        gram_matrix = inputs.T @ inputs + np.eye(weights.shape[1], dtype=np.float32) * ridge
        weights[families == family] = np.linalg.solve(gram_matrix, inputs.T @ targets).T
    return weights


def extract_context_features(variants: Floats, token: Token) -> Floats:
    """Return (V, F) unit vectors that sample `token` and its context in (V, T, d) `variants`."""
    last = token.stop - 1
    offsets = np.array(CONFIG.context_offsets)
    inner = token.start + np.linspace(0, 1, CONFIG.inner_sample_count) * (last - token.start)
    positions = np.concatenate([token.start - offsets, inner, last + offsets]).clip(0, variants.shape[1] - 1)
    fractions = (positions % 1).astype(np.float32)[:, None]
    lower, upper = variants[:, np.floor(positions).astype(int)], variants[:, np.ceil(positions).astype(int)]
    return normalize_rows((lower * (1 - fractions) + upper * fractions).reshape(len(variants), -1))
