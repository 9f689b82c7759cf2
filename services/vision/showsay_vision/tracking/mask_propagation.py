"""Propagation of one object's mask through a clip.

Each frame uses the cheapest method that explains it: the object has not left its pixels; its last mask
matches after a translation; or Segment Anything 2's video memory segments it in a crop.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from showsay.arrays import Bools, Floats
from showsay_vision.appearance.color import compare_histograms, compute_opponent_histogram, quantize_colors
from showsay_vision.masks import (
    count_pixels,
    dilate_mask,
    erode_mask,
    get_bounding_box,
    get_centroid,
    get_interior,
    get_window,
    remove_specks,
)
from showsay_vision.models.sam import TRACKING_SIDE_PX, TrackingCrop
from showsay_vision.models.sam_parts import MEMORY_FRAME_COUNT
from showsay_vision.tracking.change_detection import compare_frames, compute_level_difference
from showsay_vision.tracking.clip import Clip


@dataclass(frozen=True)
class PropagationConfig:
    max_vacated_fraction: float = 0.12  # of its mask, for an object to count as stationary
    search_radius_px: int = 56
    match_level: int = 28  # of 255; a template pixel within it is an inlier
    min_inlier_fraction: float = 0.7  # for a translation to be accepted without the network
    keyframe_interval_s: float = 0.55  # after which the network runs even if the template matches
    crop_scale: float = 2.5  # side of the crop, as a multiple of the object's longer side
    min_crop_px: int = 48
    min_color_similarity: float = 0.45
    min_dynamic_fraction: float = 0.3  # of a mask; the rest may match the background that it covers
    confident_iou: float = 0.6
    min_area_px: int = 8
    max_growth_ratio: float = 1.8
    min_solid_height_m: float = 0.04
    depth_lag_px: int = 4
    retry_interval_s: float = 0.25  # between attempts to find a lost object


CONFIG = PropagationConfig()


@dataclass(frozen=True, eq=False)
class Observation:
    """An object's visible pixels in one frame."""

    frame_index: int
    mask: Bools  # (H, W)
    is_segmented: bool = True  # False if the mask is a translated copy of an earlier one

    @cached_property
    def centroid_px(self) -> Floats:
        return get_centroid(self.mask)

    @cached_property
    def area_px(self) -> int:
        return count_pixels(self.mask)


def propagate_mask(clip: Clip, anchor: Observation, frame_indices: Sequence[int]) -> dict[int, Observation]:
    """Follow an object from its anchor through `frame_indices`, which may run backward.

    Returns:
        By frame index, the observation that holds there. While the object is stationary, that is one from
        an earlier frame. Frames in which it is lost are absent.
    """
    propagator = _Propagator(clip, anchor)
    observations = {anchor.frame_index: anchor}
    for frame_index in frame_indices:
        if observation := propagator.advance_to(frame_index):
            observations[frame_index] = observation
    return observations


