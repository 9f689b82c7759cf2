"""The options and results of word discovery and of an agent's training."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SegmentationOptions:
    """How to discover words. An empty or zero field selects the default."""

    method: str
    word_count: int
    seed: int
    encoder: str


@dataclass(frozen=True, kw_only=True)
class Segment:
    """One occurrence of a discovered word."""

    recording_index: int
    start_s: float
    end_s: float
    word_id: int
    centroid_distance: float  # in [0, 2]; the smallest marks a word's most typical occurrence


@dataclass(frozen=True, kw_only=True)
class ListenerOptions:
    """The command recognizer that moves the agent's robot. An empty field selects the default."""

    commands: Sequence[str]
    backend: str
    language: str
    model: str


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """Which agent to train, and for how long."""

    agent: str
    episode_count: int
    step_limit: int
    seed: int


@dataclass(frozen=True, kw_only=True)
class Rollout:
    """One reinforcement-learning episode of an agent."""

    number: int  # from 1, over the agent's lifetime
    segment_indices: Sequence[int]  # the segment played at each step
    positions: Sequence[int]  # x, y and z at the start and after each step
    optimal_step_count: float
    reached_origin: bool
