"""A small vocabulary of segments, and the agents and environments that use it."""

import numpy as np

from showsay_agent.environment import ReachOriginEnv
from showsay_agent.episode_runner import EpisodeRunner

# Seven words of 30 segments. The listener misses every third segment, and the seventh word is not a command.
WORD_IDS = np.repeat(np.arange(1, 8), 30)
COMMANDS = np.where((np.arange(len(WORD_IDS)) % 3 == 0) | (WORD_IDS == 7), 0, WORD_IDS).tolist()


def build_runner(agent_name, seed=0):
    return EpisodeRunner(agent_name, WORD_IDS, np.zeros(len(WORD_IDS)), seed)


def build_env(env_class=ReachOriginEnv, **options):
    return env_class(len(COMMANDS), COMMANDS.__getitem__, **options)
