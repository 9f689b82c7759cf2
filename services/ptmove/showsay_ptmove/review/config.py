"""The constants of review."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReviewConfig:
    """How much is shown of a learner, and how its learning curve is measured."""

    min_clear_probability: float = 0.5
    """An episode whose meaning is less probable than this gets a warning."""
    thumbnails_per_concept: int = 4
    min_clips_per_concept: int = 3
    suggested_object_count: int = 3
    """A suggestion combines this many of the least known objects."""
    max_preview_frames: int = 100
    preview_size_px: tuple[int, int] = (640, 640)
    preview_jpeg_quality: int = 70
    held_out_stride: int = 5
    """One in this many spoken episodes is held out."""
    target_held_out_count: int = 200
    """The stride grows in a large learner, to hold out about this many."""
    training_fractions: tuple[float, ...] = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
    min_training_count: int = 4
    min_spoken_count: int = 10


CONFIG = ReviewConfig()
