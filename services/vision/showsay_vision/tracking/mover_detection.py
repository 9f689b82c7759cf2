"""Detection of the objects that were moved, as opposed to those that were occluded and the arm itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from showsay.arrays import Bools, Floats
from showsay_vision.geometry.point_cloud import get_camera_rays
from showsay_vision.masks import count_pixels, dilate_mask, get_interior, get_ring, get_window
from showsay_vision.segmentation.segmenter import Detection
from showsay_vision.tracking.change_detection import compare_frames
from showsay_vision.tracking.clip import Clip
from showsay_vision.tracking.mask_propagation import Observation, propagate_mask


@dataclass(frozen=True)
class MoverConfig:
    """Chosen on simulated episodes, and on real clips of hands and robot arms."""

    min_departure: float = 0.25
    full_absence: float = 0.6  # the fraction of vacated pixels that gives a departure of 1
    certain_departure: float = 0.9
    onset_fraction: float = 0.2  # of a mask that differs from the keyframe
    # An arm starts the clip's motion, whereas an object lies still until some of that motion has passed.
    rest_motion_fractions: tuple[float, float] = 0.015, 0.1
    min_object_rest_fraction: float = 0.12  # for a mover to be certainly no arm
    arm_odds: float = 0.15
    depth_arm_exponent: float = 0.25  # with depth, segmentation has already removed most of the arm
    max_tracked_count: int = 5
    max_overlap_fraction: float = 0.3  # of the smaller of two tracked masks
    min_travel_ratio: float = 0.35  # of the square root of a mask's area
    min_displaced_fraction: float = 0.3  # of the frames; a briefer excursion may be a tracking error
    small_area_px: int = 200  # without depth, a smaller mask is more often a reflection or a part
    min_relative_prior: float = 0.55  # of the best mover's score, for another candidate to be tracked


CONFIG = MoverConfig()


@dataclass(frozen=True, eq=False)
class Mover:
    anchor: Observation
    observations: dict[int, Observation]  # as from `propagate_mask`
    score: float
    departure: float  # from 0 to 1, how clearly it left its pixels
    onset: int  # the number of frames from the keyframe until its pixels changed


class ChangeHistory:
    """How each frame differs from the keyframe, which is the first of `frame_indices`.

    Attributes:
        differs, vacated, farther: (T, H, W) masks as in `Change`, in the order of `frame_indices`.
    """

    def __init__(self, clip: Clip, frame_indices: Sequence[int]) -> None:
        self.clip, self.frame_indices = clip, frame_indices
        keyframe = clip.frames[frame_indices[0]]
        if clip.table:  # a dark object without depth lies on the table, so whatever is higher occludes it
            table_depth_m = clip.table.intersect_rays(get_camera_rays(keyframe.camera))
            keyframe = replace(keyframe, depth_m=np.where(keyframe.valid, keyframe.depth_m, table_depth_m))
        shape = len(frame_indices), *keyframe.valid.shape
        self.differs, self.vacated, self.farther = np.zeros((3, *shape), bool)
        for position, index in enumerate(frame_indices):
            change = compare_frames(clip.frames[index], keyframe)
            self.differs[position], self.farther[position] = change.differs, change.farther
            self.vacated[position] = change.vacated
            if clip.table:  # bare table has depth, so a pixel without it shows a dark occluder
                self.vacated[position] &= clip.frames[index].valid

    def find_departure(self, mask: Bools) -> int | None:
        """Return the onset of the masked surface's leaving, or None unless it is gone in the last frame."""
        candidate = _Candidate(Detection(mask, 1), self)
        has_left = candidate.departure > CONFIG.certain_departure and candidate.differing_fractions[-1] > 0.5
        return candidate.onset if has_left else None

    @cached_property
    def vacated_frequency(self) -> Floats:
        """(H, W) the fraction of the later frames in which each pixel is vacated."""
        return np.asarray(self.vacated[len(self.vacated) // 2 :].mean(axis=0, dtype=np.float32))

    @cached_property
    def motion_progress(self) -> Floats:
        """(T,) the fraction of the clip's motion that has passed by each frame."""
        step_indices = np.maximum(self.frame_indices[1:], self.frame_indices[:-1]).astype(int)
        totals = np.append(0, self.clip.changed_counts[step_indices].cumsum())
        return np.asarray(totals / np.maximum(totals[-1], 1))


class _Candidate:
    """A detection in the keyframe, and what became of its pixels."""

    def __init__(self, detection: Detection, history: ChangeHistory) -> None:
        self.detection, self._history = detection, history
        self._window = get_window(detection.mask, 7)
        self._interior = get_interior(detection.mask[self._window])
        self.differing_fractions = self._average_over_region(history.differs, self._interior)

    @cached_property
    def _absences(self) -> Floats:
        """(T,) from -1 to 1. An occluder changes the ring around the mask too, unlike a departure."""
        history, ring = self._history, get_ring(self.detection.mask[self._window], 2, 6)

        def compare_with_ring(masks: Bools) -> Floats:
            return self._average_over_region(masks, self._interior) - self._average_over_region(masks, ring)

        # Without depth, a table of the object's hue resembles a shadow, so any change counts a little.
        weaker = (
            compare_with_ring(history.farther)
            if history.clip.table
            else 0.7 * compare_with_ring(history.differs)
        )
        return np.maximum(compare_with_ring(history.vacated), weaker)

    @cached_property
    def departure(self) -> float:
        return float(np.clip(np.sort(self._absences)[-2:].mean() / CONFIG.full_absence, 0, 1))

    @cached_property
    def onset(self) -> int:
        """The start of the run of changed frames in which it first leaves or is covered."""
        leaving = int(np.argmax(self._absences >= 0.5 * self._absences.max()))
        leaving = int(np.flatnonzero(self.differing_fractions[:leaving] > 0.5).min(initial=leaving))
        return (
            int(np.flatnonzero(self.differing_fractions[:leaving] < CONFIG.onset_fraction).max(initial=0)) + 1
        )

    @cached_property
    def prior(self) -> float:
        rest_fraction = self._history.motion_progress[max(self.onset - 1, 0)]
        rest_odds = np.interp(rest_fraction, CONFIG.rest_motion_fractions, [CONFIG.arm_odds, 1])
        if self._history.clip.table:
            return float(self.detection.score * rest_odds**CONFIG.depth_arm_exponent * self.departure**2)
        # Without depth the detection score is less reliable, and an arm enters from the image's border.
        mask = self.detection.mask
        border_odds = CONFIG.arm_odds if count_pixels(mask[2:-2, 2:-2]) < count_pixels(mask) else 1
        size_odds = min(count_pixels(mask) / CONFIG.small_area_px, 1)
        return float(
            self.detection.score**0.7 * np.sqrt(border_odds * size_odds) * rest_odds * self.departure**2
        )

    def _average_over_region(self, masks: Bools, region: Bools) -> Floats:
        return np.asarray(masks[:, *self._window][:, region].sum(axis=1) / max(count_pixels(region), 1))


def find_movers(detections: Sequence[Detection], history: ChangeHistory) -> list[Mover]:
    """Track the keyframe's detections that left their pixels, and return those that moved, the best first."""
    candidates = [_Candidate(detection, history) for detection in detections]
    candidates = [candidate for candidate in candidates if candidate.departure > CONFIG.min_departure]
    movers: list[Mover] = []
    tracked_masks: list[Bools] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.prior):
        min_prior = CONFIG.min_relative_prior * max((mover.score for mover in movers), default=0)
        if len(tracked_masks) >= CONFIG.max_tracked_count or candidate.prior < min_prior:
            break
        mask = candidate.detection.mask
        if any(_masks_overlap(mask, other) for other in tracked_masks):
            continue
        tracked_masks.append(mask)
        anchor = Observation(history.frame_indices[0], mask)
        observations = propagate_mask(history.clip, anchor, history.frame_indices[1:])
        if score := _score_track(candidate, anchor, observations, history):
            movers.append(Mover(anchor, observations, score, candidate.departure, candidate.onset))
    movers = [mover for mover in movers if not any(_arrives_at(other, mover, history) for other in movers)]
    return sorted(movers, key=lambda mover: -mover.score)


def _arrives_at(mover: Mover, target: Mover, history: ChangeHistory) -> bool:
    """Return whether `target` was disturbed only when `mover` reached it, which makes it a landmark."""
    if mover.onset >= target.onset or mover.score < CONFIG.min_relative_prior * target.score:
        return False
    vicinity = dilate_mask(target.anchor.mask, 2)
    arrival = mover.observations.get(
        history.frame_indices[min(target.onset + 1, len(history.frame_indices) - 1)]
    )
    is_object = history.motion_progress[mover.onset] > CONFIG.min_object_rest_fraction
    return bool(
        is_object and arrival and vicinity[arrival.mask].any() and not vicinity[mover.anchor.mask].any()
    )


def _masks_overlap(first: Bools, second: Bools) -> bool:
    smaller_area_px = min(count_pixels(first), count_pixels(second))
    return count_pixels(first & second) > CONFIG.max_overlap_fraction * smaller_area_px


def _score_track(
    candidate: _Candidate, anchor: Observation, observations: dict[int, Observation], history: ChangeHistory
) -> float:
    """Return 0 for a track that stays, else the prior, discounted if the move is short or was lost."""
    size_px, start_mask = np.sqrt(anchor.area_px), dilate_mask(anchor.mask, 1)
    # An occluded object's visible part shifts too, but it stays within the initial mask.
    travels = [
        np.linalg.norm(observations[index].centroid_px - anchor.centroid_px) / size_px
        for index, differing_fraction in zip(
            history.frame_indices, candidate.differing_fractions, strict=True
        )
        if index in observations
        and differing_fraction > CONFIG.onset_fraction
        and start_mask[observations[index].mask].mean() < 0.8
    ]
    displaced_count = sum(bool(travel > CONFIG.min_travel_ratio) for travel in travels)
    if displaced_count < 2:
        return 0.0
    absent_count = count_pixels(candidate.differing_fractions > 0.6)
    completeness = min(
        displaced_count / max(absent_count, CONFIG.min_displaced_fraction * len(history.frame_indices)), 1
    )
    return float(candidate.prior * np.sqrt(completeness) * min(max(travels), 1))
