"""Steps of the paper's DQN, each with an update, in one environment with 1,400 segments, on one thread."""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.peers.peer_process import start_peer
from showsay_agent.environment import DISPLACEMENTS, ReachOriginEnv
from showsay_agent.episode_runner import EpisodeRunner

ROOT = Path(__file__).resolve().parents[2]
STEP_COUNT = 3000


def compare_dqn(directory):
    recognized_commands = np.random.default_rng(0).integers(len(DISPLACEMENTS), size=1400).tolist()
    sources = ROOT / "src", ROOT / "services/agent"
    with start_peer("stable-baselines3", ["stable-baselines3"], *sources, python=sys.executable) as baselines:
        peer_rate = STEP_COUNT / baselines(recognized_commands=recognized_commands, steps=STEP_COUNT)[0]
    runner = EpisodeRunner(
        "dqn", np.zeros(len(recognized_commands), int), np.zeros(len(recognized_commands)), seed=0
    )
    env, steps, started_s = (
        ReachOriginEnv(len(recognized_commands), recognized_commands.__getitem__),
        0,
        time.perf_counter(),
    )
    while steps < STEP_COUNT:
        steps += len(runner.run_episode(env).actions)
    rate = steps / (time.perf_counter() - started_s)
    print(
        f"DQN steps a second: showsay {rate:.0f}, Stable-Baselines3 {peer_rate:.0f}; {rate / peer_rate:.1f}x"
    )
