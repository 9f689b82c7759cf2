"""Infers which objects stand on which, and so the heights of those that are tracked only as points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.scene import Track


@dataclass(frozen=True)
class StackingConfig:
    """Assumptions about tabletop objects, checked on simulated scenes."""

    max_offset_m: float = 0.06  # horizontal, from the axis of a support of unknown width
    min_height_m: float = 0.01  # of a stacked object
    max_height_m: float = 0.5
    contact_tolerance_m: float = 0.02


CONFIG = StackingConfig()


@dataclass(frozen=True)
class Placement:
    """An object's vertical extent at its track's first sample."""

    height_m: float
    top_m: float
    support_id: int | None  # the track that it stands on


def infer_placements(
    tracks: Sequence[Track], table_height_m: float, default_height_m: float
) -> dict[int, Placement]:
    """Return the placement of each of `tracks` by id, from the lowest to the highest.

    An object of unknown height reaches down to the object under it, or else to `table_height_m`. If that
    is implausible, it has `default_height_m`.
    """
    placements: dict[int, Placement] = {}
    ascending = sorted(tracks, key=lambda track: float(track.positions_m[0, 2]))
    for index, track in enumerate(ascending):
        supports = [
            (placements[lower.id].top_m, lower.id)
            for lower in ascending[:index]
            if _is_supported(track, lower, placements[lower.id])
        ]
        base_m, support_id = max(supports) if supports else (table_height_m, None)
        center_m = float(track.positions_m[0, 2])
        inferred_m = 2 * (center_m - base_m)
        height_m = track.height_m or (
            inferred_m if 0 < inferred_m < CONFIG.max_height_m else default_height_m
        )
        placements[track.id] = Placement(height_m, center_m + height_m / 2, support_id)
    return placements


def _is_supported(upper: Track, lower: Track, lower_placement: Placement) -> bool:
    offset_m = np.hypot(*(upper.positions_m[0] - lower.positions_m[0])[:2])
    if offset_m > (lower.width_m / 2 if lower.width_m else CONFIG.max_offset_m):
        return False
    clearance_m = float(upper.positions_m[0, 2]) - lower_placement.top_m
    if not upper.height_m:
        return clearance_m > CONFIG.min_height_m / 2
    # Next to a flat object, the table itself is within the tolerance of that object's top.
    max_overlap_m = min(CONFIG.contact_tolerance_m, lower_placement.height_m / 2)
    return -max_overlap_m < clearance_m - upper.height_m / 2 < CONFIG.contact_tolerance_m
