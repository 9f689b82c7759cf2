"""Lessons, tracks and camera files, as people write them."""
