"""A learner's live camera: its recent frames and its current scene."""
