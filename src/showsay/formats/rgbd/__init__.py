"""Validates an episode's visual input, and converts it to frames and scenes."""
