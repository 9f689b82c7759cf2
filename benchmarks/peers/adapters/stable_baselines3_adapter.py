"""Its arguments are showsay's source directories, for the environment and the paper's settings."""

import sys

import torch
from job_loop import serve_jobs
from stable_baselines3 import DQN

sys.path += sys.argv[1:]
torch.set_num_threads(1)


def build_model(recognized_commands, steps):
    from showsay_agent.dqn import CONFIG
    from showsay_agent.environment import ReachOriginEnv

    model = DQN(
        "MlpPolicy",
        ReachOriginEnv(len(recognized_commands), recognized_commands.__getitem__),
        learning_rate=CONFIG.learning_rate,
        buffer_size=CONFIG.replay_capacity,
        learning_starts=CONFIG.batch_size,
        batch_size=CONFIG.batch_size,
        gamma=CONFIG.discount,
        train_freq=1,
        target_update_interval=1000,  # steps, which is about ten episodes
        exploration_initial_eps=CONFIG.epsilon_start,
        exploration_final_eps=CONFIG.epsilon_end,
        exploration_fraction=2 * CONFIG.epsilon_decay_steps / steps,
        policy_kwargs={"net_arch": list(CONFIG.hidden_sizes)},
        seed=0,
        device="cpu",
    )
    return {"model": model, "steps": steps}


serve_jobs(lambda model, steps: model.learn(steps).num_timesteps, build_model)
