"""From a lesson's episodes to a learner's models."""
