"""The deep Q-network of Gao et al. (2020), in NumPy.

The arithmetic is standard DQN with two optimizations. The target network is frozen between synchronizations,
so each transition's TD target is computed once per synchronization and cached. The loss uses one Q-value per
sample, so only that output is computed.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import exp, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.arrays import Floats, Ints
from showsay_agent.environment import Position, Transition


@dataclass(frozen=True)
class DqnConfig:
    """Hyperparameters chosen by the paper's authors, and not tuned here. Adam's are PyTorch's defaults."""

    hidden_sizes: tuple[int, ...] = (32, 32, 32)
    batch_size: int = 128
    discount: float = 0.5
    epsilon_start: float = 0.9
    epsilon_end: float = 0.05
    epsilon_decay_steps: int = 200
    learning_rate: float = 0.01
    replay_capacity: int = 10_000
    target_sync_episodes: int = 10
    adam_betas: tuple[float, float] = (0.9, 0.999)
    adam_epsilon: float = 1e-8


CONFIG = DqnConfig()

# A moment that only decays becomes denormal, which is many times slower to multiply, so it is flushed to 0.
_FLUSH_THRESHOLD = 1e-25
_FLUSH_INTERVAL_UPDATES = 100


class QNetwork:
    """A ReLU perceptron whose (outputs, inputs) weights and biases are views of one flat array."""

    def __init__(self, action_count: int) -> None:
        shapes = list(pairwise([3, *CONFIG.hidden_sizes, action_count]))
        self.parameters = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in shapes), np.float32)
        self.layers: list[tuple[Floats, Floats]] = []
        remaining = self.parameters
        for inputs, outputs in shapes:
            weights, biases, remaining = np.split(remaining, [inputs * outputs, (inputs + 1) * outputs])
            self.layers.append((weights.reshape(outputs, inputs), biases))

    def compute_activations(self, positions: Floats) -> list[Floats]:
        """Return the (..., 3) `positions`, followed by each hidden layer's output."""
        activations = [positions]
        for weights, biases in self.layers[:-1]:
            activations.append(np.maximum(activations[-1] @ weights.T + biases, 0))
        return activations

    def __call__(self, positions: Floats) -> Floats:
        """Return the (..., actions) Q-values of (..., 3) `positions`."""
        weights, biases = self.layers[-1]
        return np.asarray(self.compute_activations(positions)[-1] @ weights.T + biases)


