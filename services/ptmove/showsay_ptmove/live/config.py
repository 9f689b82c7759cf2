"""The tuned constants of the live camera."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LiveConfig:
    """How frames are buffered, and when the scene is detected again."""

    disconnect_timeout_s: float = 3.0
    """A camera that sends no frame for this long counts as disconnected."""
    min_frame_interval_s: float = 0.095
    """Tracking needs ten frames a second; further frames are dropped."""
    buffered_frame_count: int = 100
    max_manipulation_gap_s: float = 1.0
    """A longer pause separates one manipulation from the next."""
    max_hand_step_blocks: int = 5
    """How far a hand moves from one buffered frame to the next."""
    recent_manipulation_s: float = 0.5
    """Clients are told that an object is being handled for this long after it last was."""
    warmup_frame_count: int = 3
    """A camera's first frames are often badly exposed."""
    settling_time_s: float = 0.25
    """The image must be static for this long before a change is processed."""
    background_change_tolerance_s: float = 4.0
    """A snapshot stays valid for this long although the table has changed away from its objects. Its
    replacement takes up to 2 s on a CPU."""
    retry_interval_s: float = 0.75
    max_snapshot_age_s: float = 20.0
    """A change can be too faint to detect."""
    trail_delay_s: float = 1.0
    """A manipulation is tracked this long after its end."""
    trail_lead_s: float = 0.6
    trail_lag_s: float = 0.4
    min_trail_extent_px: int = 10
    hull_direction_count: int = 32


CONFIG = LiveConfig()
