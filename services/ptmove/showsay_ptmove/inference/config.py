"""The tuned constants of inference."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InferenceConfig:
    """Thresholds for building a command's scene, naming objects and asking for confirmation."""

    scene_window_s: float = 0.25
    """A command's scene is tracked over this much of a recording, so that one bad frame hides nothing."""
    max_first_seen_delay_s: float = 1.0
    """An object that first appears later than this is not part of a command's scene."""
    min_held_height_m: float = 0.03
    """An object of unknown size is held, or stacked, if it is this far above where it stood when taught."""
    min_name_probability: float = 0.5
    """An object is named only if its best name is more probable than this."""
    min_known_motion_probability: float = 0.01
    """A recording whose known motions are less probable than this is not understood."""
    question_timeout_s: int = 600
    """After this the scene has probably changed."""
    min_correction_odds: float = 0.01
    """Of a correction's meaning, against the best reading of the command that it corrects."""
    text_reading_count: int = 8
    """The hypotheses of a text engine that become a spoken command's readings."""


CONFIG = InferenceConfig()
