"""Path planning for a learned motion in a new scene."""
