"""A recording to one track for each object, from color and optional depth."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Pixels
from showsay.scene import Camera, Frame, MaskContour, Scene
from showsay_vision.appearance.embeddings import AppearanceEncoder, MaskedView
from showsay_vision.geometry.object_shape import measure_shapes
from showsay_vision.masks import dilate_mask, resize_mask
from showsay_vision.scene_builder import PerceivedObject, build_scene, locate_in_image_plane, scale_to_camera
from showsay_vision.segmentation.evidence import Evidence, gather_evidence
from showsay_vision.segmentation.segmenter import detect_candidates, is_airborne, select_objects
from showsay_vision.tracking.clip import Clip, load_clip
from showsay_vision.tracking.mask_propagation import Observation
from showsay_vision.tracking.mover_detection import ChangeHistory, Mover, find_movers
from showsay_vision.tracking.trajectories import find_entered_container, lift_observations


@dataclass(frozen=True)
class TrackerConfig:
    min_detection_score: float = 0.02  # a hand on an object lowers its score, but it may still be the mover
    min_confident_score: float = 0.3  # of a mover, below which the clip is also tracked from its last frame
    min_unambiguous_score: float = 0.2  # a weaker mover is as often a hand or a reflection
    min_second_score_ratio: float = 0.6  # of the best mover's score, for a second mover to be reported
    min_second_departure: float = 0.85
    min_second_travel_ratio: float = 0.5  # of the best mover's travel; a shorter move is a nudge
    onset_tolerance: int = 3  # frames
    touch_radius_px: int = 3
    min_busy_frame_count: int = 4  # a clip with fewer shows no demonstration
    max_lost_fraction: float = 0.5  # of a mover's frames, from its first displacement to the end of activity
    min_view_area_ratio: float = 0.7  # of the anchor's area, for another view of a mover to be embedded


CONFIG = TrackerConfig()


@dataclass(frozen=True, eq=False)
class _Pass:
    """The result of segmenting one keyframe, and tracking from it to the other end of the clip."""

    frame_index: int
    rgb: Pixels
    evidence: Evidence
    movers: list[Mover]
    stationary_masks: list[Bools]
    is_uncertain: bool  # something moved, but no object was followed convincingly

    @property
    def score(self) -> float:
        return self.movers[0].score if self.movers else 0.0


@dataclass(frozen=True, eq=False)
class _TrackedObject:
    anchor: Observation  # in the keyframe
    observations: dict[int, Observation]  # by frame index
    moved: bool


def track_objects(
    frames: Iterable[Frame], camera: Camera, encoder: AppearanceEncoder | None, *, with_contours: bool = False
) -> Scene:
    """Find the objects of a recording, and follow those that are moved.

    Args:
        frames: In order, at about 10 a second.
        camera: Its intrinsics. Without depth, only the size is used, and frames may be smaller.
        encoder: None to leave out embeddings and thumbnails.
        with_contours: Whether to fill `Scene.contours`.

    Returns:
        The objects from left to right. `Scene.ambiguity` names the cause if what moved is uncertain.

    Raises:
        BadInputError: The recording is empty, blank or inconsistent, or its depth shows no table.
    """
    clip = load_clip(frames, camera)
    frame_indices = list(range(len(clip.frames)))
    result = _run_pass(clip, frame_indices, clip.first_rgb)
    # An object that a hand holds or hides at the start may be free at the end.
    if result.score < CONFIG.min_confident_score and clip.is_busy.sum() >= CONFIG.min_busy_frame_count:
        backward = _run_pass(clip, frame_indices[::-1], clip.frames[-1].rgb)
        result = backward if backward.score > result.score else result
    tracked_objects = [
        _TrackedObject(mover.anchor, mover.observations, moved=True) for mover in result.movers
    ]
    for mask in result.stationary_masks:
        anchor = Observation(result.frame_index, mask)
        tracked_objects.append(_TrackedObject(anchor, dict.fromkeys(frame_indices, anchor), moved=False))
    objects = _build_objects(tracked_objects, result, clip, camera)
    ambiguity = _describe_ambiguity(objects[: len(result.movers)], result, clip)
    order = sorted(range(len(objects)), key=lambda index: objects[index].positions_m[0, 0])
    scene = build_scene([objects[index] for index in order], clip.table, camera, encoder)
    contours = (
        _trace_contours([tracked_objects[index] for index in order], clip, camera) if with_contours else ()
    )
    return replace(scene, ambiguity=ambiguity, contours=tuple(contours))


def _run_pass(clip: Clip, frame_indices: Sequence[int], rgb: Pixels) -> _Pass:
    history = ChangeHistory(clip, frame_indices)
    evidence = gather_evidence(clip.frames[frame_indices[0]], clip.table)
    candidates = detect_candidates(rgb, evidence, history.vacated_frequency)
    supported = [
        candidate
        for candidate in candidates
        if candidate.score > CONFIG.min_detection_score and not is_airborne(candidate.mask, evidence)
    ]
    movers = _drop_hands(find_movers(supported, history), evidence)
    movers = [mover for mover in movers if mover is movers[0] or _is_second_mover(mover, movers[0])]
    masks = select_objects(candidates, evidence, [mover.anchor.mask for mover in movers])
    onsets = [history.find_departure(mask) for mask in masks]
    # What has left no later than the mover was the hand, or the mover's shadow.
    last_onset = movers[0].onset + CONFIG.onset_tolerance if movers else -1
    stationary_masks = [
        mask for mask, onset in zip(masks, onsets, strict=True) if onset is None or onset > last_onset
    ]
    is_convincing = bool(movers) and movers[0].score >= CONFIG.min_unambiguous_score
    is_uncertain = not is_convincing and (bool(movers) or any(onset is not None for onset in onsets))
    return _Pass(frame_indices[0], rgb, evidence, movers, stationary_masks, is_uncertain)


def _drop_hands(movers: list[Mover], evidence: Evidence) -> list[Mover]:
    """Of movers that touch each other in the keyframe, keep the lowest: the others are the hand on it."""
    if evidence.surface is None or len(movers) < 2:
        return movers
    heights_m = np.where(evidence.surface.cloud.valid, evidence.surface.points_m[2], 0)
    by_height = sorted(movers, key=lambda mover: float(np.median(heights_m[mover.anchor.mask])))
    touched, hands = np.zeros_like(evidence.background), []
    for mover in by_height:
        if (mover.anchor.mask & touched).any():
            hands.append(mover)
        touched |= dilate_mask(mover.anchor.mask, CONFIG.touch_radius_px)
    return [mover for mover in movers if mover not in hands]


def _is_second_mover(mover: Mover, best: Mover) -> bool:
    """Return whether `mover` is comparable enough to the `best` one to be reported too."""
    return (
        mover.departure > CONFIG.min_second_departure
        and mover.onset >= best.onset  # what starts earlier is the arm
        and mover.score >= CONFIG.min_second_score_ratio * best.score
        and _measure_travel(mover) >= CONFIG.min_second_travel_ratio * _measure_travel(best)
    )


def _measure_travel(mover: Mover) -> float:
    centroids_px = [observation.centroid_px for observation in mover.observations.values()]
    return float(np.hypot(*np.ptp(centroids_px, axis=0)))


def _build_objects(
    tracked_objects: Sequence[_TrackedObject], result: _Pass, clip: Clip, camera: Camera
) -> list[PerceivedObject]:
    """Measure `tracked_objects`, of which the movers come first."""
    surface, mover_count = result.evidence.surface, len(result.movers)
    shapes = measure_shapes([tracked.anchor.mask for tracked in tracked_objects], surface) if surface else []
    objects = []
    for index, tracked in enumerate(tracked_objects):
        anchor, observations = tracked.anchor, tracked.observations
        frame_indices = sorted(observations)
        times_s = clip.times_s[frame_indices]
        shape = shapes[index] if shapes else None
        if shape and clip.table:
            positions_m = np.tile(shape.center_m, (len(times_s), 1))
            if tracked.moved:
                positions_m += lift_observations(observations, anchor, clip, clip.table)
                area_ratio = observations[frame_indices[-1]].area_px / anchor.area_px
                end_m = find_entered_container(positions_m[-1], area_ratio, shape, shapes[mover_count:])
                if end_m is not None:
                    times_s, positions_m = _end_at(times_s, positions_m, end_m, clip)
        else:
            centroids_px = np.array([observations[frame_index].centroid_px for frame_index in frame_indices])
            positions_m = locate_in_image_plane(centroids_px, clip.frames[0].camera, camera)
        views = [
            (result.rgb, resize_mask(anchor.mask, result.rgb.shape)),
            *_select_views(anchor, observations, clip),
        ]
        objects.append(PerceivedObject(times_s, positions_m, views, shape, tracked.moved))
    return objects


def _end_at(times_s: Floats, positions_m: Floats, end_m: Floats, clip: Clip) -> tuple[Floats, Floats]:
    """Move the samples after the last displacement, and any unobserved frames, to `end_m`."""
    is_resting = np.linalg.norm(positions_m - positions_m[-1], axis=1) < 1e-3
    retained_count = min(
        int(np.flatnonzero(~is_resting).max(initial=0)) + 2, np.searchsorted(times_s, clip.times_s[-1])
    )
    later_s = clip.times_s[clip.times_s > times_s[retained_count - 1]]
    return (
        np.concatenate([times_s[:retained_count], later_s]),
        np.vstack([positions_m[:retained_count], np.tile(end_m, (len(later_s), 1))]),
    )


def _select_views(anchor: Observation, observations: dict[int, Observation], clip: Clip) -> list[MaskedView]:
    """Return the last view that shows most of the object, which may have been rotated."""
    views = [
        (clip.frames[observation.frame_index].rgb, observation.mask)
        for observation in observations.values()
        if observation is not anchor
        and observation.is_segmented
        and observation.area_px > CONFIG.min_view_area_ratio * anchor.area_px
    ]
    return views[-1:]


def _describe_ambiguity(movers: Sequence[PerceivedObject], result: _Pass, clip: Clip) -> str:
    """Return why it is uncertain what moved, or "" if it is certain."""
    if result.is_uncertain:
        return (
            "Something moved, but no object could be followed with confidence."
            " Start with the hand clear of the object, and keep the object in view."
        )
    if clip.truncation_reason:
        return clip.truncation_reason
    if len(movers) > 1:
        return f"{len(movers)} objects moved. Move one object at a time."
    if not movers:
        return ""
    (mover,) = movers
    is_displaced = np.linalg.norm(mover.positions_m - mover.positions_m[0], axis=1) > 1e-3
    start_s = mover.times_s[max(int(is_displaced.argmax()) - 1, 0)]
    active_s = clip.times_s[clip.is_busy & (clip.times_s > start_s)]
    lost_s = np.setdiff1d(active_s, mover.times_s)
    if len(lost_s) > CONFIG.max_lost_fraction * len(active_s):
        return (
            f"The moved object was lost at {lost_s[0]:.1f} s, and is missing from {len(lost_s)} of"
            f" {len(active_s)} frames of its motion. Keep it in view, and hold it so that it shows."
        )
    return ""


def _trace_contours(
    tracked_objects: Sequence[_TrackedObject], clip: Clip, camera: Camera
) -> Iterator[MaskContour]:
    for track_id, tracked in enumerate(tracked_objects, 1):
        for frame_index, observation in sorted(tracked.observations.items()):
            polygons, _ = cv2.findContours(
                observation.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_L1
            )
            for polygon in polygons:
                points_px = scale_to_camera(polygon[:, 0].astype(float), clip.frames[0].camera, camera)
                yield MaskContour(track_id, float(clip.times_s[frame_index]), points_px)
