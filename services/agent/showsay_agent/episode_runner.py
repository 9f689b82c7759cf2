"""Runs an agent's episodes, and saves and loads its checkpoints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from showsay.arrays import Floats, Ints, pack_arrays, unpack_arrays
from showsay.config.word_discovery import AGENTS
from showsay.errors import BadInputError
from showsay_agent.dqn import DqnAgent
from showsay_agent.environment import Position, ReachOriginEnv, Transition, compute_optimal_steps
from showsay_agent.model_based_agent import ModelBasedAgent


class Agent(Protocol):
    """Observes only positions and rewards."""

    @property
    def state_dict(self) -> Mapping[str, NDArray[Any]]:
        """All learned state, as writable arrays of fixed shapes. The keys are part of stored format 1."""

    def start_episode(self, episode_index: int, rng: np.random.Generator) -> None:
        """Prepare for the 0-based episode `episode_index`, whose random draws must come from `rng`."""

    def select_action(self, position: Position) -> int:
        """Return the index of the segment to play at `position`."""

    def observe_transition(self, transition: Transition) -> None:
        """Learn from one environment step."""


@dataclass(frozen=True, eq=False)
class EpisodeResult:
    actions: list[int]
    positions: Ints  # (steps + 1, 3)
    optimal_steps: float
    reached_origin: bool


class EpisodeRunner:
    """Owns an agent and seeds each episode separately, so a resumed run equals an uninterrupted one.

    Args:
        agent_name: One of `AGENTS`.
        word_ids: (N,) word type of each segment.
        centroid_distances: (N,) distance of each segment from its word type's centroid.
        seed: Seeds the agent's initialization and every episode.

    Raises:
        BadInputError: `agent_name` is unknown.
    """

    def __init__(self, agent_name: str, word_ids: Ints, centroid_distances: Floats, seed: int) -> None:
        if agent_name not in AGENTS:
            raise BadInputError(f'There is no agent "{agent_name}". Choose {" or ".join(AGENTS)}.')
        self.agent: Agent
        if agent_name == "dqn":
            self.agent = DqnAgent(len(word_ids), np.random.default_rng(seed))
        else:
            self.agent = ModelBasedAgent(word_ids, centroid_distances)
        self.episode_count = 0
        self._seed = seed

    def run_episode(self, env: ReachOriginEnv) -> EpisodeResult:
        """Train the agent in `env` until the episode terminates or is truncated, and return its record."""
        seed_sequence = np.random.SeedSequence([self._seed, self.episode_count])
        env_seed, agent_seed = seed_sequence.generate_state(2).tolist()
        self.agent.start_episode(self.episode_count, np.random.default_rng(agent_seed))
        position, _ = env.reset(seed=env_seed)
        actions, positions = [], [position]
        terminated = truncated = False
        while not (terminated or truncated):
            action = self.agent.select_action(position)
            next_position, reward, terminated, truncated, _ = env.step(action)
            self.agent.observe_transition(Transition(position, action, reward, next_position, terminated))
            position = next_position
            actions.append(action)
            positions.append(position)
        self.episode_count += 1
        return EpisodeResult(
            actions, np.array(positions, int), compute_optimal_steps(positions[0]), terminated
        )

    def save_checkpoint(self) -> bytes:
        """Return the agent's state and episode count, serialized."""
        return pack_arrays(self.agent.state_dict, {"episodes": self.episode_count})

    def load_checkpoint(self, checkpoint: bytes) -> None:
        """Restore a `checkpoint` from `save_checkpoint`.

        Raises:
            BadInputError: It is corrupt, or was saved for another agent or segment count.
        """
        try:
            arrays, metadata = unpack_arrays(checkpoint)
            for name, array in self.agent.state_dict.items():
                array[...] = arrays[name].reshape(array.shape)
            self.episode_count = int(metadata["episodes"])
        except (SafetensorError, KeyError, ValueError) as error:
            raise BadInputError(
                "The stored agent's checkpoint does not fit these segments. Restart it."
            ) from error
