import numpy as np

from showsay_agent.dqn import CONFIG, DqnAgent
from tests.agent.builders import build_env, build_runner


def test_step_count_falls_with_training():
    runner = build_runner("dqn")
    step_counts = [len(runner.run_episode(build_env()).actions) for _ in range(21)]
    assert np.median(step_counts[10:]) < min(step_counts[0] / 3, 80)


def test_target_network_is_synchronized_every_ten_episodes():
    runner = build_runner("dqn")
    sync_episodes = []
    for episode_index in range(21):
        previous_parameters = runner.agent.target_network.parameters.copy()
        runner.run_episode(build_env(step_limit=50))
        if not np.array_equal(previous_parameters, runner.agent.target_network.parameters):
            sync_episodes.append(episode_index)
    assert sync_episodes == [0, 10, 20]


def test_updates_match_pytorch():
    import torch

    rng = np.random.default_rng(0)
    agent = DqnAgent(40, rng)
    layers = [
        [torch.tensor(array, requires_grad=True) for array in layer] for layer in agent.policy_network.layers
    ]
    parameters = [tensor for layer in layers for tensor in layer]
    optimizer = torch.optim.Adam(parameters, CONFIG.learning_rate)
    for update_number in range(1, 6):
        positions = rng.uniform(-22, 22, (32, 3)).astype(np.float32)
        actions = rng.integers(40, size=32)
        td_targets = rng.normal(0, 2, 32).astype(np.float32)
        agent.update_policy(positions, actions, td_targets, update_number)
        outputs = torch.nn.functional.linear(torch.tensor(positions), *layers[0])
        for layer in layers[1:]:
            outputs = torch.nn.functional.linear(outputs.relu(), *layer)
        optimizer.zero_grad()
        torch.nn.functional.huber_loss(outputs[range(32), actions], torch.tensor(td_targets)).backward()
        optimizer.step()
    expected = torch.cat([tensor.detach().ravel() for tensor in parameters])
    np.testing.assert_allclose(agent.policy_network.parameters, expected, atol=1e-4)


def test_cached_td_targets_match_target_network():
    runner = build_runner("dqn")
    step_count = sum(len(runner.run_episode(build_env(step_limit=100)).actions) for _ in range(12))
    replay = {name: array[:step_count] for name, array in runner.agent.state_dict.items()}
    is_terminal = ~replay["after"].any(axis=1)
    next_values = np.where(is_terminal, 0, runner.agent.target_network(replay["after"]).max(axis=1))
    np.testing.assert_allclose(replay["targets"], replay["rewards"] + 0.5 * next_values, atol=1e-3)
