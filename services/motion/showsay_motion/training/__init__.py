"""Supervised and unsupervised learning of motions."""
