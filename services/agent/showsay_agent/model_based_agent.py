"""The default agent: it learns a transition and reward model, and acts greedily on it.

The transition model is each segment's observed displacement. The reward model is the change in a quadratic
function of the position, so the goal is learned too. While no known displacement has a positive predicted
reward, the agent explores the word type most likely to have a new one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Floats, Ints
from showsay_agent.environment import Position, Transition


@dataclass(frozen=True)
class ModelBasedAgentConfig:
    """Heuristic values; no tuning data is recorded for them."""

    ridge: float = 1e-6
    # A known displacement lowers its word's exploration priority as much as this many steps with no move.
    known_displacement_weight: int = 4


CONFIG = ModelBasedAgentConfig()


class ModelBasedAgent:
    """Implements `episode_runner.Agent`, deterministically. Its arguments are as in `EpisodeRunner`."""

    def __init__(self, word_ids: Ints, centroid_distances: Floats) -> None:
        _, self._word_indices, self._word_sizes = np.unique(word_ids, return_inverse=True, return_counts=True)
        self._segments_by_distance = np.argsort(centroid_distances, kind="stable")
        self._displacements = np.zeros((len(word_ids), 3), np.float32)
        self._move_counts, self._no_move_counts = np.zeros((2, len(word_ids)), np.int64)
        self._normal_equations = np.zeros((4, 5))  # [X'X | X'y] of the reward regression

    @property
    def state_dict(self) -> dict[str, NDArray[Any]]:
        return {
            "effects": self._displacements,
            "moves": self._move_counts,
            "silences": self._no_move_counts,
            "equations": self._normal_equations,
        }

    def start_episode(self, episode_index: int, rng: np.random.Generator) -> None:
        """Do nothing: this agent has no per-episode state."""

    def select_action(self, position: Position) -> int:
        known_actions = np.flatnonzero(self._move_counts)
        if len(known_actions):
            gram_matrix = self._normal_equations[:, :4] + CONFIG.ridge * np.eye(4)
            weights = np.linalg.solve(gram_matrix, self._normal_equations[:, 4])
            next_positions = position + self._displacements[known_actions]
            predicted_rewards = _compute_reward_features(position, next_positions) @ weights
            if predicted_rewards.max() > 0:
                return int(known_actions[predicted_rewards.argmax()])
        return self._select_exploratory_action()

    def observe_transition(self, transition: Transition) -> None:
        if np.array_equal(transition.position, transition.next_position):
            self._no_move_counts[transition.action] += 1
            return
        self._move_counts[transition.action] += 1
        self._displacements[transition.action] = transition.next_position - transition.position
        features = _compute_reward_features(transition.position, transition.next_position)
        self._normal_equations += np.outer(features, [*features, transition.reward])

    def _select_exploratory_action(self) -> int:
        """Among the least-tried segments with no known displacement, select by word priority and distance."""
        candidates = self._segments_by_distance[self._move_counts[self._segments_by_distance] == 0]
        if not len(candidates):  # every displacement is known, so prefer the action least likely to move
            return int(self._no_move_counts.argmax())
        trial_counts = self._no_move_counts[candidates]
        candidates = candidates[trial_counts == trial_counts.min()]
        penalties = np.where(self._move_counts > 0, CONFIG.known_displacement_weight, self._no_move_counts)
        word_priorities = self._word_sizes / (1 + np.bincount(self._word_indices, penalties)) ** 2
        return int(candidates[word_priorities[self._word_indices[candidates]].argmax()])


def _compute_reward_features(position: Position, next_position: Position) -> Floats:
    """Return the (..., 4) change in x, y, z and the squared norm."""
    start, end = position.astype(np.float64), next_position.astype(np.float64)
    return np.concatenate([end - start, (end**2 - start**2).sum(axis=-1, keepdims=True)], axis=-1)
