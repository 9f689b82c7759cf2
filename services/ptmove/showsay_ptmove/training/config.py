"""The tuned constants of training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingConfig:
    """When to update the models incrementally, when to retrain them, and when labels overrule discovery."""

    max_incremental_batch: int = 5
    """The most episodes that one lesson adds to the existing models."""
    min_episodes_per_added: int = 10
    """How many episodes the learner must have for each one that is added so."""
    background_retraining_fraction: float = 0.15
    """Once more than this fraction of the episodes was added incrementally, retrain in the background."""
    forced_retraining_fraction: float = 0.35
    """From this fraction on, retrain at once: a command-line process exits before background work runs."""
    background_delay_s: float = 2.0
    """A command-line process that taught one episode has exited by then."""
    min_known_motion_probability: float = 0.5
    """An unlabeled episode whose known motions are less probable than this is clustered."""
    min_label_support: int = 2
    """How many labels must agree to split or join discovered concepts. One alone may be a mistake."""
    min_session_duration_s: float = 8.0
    """A shorter recording is always one episode."""


CONFIG = TrainingConfig()
