"""Each word's acoustic template and duration model, shared between its roles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats, Ints
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import (
    SPAN_LENGTHS,
    STATE_COUNT,
    TYPICAL_WORD_FRAMES,
    Token,
    get_state_weights,
    sum_state_scores,
)
from showsay_translator.grounded.vocabulary import Vocabulary


@dataclass(frozen=True)
class TemplateConfig:
    """Tuned on GRID (30 and 100 utterances) and Speech Commands (one clip per word)."""

    prior_token_count: float = 0.5  # shrinks a template toward zero
    log_length_std: float = 0.3
    length_prior_token_count: float = 0.5
    unknown_word_score: float = 0.1  # a word with no template absorbs speech that nothing explains better
    frame_precision: float = 15.0


CONFIG = TemplateConfig()


@dataclass(frozen=True)
class TemplateMatch:
    word: int
    cosine: float  # between a token and the word's template
    token_count: float  # in that template


@dataclass(frozen=True, eq=False)
class WordTemplates:
    """Sufficient statistics of W words, so that an utterance's tokens can be subtracted again."""

    token_counts: Floats  # (W,)
    state_sums: Floats  # (W, STATE_COUNT, d)
    log_length_sums: Floats  # (W,)

    def add_token(self, word: int, frames: Floats, weight: float = 1) -> None:
        """Accumulate a token's (length, d) `frames` in place. A `weight` of -1 removes it."""
        self.token_counts[word] += weight
        self.state_sums[word] += weight * resample_to_states(frames)
        self.log_length_sums[word] += weight * np.log(len(frames))

    def select_rows(self, words: Ints) -> WordTemplates:
        """Return a copy with one row for each of `words`."""
        return WordTemplates(self.token_counts[words], self.state_sums[words], self.log_length_sums[words])

    def pad_to_word_count(self, word_count: int) -> WordTemplates:
        """Return a copy with `word_count` rows, the new ones empty."""
        padding = (0, word_count - len(self.token_counts))
        return WordTemplates(
            np.pad(self.token_counts, padding),
            np.pad(self.state_sums, (padding, (0, 0), (0, 0))),
            np.pad(self.log_length_sums, padding),
        )

    def score_spans(self, utterance: ProjectedUtterance, background_scores: Floats) -> Floats:
        """Return (W, T, MAX_SPAN_FRAMES) log odds on `utterance`, against (T,) `background_scores`."""
        means = self.state_sums / (self.token_counts[:, None, None] + CONFIG.prior_token_count)
        scores = compute_gaussian_log_ratios(utterance.frames, means)
        unknown_score = CONFIG.unknown_word_score
        scores[self.token_counts == 0] = np.where(utterance.is_audible, unknown_score, -unknown_score)
        acoustic_scores = CONFIG.frame_precision * sum_state_scores(scores - background_scores)
        return acoustic_scores + self._score_lengths()[:, None]

    def compute_cosine(self, word: int, frames: Floats) -> float:
        """Return the cosine between a token's (length, d) `frames` and the template of `word`."""
        states, template = resample_to_states(frames), self.state_sums[word]
        return float(np.vdot(states, template) / (np.linalg.norm(states) * np.linalg.norm(template) + 1e-9))

    def _score_lengths(self) -> Floats:
        prior_count = CONFIG.length_prior_token_count
        counts = self.token_counts[:, None] + prior_count
        means = (self.log_length_sums[:, None] + prior_count * np.log(TYPICAL_WORD_FRAMES)) / counts
        variances = CONFIG.log_length_std**2 * (1 + 1 / counts)
        return np.asarray(-((np.log(SPAN_LENGTHS) - means) ** 2) / (2 * variances), np.float32)


def fit_word_templates(
    vocabulary: Vocabulary, utterance_frames: Sequence[Floats], sentences: Sequence[Sequence[Token]]
) -> WordTemplates:
    """Accumulate the tokens of `sentences`, given each one's (T, d) `utterance_frames`."""
    word_count = len(vocabulary.words)
    templates = WordTemplates(
        token_counts=np.zeros(word_count, np.float32),
        state_sums=np.zeros((word_count, STATE_COUNT, utterance_frames[0].shape[1]), np.float32),
        log_length_sums=np.zeros(word_count, np.float32),
    )
    for frames, tokens in zip(utterance_frames, sentences, strict=True):
        for token in tokens:
            templates.add_token(vocabulary.get_word(token.entry), frames[token.span])
    return templates


def compute_gaussian_log_ratios(frames: Floats, means: Floats) -> Floats:
    """Return (..., T) log ratios of unit Gaussians at (..., d) `means` to one at 0, on (T, d) `frames`."""
    products = (means.reshape(-1, means.shape[-1]) @ frames.T).reshape(*means.shape[:-1], len(frames))
    return np.asarray(products - (means**2).sum(axis=-1, keepdims=True) / 2)


def resample_to_states(frames: Floats) -> Floats:
    """Resample a token's (length, d) `frames` to (STATE_COUNT, d)."""
    weights = get_state_weights()[len(frames) - 1, : len(frames)].T.copy()
    # In a token shorter than STATE_COUNT some states get no frame, so they take the nearest.
    nearest_frames = ((np.arange(STATE_COUNT) + 0.5) / STATE_COUNT * len(frames)).astype(int)
    weights[np.arange(STATE_COUNT), nearest_frames] += 1e-3
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ frames)