class DqnAgent:
    """An epsilon-greedy DQN with experience replay. Implements `episode_runner.Agent`."""

    def __init__(self, action_count: int, rng: np.random.Generator) -> None:
        self.policy_network = QNetwork(action_count)
        self.target_network = QNetwork(action_count)
        self._gradient = QNetwork(action_count)
        for weights, biases in self.policy_network.layers:
            bound = 1 / sqrt(weights.shape[1])  # PyTorch's initialization of a linear layer
            weights[:] = rng.uniform(-bound, bound, weights.shape)
            biases[:] = rng.uniform(-bound, bound, biases.shape)
        self._adam_moments = np.zeros((2, len(self.policy_network.parameters)), np.float32)
        self._positions, self._next_positions = np.zeros((2, CONFIG.replay_capacity, 3), np.float32)
        self._actions = np.zeros(CONFIG.replay_capacity, np.int32)
        self._rewards, self._discounts, self._td_targets = np.zeros((3, CONFIG.replay_capacity), np.float32)
        self._step_count = np.zeros(1, np.int64)  # an array, so that a checkpoint can be loaded in place
        self._action_count = action_count
        self._rng = rng

    @property
    def state_dict(self) -> dict[str, NDArray[Any]]:
        return {
            "policy": self.policy_network.parameters,
            "target": self.target_network.parameters,
            "moments": self._adam_moments,
            "before": self._positions,
            "after": self._next_positions,
            "played": self._actions,
            "rewards": self._rewards,
            "discounts": self._discounts,
            "targets": self._td_targets,
            "steps": self._step_count,
        }

    def start_episode(self, episode_index: int, rng: np.random.Generator) -> None:
        self._rng = rng
        if episode_index % CONFIG.target_sync_episodes == 0:
            self.target_network.parameters[:] = self.policy_network.parameters
            replay_size = min(int(self._step_count[0]), CONFIG.replay_capacity)
            for start in range(0, replay_size, CONFIG.batch_size):
                self._update_td_targets(slice(start, start + CONFIG.batch_size))

    def select_action(self, position: Position) -> int:
        decay = exp(-int(self._step_count[0]) / CONFIG.epsilon_decay_steps)
        epsilon = CONFIG.epsilon_end + (CONFIG.epsilon_start - CONFIG.epsilon_end) * decay
        if self._rng.random() < epsilon:
            return int(self._rng.integers(self._action_count))
        return int(self.policy_network(position).argmax())

    def observe_transition(self, transition: Transition) -> None:
        index = int(self._step_count[0]) % CONFIG.replay_capacity
        self._positions[index] = transition.position
        self._actions[index] = transition.action
        self._next_positions[index] = transition.next_position
        self._rewards[index] = transition.reward
        self._discounts[index] = 0 if transition.terminated else CONFIG.discount
        self._update_td_targets(slice(index, index + 1))
        self._step_count += 1
        step_count = int(self._step_count[0])
        if step_count >= CONFIG.batch_size:
            replay_size = min(step_count, CONFIG.replay_capacity)
            batch = self._rng.choice(replay_size, CONFIG.batch_size, replace=False, shuffle=False)
            self.update_policy(
                self._positions[batch],
                self._actions[batch],
                self._td_targets[batch],
                update_number=step_count - CONFIG.batch_size + 1,
            )

    def update_policy(self, positions: Floats, actions: Ints, td_targets: Floats, update_number: int) -> None:
        """Take one Adam step on the mean Huber loss of Q(position, action) - target.

        Args:
            positions: (B, 3) states.
            actions: (B,) actions taken in them.
            td_targets: (B,) regression targets.
            update_number: 1 for the first update. Used for Adam's bias correction.
        """
        activations = self.policy_network.compute_activations(positions)
        weights, biases = self.policy_network.layers[-1]
        action_weights = weights[actions]
        td_errors = np.einsum("bh,bh->b", activations[-1], action_weights) + biases[actions] - td_targets
        loss_gradients = np.clip(td_errors, -1, 1) / len(td_errors)
        weight_gradients, bias_gradients = self._gradient.layers[-1]
        unique_actions = np.unique(actions)
        output_gradients = (actions == unique_actions[:, None]) * loss_gradients
        weight_gradients[unique_actions] = output_gradients @ activations[-1]
        bias_gradients[unique_actions] = output_gradients.sum(axis=1)
        hidden_gradients = action_weights * loss_gradients[:, None]
        for layer in reversed(range(len(CONFIG.hidden_sizes))):
            hidden_gradients *= activations[layer + 1] > 0  # the derivative of ReLU
            np.matmul(hidden_gradients.T, activations[layer], out=self._gradient.layers[layer][0])
            hidden_gradients.sum(axis=0, out=self._gradient.layers[layer][1])
            hidden_gradients = hidden_gradients @ self.policy_network.layers[layer][0]
        self._apply_adam_step(update_number)

    def _apply_adam_step(self, update_number: int) -> None:
        """Apply the gradient, whose array is reused as scratch space and left at zero."""
        scratch = self._gradient.parameters
        first_moment, second_moment = self._adam_moments
        first_moment *= CONFIG.adam_betas[0]
        first_moment += scratch
        second_moment *= CONFIG.adam_betas[1]
        second_moment += np.square(scratch, out=scratch)
        # The moments are stored as sums, so Adam's factors of (1 - beta) are applied here.
        first_scale, second_scale = ((1 - beta) / (1 - beta**update_number) for beta in CONFIG.adam_betas)
        np.sqrt(second_moment, out=scratch)
        scratch += CONFIG.adam_epsilon / sqrt(second_scale)
        np.divide(first_moment, scratch, out=scratch)
        scratch *= CONFIG.learning_rate * first_scale / sqrt(second_scale)
        self.policy_network.parameters -= scratch
        scratch.fill(0)
        if update_number % _FLUSH_INTERVAL_UPDATES == 0:
            self._adam_moments[np.abs(self._adam_moments) < _FLUSH_THRESHOLD] = 0

    def _update_td_targets(self, indices: slice) -> None:
        """Cache y = r + discount * max over a' of the target network's Q(s', a')."""
        next_values = self.target_network(self._next_positions[indices]).max(axis=1)
        self._td_targets[indices] = self._rewards[indices] + self._discounts[indices] * next_values
