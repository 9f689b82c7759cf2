"""The components of a motion model."""
