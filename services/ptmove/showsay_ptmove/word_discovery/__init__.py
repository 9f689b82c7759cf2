"""Unsupervised word discovery, and the agents that learn to use the discovered words."""
