"""Weights that maximise the expected BLEU of n-best lists (Smith and Eisner, 2006).

The paper's MERT fits its weights freely. A few dozen held-out pairs cannot support that,
so a Gaussian prior holds these near their starting values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from scipy.optimize import minimize
from scipy.special import softmax

from showsay.arrays import Floats
from showsay_translator.text.corpus import Pair, Progress, Sentence, Trial
from showsay_translator.text.statistical.features import LANGUAGE_MODEL
from showsay_translator.text.statistical.model import StatisticalModel


@dataclass(frozen=True)
class TuningConfig:
    """Heuristic values; no tuning data is recorded for them."""

    iteration_count: int = 3
    nbest_size: int = 20
    prior_precision: float = 0.5  # in sentences' worth of BLEU for each squared unit of weight
    min_language_model_weight: float = 0.1


CONFIG = TuningConfig()


def tune_weights(
    model: StatisticalModel, pairs: Sequence[Pair], progress: Progress
) -> tuple[Floats, list[Trial]]:
    """Tune the feature weights by iterated decoding and optimization.

    Args:
        model: Its weights are the starting point, and the prior's mean.
        pairs: Held-out pairs.
        progress: Called with the completed fraction.

    Returns:
        The weights whose 1-best outputs had the highest BLEU, and their n-best lists.
    """
    metric = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    initial_weights = model.weights
    pools: list[dict[tuple[float, ...], float]] = [{} for _ in pairs]  # features to BLEU
    gains: dict[Pair, float] = {}
    attempts: list[tuple[float, Floats, list[Trial]]] = []
    for iteration in range(CONFIG.iteration_count):
        trials: list[Trial] = []
        nbest_lists = model.decode_derivations([source for source, _ in pairs], CONFIG.nbest_size)
        for (_, reference), pool, derivations in zip(pairs, pools, nbest_lists, strict=True):
            for derivation in derivations:
                key = derivation.output, reference
                if key not in gains:
                    output_text, reference_text = map(_format_sentence, key)
                    gains[key] = metric.sentence_score(output_text, [reference_text]).score / 100
                pool[tuple(model.compute_features(derivation).tolist())] = gains[key]
            trials.append(([(derivation.output, derivation.score) for derivation in derivations], reference))
            progress((iteration + len(trials) / len(pairs)) / CONFIG.iteration_count)
        total_gain = sum(gains[ranking[0][0], reference] for ranking, reference in trials)
        attempts.append((total_gain, model.weights, trials))
        if all(ranking[0][0] == reference for ranking, reference in trials):
            break
        if iteration + 1 < CONFIG.iteration_count:
            model = replace(model, weights=maximize_expected_gain(pools, initial_weights))
    _, weights, trials = max(attempts, key=lambda attempt: attempt[0])
    return weights, trials


def maximize_expected_gain(
    pools: Sequence[dict[tuple[float, ...], float]], initial_weights: Floats
) -> Floats:
    """Return the weights that maximize the expected gain, under a Gaussian prior.

    Args:
        pools: For each sentence, its candidates' feature vectors and their gains.
        initial_weights: The starting point, and the prior's mean.
    """
    features = np.zeros((len(pools), max(map(len, pools)), len(initial_weights)))
    gains = np.zeros(features.shape[:2])
    padding = np.full(gains.shape, -np.inf)
    for row, pool in enumerate(pools):
        features[row, : len(pool)] = list(pool)
        gains[row, : len(pool)] = list(pool.values())
        padding[row, : len(pool)] = 0

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        posteriors = softmax(features @ weights + padding, axis=1)
        expected = (posteriors * gains).sum(1, keepdims=True)
        gradient = np.einsum("sc,scf->f", posteriors * (gains - expected), features)
        deviation = weights - initial_weights
        loss = CONFIG.prior_precision * deviation @ deviation / 2 - expected.sum()
        return float(loss), CONFIG.prior_precision * deviation - gradient

    bounds = [(-np.inf, np.inf)] * len(initial_weights)
    bounds[LANGUAGE_MODEL] = (CONFIG.min_language_model_weight, np.inf)
    return minimize(compute_loss, initial_weights, jac=True, method="L-BFGS-B", bounds=bounds).x


def _format_sentence(sentence: Sentence) -> str:
    return " ".join(map(str, sentence))
