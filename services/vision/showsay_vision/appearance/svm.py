"""The paper's one-against-one Gaussian-kernel SVMs. scikit-learn trains them and NumPy evaluates them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from showsay.arrays import Floats, Ints
from showsay.utils.import_lock import IMPORT_LOCK

PENALTY = 10.0
# Three views a class are too few for Platt scaling, so this was chosen on ETH-80.
_LOG_ODDS_AT_MARGIN = 8.0


@dataclass(frozen=True, eq=False)
class Svm:
    gamma: float
    weights: Floats  # (examples + 1, class pairs), with the biases last; positive favors the first class

    def predict_probabilities(self, squared_distances: Floats, class_count: int) -> Floats:
        """Map (N, examples) squared distances to (N, class_count) probabilities (Price et al. 1994)."""
        margins = np.exp(-self.gamma * squared_distances) @ self.weights[:-1] + self.weights[-1]
        log_odds = np.clip(_LOG_ODDS_AT_MARGIN * margins, -30, 30)
        first, second = np.triu_indices(class_count, 1)
        odds_against = np.zeros((len(squared_distances), class_count, class_count))
        odds_against[:, first, second], odds_against[:, second, first] = np.exp(-log_odds), np.exp(log_odds)
        probabilities = 1 / (1 + odds_against.sum(axis=2))
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def fit_svm(squared_distances: Floats, class_indices: Ints) -> Svm:
    """Train on (examples, examples) squared distances. `class_indices` rise from 0."""
    with IMPORT_LOCK:
        from sklearn.svm import SVC

    class_count = int(class_indices.max()) + 1
    gamma = 0.5 / max(float(squared_distances.mean()), 1e-6)
    weights = np.zeros((len(class_indices) + 1, class_count * (class_count - 1) // 2), np.float32)
    if class_count > 1:
        svc = SVC(C=PENALTY, kernel="precomputed").fit(np.exp(-gamma * squared_distances), class_indices)
        # libsvm keeps a support vector's weight against class j in row j, skipping its own class's row.
        for pair_index, (first, second) in enumerate(combinations(range(class_count), 2)):
            for class_index, row in (first, second - 1), (second, first):
                is_member = class_indices[svc.support_] == class_index
                weights[svc.support_[is_member], pair_index] = svc.dual_coef_[row, is_member]
        weights[-1] = svc.intercept_
    # With two classes scikit-learn flips the signs.
    return Svm(gamma, -weights if class_count == 2 else weights)
