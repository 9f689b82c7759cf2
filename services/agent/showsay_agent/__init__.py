"""Reinforcement-learning agents that learn which discovered speech segments to play."""
