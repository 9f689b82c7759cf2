import numpy as np

from showsay_agent.environment import ReachOriginEnv
from tests.agent.builders import build_env, build_runner


def measure_mean_excess_steps(episode_index):
    excess_steps = []
    for seed in range(20):
        runner = build_runner("words", seed)
        results = [runner.run_episode(build_env()) for _ in range(episode_index + 1)]
        excess_steps.append(len(results[-1].actions) - results[-1].optimal_steps)
    return np.mean(excess_steps)


def test_first_episode_needs_few_exploratory_steps():
    assert measure_mean_excess_steps(0) < 20


def test_fifth_episode_is_optimal():
    assert abs(measure_mean_excess_steps(4)) < 2


def test_goal_is_learned_from_rewards():
    goal = (5, -7, 9)

    class ShiftedGoalEnv(ReachOriginEnv):
        def step(self, action):
            offset = self._position - goal
            position, reward, _, truncated, info = super().step(action)
            next_offset = position - goal
            if not np.array_equal(offset, next_offset):
                reward = float(offset @ offset - next_offset @ next_offset)
            return position, reward, not next_offset.any(), truncated, info

    result = build_runner("words").run_episode(build_env(ShiftedGoalEnv, step_limit=300))
    assert tuple(result.positions[-1]) == goal
