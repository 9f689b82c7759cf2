"""The version of everything that is derived from episodes."""

DERIVED_VERSION = 4
"""Raise this when any service's features or models change. Learners are then rebuilt from their episodes."""
