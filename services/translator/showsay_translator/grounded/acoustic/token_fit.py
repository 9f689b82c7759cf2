"""A token's *fit*: its similarity to its word's template, over that which is usual in the lesson."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from showsay.arrays import Floats
from showsay_translator.grounded.acoustic.word_templates import TemplateMatch


@dataclass(frozen=True)
class FitConfig:
    """Tuned on GRID, Speech Commands, coffee orders and simulated speech, each against the others."""

    prior_similarity: float = 0.72  # between one speaker's 0.8 and many speakers' 0.6
    prior_fit_std: float = 0.2  # over many speakers
    prior_token_count: int = 4
    min_word_fit_std: float = 0.06  # allows for a new microphone or speaking style


CONFIG = FitConfig()

_SIMILARITY_GRID = np.linspace(0.02, 0.98, 97)


@dataclass(frozen=True)
class FitModel:
    """Statistics of how consistent the training speech is."""

    within_word_similarity: float  # the cosine between two tokens of one word
    word_fit_means: list[float]  # a short, unstressed word fits worse
    word_fit_stds: list[float]

    def compute_token_fits(self, matches: Sequence[TemplateMatch]) -> Floats:
        """Return the fit of each of `matches`: typically 1, and 0 for a word with no template."""
        return _compute_fits(matches, self.within_word_similarity)

    def compute_max_deficit(self, matches: Sequence[TemplateMatch]) -> float:
        """Return the most standard deviations by which any of `matches` is below its word's mean fit."""
        words = [match.word for match in matches]
        deficits = np.take(self.word_fit_means, words) - self.compute_token_fits(matches)
        return float((deficits / np.take(self.word_fit_stds, words)).max())

    def pad_to_word_count(self, word_count: int) -> FitModel:
        """Return a copy for `word_count` words, with typical statistics for the new ones."""
        new_count = word_count - len(self.word_fit_means)
        stds = self.word_fit_stds + [float(np.median(self.word_fit_stds))] * new_count
        return replace(self, word_fit_means=self.word_fit_means + [1.0] * new_count, word_fit_stds=stds)


def estimate_fit_model(matches: Sequence[TemplateMatch], word_count: int) -> FitModel:
    """Estimate the statistics of `word_count` words from the training tokens' leave-one-out `matches`."""
    matches = [match for match in matches if match.token_count > 0]
    if not matches:
        return FitModel(
            within_word_similarity=CONFIG.prior_similarity,
            word_fit_means=[1.0] * word_count,
            word_fit_stds=[CONFIG.prior_fit_std] * word_count,
        )
    words = np.array([match.word for match in matches])
    errors = [abs(np.median(_compute_fits(matches, similarity)) - 1) for similarity in _SIMILARITY_GRID]
    similarity = _SIMILARITY_GRID[np.argmin(errors)]
    token_fits = _compute_fits(matches, similarity)
    prior_variance = CONFIG.prior_fit_std**2
    word_means = np.array([_compute_shrunk_mean(token_fits[words == word], 1) for word in range(word_count)])
    squared_errors = (token_fits - word_means[words]) ** 2
    pooled_variance = _compute_shrunk_mean(squared_errors, prior_variance)
    word_stds = np.sqrt(
        [_compute_shrunk_mean(squared_errors[words == word], pooled_variance) for word in range(word_count)]
    )
    return FitModel(
        within_word_similarity=_compute_shrunk_mean(
            np.full(len(matches), similarity), CONFIG.prior_similarity
        ),
        word_fit_means=word_means.tolist(),
        word_fit_stds=np.maximum(word_stds, CONFIG.min_word_fit_std).tolist(),
    )


def _compute_shrunk_mean(values: Floats, prior_mean: float) -> float:
    prior_count = CONFIG.prior_token_count
    return float((values.sum() + prior_count * prior_mean) / (len(values) + prior_count))


def _compute_fits(matches: Sequence[TemplateMatch], similarity: float) -> Floats:
    """Divide each cosine by the one expected against a mean of that many tokens, each a word plus noise."""
    cosines = np.array([match.cosine for match in matches])
    counts = np.array([match.token_count for match in matches])
    fits = cosines * np.sqrt(similarity + (1 - similarity) / counts.clip(1)) / similarity
    return np.asarray(np.where(counts > 0, fits, 0))