class _Propagator:
    def __init__(self, clip: Clip, anchor: Observation) -> None:
        self._clip, self._anchor = clip, anchor
        self._latest = self._keyframe = anchor
        self._velocity_px: Floats = np.zeros(2)  # per frame
        self._failure_time_s: float | None = None
        self._histogram = self._compute_histogram(anchor)
        self._crop_px = max(
            CONFIG.crop_scale * np.ptp(get_bounding_box(anchor.mask), axis=0).max(), CONFIG.min_crop_px
        )
        self._is_solid = self._measure_height(anchor) > CONFIG.min_solid_height_m
        self._memories: list[Floats] = []

    def advance_to(self, frame_index: int) -> Observation | None:
        """Return the observation that holds in the next frame, or None if the object is not found."""
        if self._is_stationary(frame_index):
            self._velocity_px, self._failure_time_s = np.zeros(2), None
            return self._latest
        time_s = self._clip.times_s[frame_index]
        is_waiting = (
            self._failure_time_s is not None and abs(time_s - self._failure_time_s) < CONFIG.retry_interval_s
        )
        if is_waiting and 0 < frame_index < len(self._clip.frames) - 1:
            return None
        observation = self._locate_object(frame_index)
        if observation is None:
            self._velocity_px, self._failure_time_s = np.zeros(2), time_s
            return None
        is_consecutive = self._failure_time_s is None
        self._velocity_px = (observation.centroid_px - self._latest.centroid_px) * is_consecutive
        self._latest, self._failure_time_s = observation, None
        return observation

    def _is_stationary(self, frame_index: int) -> bool:
        frames, window = self._clip.frames, get_window(self._latest.mask, 2)
        change = compare_frames(frames[frame_index], frames[self._latest.frame_index], window)
        mask = self._latest.mask[window]
        # An occluder changes the color too, unlike the object's own motion toward the camera.
        approached = erode_mask(change.nearer, 1) & ~change.differs
        return bool(
            (change.vacated | approached)[mask].mean() < CONFIG.max_vacated_fraction
            and change.differs[mask].mean() < 0.7
        )

    def _locate_object(self, frame_index: int) -> Observation | None:
        # The object can only be where the image has changed, or where it started.
        frame, reference = self._clip.frames[frame_index], self._clip.frames[self._anchor.frame_index]
        change = compare_frames(frame, reference)
        dynamic = dilate_mask(change.differs | change.nearer, 1)
        if self._is_solid:  # then depth changes too, unlike under a shadow; the margin allows for lag
            dynamic &= dilate_mask(change.nearer | ~frame.valid | ~reference.valid, CONFIG.depth_lag_px)
        dynamic |= self._anchor.mask
        matched, inlier_fraction = self._match_template(frame_index, dynamic)
        age_s = abs(self._clip.times_s[frame_index] - self._clip.times_s[self._keyframe.frame_index])
        is_recent = age_s < CONFIG.keyframe_interval_s
        if matched and inlier_fraction > CONFIG.min_inlier_fraction and is_recent:
            return matched
        center_px = self._latest.centroid_px + self._velocity_px
        if matched and inlier_fraction > CONFIG.min_inlier_fraction / 2:
            center_px = matched.centroid_px
        observation = self._segment_at_point(frame_index, center_px, dynamic)
        if observation is None:
            peak_px = self._find_color_peak(frame_index, change.changed)
            was_lost = self._failure_time_s is not None
            if was_lost:  # the recent memories show it occluded, or show the wrong object
                self._memories = self._memories[:1] * MEMORY_FRAME_COUNT
            if peak_px is not None and (was_lost or np.abs(peak_px - center_px).max() > self._crop_px / 4):
                observation = self._segment_at_point(frame_index, peak_px, dynamic)
        if observation is None and inlier_fraction > CONFIG.min_inlier_fraction:
            return matched
        return observation

    def _match_template(self, frame_index: int, dynamic: Bools) -> tuple[Observation | None, float]:
        """Find the translation of the last keyframe's mask that fits best, and its fraction of inliers."""
        rows, columns = window = get_window(self._keyframe.mask)
        template, mask = (
            self._clip.frames[self._keyframe.frame_index].rgb[window],
            self._keyframe.mask[window],
        )
        predicted_px = self._latest.centroid_px + self._velocity_px - self._keyframe.centroid_px
        corner_px = np.array([columns.start, rows.start]) + predicted_px
        left, top = np.rint(corner_px - CONFIG.search_radius_px).astype(int).clip(0)
        right, bottom = np.rint(corner_px + CONFIG.search_radius_px).astype(int).clip(0) + mask.shape[::-1]
        rgb = self._clip.frames[frame_index].rgb
        region = rgb[top:bottom, left:right]
        if region.shape[0] < mask.shape[0] or region.shape[1] < mask.shape[1]:
            return None, 0.0
        weights = get_interior(mask).astype(np.float32)
        errors = cv2.matchTemplate(region, template, cv2.TM_SQDIFF, mask=weights.astype(np.uint8))
        static = (~dynamic[top:bottom, left:right]).astype(np.float32)
        errors = errors + 3 * CONFIG.match_level**2 * cv2.matchTemplate(static, weights, cv2.TM_CCORR)
        offsets_px = (
            np.indices(errors.shape) + np.array([top - corner_px[1], left - corner_px[0]])[:, None, None]
        )
        errors = errors / weights.sum() + 0.3 * np.square(offsets_px).sum(axis=0)
        row, column = np.add(np.unravel_index(errors.argmin(), errors.shape), (top, left))
        target = np.s_[row : row + mask.shape[0], column : column + mask.shape[1]]
        inliers = (compute_level_difference(rgb[target], template) < CONFIG.match_level) & dynamic[target]
        translated = np.zeros_like(dynamic)
        translated[target] = mask
        return Observation(frame_index, translated, is_segmented=False), float(inliers[weights > 0].mean())

    def _find_color_peak(self, frame_index: int, changed: Bools) -> Floats | None:
        """Return the x and y where changed pixels of the object's colors are densest, by back-projection."""
        bins = quantize_colors(self._clip.frames[frame_index].rgb)
        changed_counts = compute_opponent_histogram(bins[changed]) * count_pixels(changed)
        object_counts = self._histogram * self._anchor.area_px
        likelihood = np.minimum(object_counts / (changed_counts + 0.01 * object_counts.max()), 1)
        side_px = round(np.sqrt(self._anchor.area_px)) | 1
        density = cv2.blur((likelihood[bins] * changed).astype(np.float32), (side_px, side_px))
        _, peak, _, location = cv2.minMaxLoc(density)
        return np.array(location, float) if peak > 0.1 else None

    def _segment_at_point(self, frame_index: int, center_px: Floats, dynamic: Bools) -> Observation | None:
        if not self._memories:
            crop, to_crop = self._encode_crop(self._anchor.frame_index, self._anchor.centroid_px)
            self._memories = [crop.encode_memory(_warp_mask(self._anchor.mask, to_crop))] * MEMORY_FRAME_COUNT
        crop, to_crop = self._encode_crop(frame_index, center_px)
        prediction = crop.predict_from_memory(self._memories)
        if prediction.presence_logit < 0:
            return None
        # A sudden growth is the arm joining the mask.
        max_area_px = CONFIG.max_growth_ratio * max(
            self._anchor.area_px, min(self._keyframe.area_px, 2 * self._anchor.area_px)
        )
        best, best_score, recent_histogram = None, 0.0, self._compute_histogram(self._keyframe)
        for logits, predicted_iou in zip(prediction.logits, prediction.ious.tolist(), strict=True):
            logits = cv2.resize(logits, (TRACKING_SIDE_PX, TRACKING_SIDE_PX))
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            mask = cv2.warpAffine(logits, to_crop, dynamic.shape[::-1], flags=flags) > 0
            candidate = Observation(frame_index, remove_specks(mask, 0.15))
            if not CONFIG.min_area_px <= candidate.area_px <= max_area_px:
                continue
            histogram = self._compute_histogram(candidate)
            similarity = compare_histograms(self._histogram, histogram)
            if predicted_iou > CONFIG.confident_iou:  # rotation reveals new colors gradually
                similarity = max(similarity, 0.8 * compare_histograms(recent_histogram, histogram))
            score = similarity**2 * (predicted_iou + 0.3)
            is_dynamic = dynamic[candidate.mask].mean() > CONFIG.min_dynamic_fraction
            if is_dynamic and similarity > CONFIG.min_color_similarity and score > best_score:
                best, best_score = candidate, score
        if best is not None:
            self._keyframe = best
            memory = crop.encode_memory(_warp_mask(best.mask, to_crop))
            self._memories = [self._memories[0], *self._memories[2:], memory]
        return best

    def _encode_crop(self, frame_index: int, center_px: Floats) -> tuple[TrackingCrop, Floats]:
        """Return the encoded crop around `center_px`, and the (2, 3) transform from the frame into it."""
        scale = TRACKING_SIDE_PX / self._crop_px
        to_crop = np.column_stack([scale * np.eye(2), TRACKING_SIDE_PX / 2 - scale * np.rint(center_px)])
        size = TRACKING_SIDE_PX, TRACKING_SIDE_PX
        rgb = cv2.warpAffine(self._clip.frames[frame_index].rgb, to_crop, size, borderValue=(128, 128, 128))
        return TrackingCrop(np.asarray(rgb, np.uint8)), to_crop

    def _measure_height(self, observation: Observation) -> float:
        """Return the median height of the observed surface above the table; 0 without depth."""
        frame, table = self._clip.frames[observation.frame_index], self._clip.table
        readings = observation.mask & frame.valid
        return float(np.median(table.compute_points(frame)[2, readings])) if table and readings.any() else 0.0

    def _compute_histogram(self, observation: Observation) -> Floats:
        window = get_window(observation.mask, 1)
        bins = quantize_colors(self._clip.frames[observation.frame_index].rgb[window])
        return compute_opponent_histogram(bins[get_interior(observation.mask[window])])


def _warp_mask(mask: Bools, to_crop: Floats) -> Bools:
    size = TRACKING_SIDE_PX, TRACKING_SIDE_PX
    return np.asarray(cv2.warpAffine(mask.astype(np.float32), to_crop, size) > 0.5)
