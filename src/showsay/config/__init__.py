"""Limits, paths and versions that every package shares."""
