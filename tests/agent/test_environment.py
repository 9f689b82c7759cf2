from unittest.mock import Mock, call

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from showsay import BadInputError
from showsay_agent.environment import ReachOriginEnv
from tests.agent.builders import build_env


def repeat_command(command, step_count=200):
    """Return the positions (one more than the steps) and the rewards of playing one command."""
    env = ReachOriginEnv(1, lambda _: command)
    start, _ = env.reset(seed=0)
    positions, rewards, *_ = zip(*(env.step(0) for _ in range(step_count)), strict=True)
    return np.array([start, *positions]), np.array(rewards)


def test_environment_passes_gymnasium_checker():
    check_env(build_env(), skip_render_check=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [(1, (0, 0, 1)), (2, (0, 0, -1)), (3, (-1, 0, 0)), (4, (1, 0, 0)), (5, (0, 1, 0)), (6, (0, -1, 0))],
)
def test_command_moves_one_step_along_its_axis_or_not_at_all(command, expected):
    positions, _ = repeat_command(command)
    assert set(map(tuple, np.diff(positions, axis=0).tolist())) == {expected, (0, 0, 0)}


def test_unrecognized_segment_does_not_move():
    positions, _ = repeat_command(0)
    assert not np.diff(positions, axis=0).any()


def test_reward_is_decrease_in_squared_distance_or_a_penalty_for_not_moving():
    positions, rewards = repeat_command(1)
    has_moved = np.diff(positions, axis=0).any(axis=1)
    np.testing.assert_array_equal(rewards, np.where(has_moved, -np.diff((positions**2).sum(axis=1)), -10))


def test_one_command_in_ten_is_ignored():
    positions, _ = repeat_command(1, step_count=1200)
    assert np.diff(positions, axis=0).any(axis=1).mean() == pytest.approx(0.9, abs=0.03)


def test_info_does_not_reveal_the_command():
    env = build_env()
    env.reset(seed=0)
    assert env.step(1)[-1] == {}


def test_listener_is_called_once_per_segment():
    listener = Mock(return_value=1)
    env = ReachOriginEnv(3, listener)
    env.reset(seed=0)
    for action in [0, 1, 2] * 5:
        env.step(action)
    assert listener.call_args_list == [call(0), call(1), call(2)]


def test_out_of_range_command_is_rejected():
    with pytest.raises(BadInputError, match="command 7 for segment 0"):
        repeat_command(7)
