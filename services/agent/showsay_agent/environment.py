"""The task of Gao et al. (2020): a robot must reach the origin, and moves only on recognized commands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from showsay.config.word_discovery import DEFAULT_STEP_LIMIT
from showsay.errors import BadInputError

type Position = NDArray[np.float32]
type Listener = Callable[[int], int]
"""Maps a segment index to the command recognized in that segment: a row index of `DISPLACEMENTS`."""

NO_COMMAND = 0
DISPLACEMENTS = np.array(
    [(0, 0, 0), (0, 0, 1), (0, 0, -1), (-1, 0, 0), (1, 0, 0), (0, 1, 0), (0, -1, 0)], np.float32
)


@dataclass(frozen=True)
class EnvironmentConfig:
    """The paper's task parameters, not tuned here."""

    max_start_coordinate: int = 22
    execution_probability: float = 0.9  # that a recognized command moves the robot
    no_move_reward: float = -10.0


CONFIG = EnvironmentConfig()


@dataclass(frozen=True, eq=False)
class Transition:
    """One environment step, as an agent observes it."""

    position: Position
    action: int
    reward: float
    next_position: Position
    terminated: bool


class ReachOriginEnv(gymnasium.Env[Position, np.int64]):
    """An action plays a segment. The reward is the increase in -(x² + y² + z²).

    The recognized command appears in no observation or info.

    Args:
        segment_count: The size of the action space.
        listener: Called at most once for each segment.
        step_limit: An episode is truncated after this many steps.
    """

    def __init__(self, segment_count: int, listener: Listener, step_limit: int = DEFAULT_STEP_LIMIT) -> None:
        self.action_space = gymnasium.spaces.Discrete(segment_count)
        max_coordinate = CONFIG.max_start_coordinate + step_limit
        self.observation_space = gymnasium.spaces.Box(-max_coordinate, max_coordinate, (3,), np.float32)
        self._listener = listener
        self._step_limit = step_limit
        self._command_cache: dict[int, int] = {}
        self._position = np.zeros(3, np.float32)
        self._step_count = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Position, dict[str, Any]]:
        super().reset(seed=seed)
        self._position = np.zeros(3, np.float32)
        self._step_count = 0
        bound = CONFIG.max_start_coordinate
        while not self._position.any():
            self._position = self.np_random.integers(-bound, bound + 1, 3).astype(np.float32)
        return self._position.copy(), {}

    def step(self, action: np.int64 | int) -> tuple[Position, float, bool, bool, dict[str, Any]]:
        command = self._recognize_command(int(action))
        reward = CONFIG.no_move_reward
        if self.np_random.random() < CONFIG.execution_probability and command != NO_COMMAND:
            reward = -float(2 * self._position @ DISPLACEMENTS[command] + 1)
            self._position += DISPLACEMENTS[command]
        self._step_count += 1
        terminated = not self._position.any()
        truncated = not terminated and self._step_count >= self._step_limit
        return self._position.copy(), reward, terminated, truncated, {}

    def _recognize_command(self, segment_index: int) -> int:
        if segment_index not in self._command_cache:
            command = self._listener(segment_index)
            if not 0 <= command < len(DISPLACEMENTS):
                raise BadInputError(
                    f"The listener returned command {command} for segment {segment_index}. "
                    f"It must be from 0 to {len(DISPLACEMENTS) - 1}."
                )
            self._command_cache[segment_index] = command
        return self._command_cache[segment_index]


def compute_optimal_steps(start: Position) -> float:
    """Return the expected number of steps that an optimal policy takes from `start` to the origin."""
    return float(np.abs(start).sum()) / CONFIG.execution_probability
