"""The planner's constants."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlanningConfig:
    """Tuned on simulated scenes."""

    rate_hz: int = 30
    max_speed_m_s: float = 0.5
    detour_angles_deg: tuple[float, ...] = (0, 12, -12, 24, -24)  # about the landmark, in order of preference
    free_heading_angles_deg: tuple[float, ...] = (0, 45, -45, 90, -90, 135, -135, 180)  # likewise
    # Footprints are circles around objects of any shape, so this much overlap is not a collision.
    overlap_tolerance_m: float = 0.015
    resting_tolerance_m: float = 0.02  # an object this close to a surface rests on it
    clearance_m: float = 0.025  # above an obstacle
    goal_collision_weight: float = 10  # relative to a collision on the way
    max_path_length_m: float = 50  # bounds the number of samples
    min_support_width_m: float = 0.02
    min_support_width_ratio: float = 0.4  # of a support's narrower side to that of its load


CONFIG = PlanningConfig()
