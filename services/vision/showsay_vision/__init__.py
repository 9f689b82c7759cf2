"""Frames to objects, tracks and looks."""
