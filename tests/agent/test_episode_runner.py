import numpy as np
import pytest

from showsay import BadInputError
from showsay.config.word_discovery import AGENTS
from showsay_agent.environment import ReachOriginEnv
from showsay_agent.episode_runner import EpisodeRunner
from tests.agent.builders import WORD_IDS, build_env, build_runner

pytestmark = pytest.mark.parametrize("agent_name", AGENTS)


def test_episode_with_unreachable_goal_is_truncated_at_step_limit(agent_name):
    env = ReachOriginEnv(len(WORD_IDS), lambda _: 1, step_limit=300)
    result = build_runner(agent_name).run_episode(env)
    assert len(result.actions) == 300
    assert not result.reached_origin


def test_resumed_run_equals_uninterrupted_run(agent_name):
    uninterrupted, resumed = build_runner(agent_name), build_runner(agent_name)
    uninterrupted.run_episode(build_env())
    resumed.load_checkpoint(uninterrupted.save_checkpoint())
    assert resumed.run_episode(build_env()).actions == uninterrupted.run_episode(build_env()).actions


def test_checkpoint_for_another_segment_count_is_rejected(agent_name):
    checkpoint = build_runner(agent_name).save_checkpoint()
    with pytest.raises(BadInputError, match="does not fit"):
        EpisodeRunner(agent_name, WORD_IDS[:9], np.zeros(9), seed=0).load_checkpoint(checkpoint)
