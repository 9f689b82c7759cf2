"""Candidate object masks: groups of depth patches, and Segment Anything's answers to prompts."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Pixels
from showsay_vision.masks import (
    compute_iou,
    count_pixels,
    dilate_mask,
    fill_holes,
    get_bounding_box,
    get_window,
    iterate_components,
    remove_specks,
)
from showsay_vision.models.sam import MaskPrediction, PromptableImage
from showsay_vision.segmentation.evidence import Evidence
from showsay_vision.segmentation.patch_affinity import PatchHierarchy, measure_grouping


@dataclass(frozen=True)
class ProposalConfig:
    max_box_count: int = 40
    max_point_count: int = 32
    min_area_px: int = 16
    max_area_fraction: float = 0.3  # of the image; anything larger is the table or a wall
    min_group_score: float = 0.3  # the product of a group's expected precision and recall
    min_solid_fraction: float = 0.75  # of a mask in depth patches, for table-colored pixels to be trimmed
    max_hole_fraction: float = 0.05
    duplicate_iou: float = 0.9
    min_point_salience: float = 1.0


CONFIG = ProposalConfig()


@dataclass(eq=False)
class Proposal:
    """The confidences are Segment Anything's predicted IoU, discounted by how much the mask differs."""

    mask: Bools  # (H, W)
    box_confidence: float = 0.0
    point_confidence: float = 0.0
    stability: float = 0.0  # IoU of the model's mask between a higher and a lower logit threshold


def generate_proposals(
    rgb: Pixels, evidence: Evidence, hierarchy: PatchHierarchy | None, priority: Floats | None = None
) -> list[Proposal]:
    """Return overlapping candidate masks of parts, wholes and groups, at the working resolution.

    Args:
        rgb: The frame at its full resolution.
        evidence: Of the same frame.
        hierarchy: Of the frame's depth patches; None without depth.
        priority: (H, W) in [0, 1]. Point prompts go first where it is high.
    """
    if not evidence.foreground.any():
        return []
    generator = _ProposalGenerator(rgb, evidence)
    for group in _select_groups(hierarchy) if hierarchy else ():
        generator.add_group(np.isin(evidence.labels, group, kind="table"))
    components = iterate_components(evidence.foreground, CONFIG.min_area_px)
    for component in sorted(components, key=count_pixels, reverse=True):
        generator.prompt_box(component)
    generator.prompt_points(priority)
    return generator.proposals


def _select_groups(hierarchy: PatchHierarchy) -> list[list[int]]:
    """Return the nodes of the hierarchy that may be whole objects, the likeliest first."""
    scored = []
    for group in hierarchy.groups:
        covered_px = np.zeros(len(hierarchy.areas_px))
        covered_px[group] = hierarchy.areas_px[group]
        precision, recall = measure_grouping(covered_px, hierarchy)
        if covered_px.sum() >= CONFIG.min_area_px and precision * recall > CONFIG.min_group_score:
            scored.append((precision * recall * np.log(covered_px.sum()), group))
    return [group for _, group in sorted(scored, reverse=True)]


class _ProposalGenerator:
    def __init__(self, rgb: Pixels, evidence: Evidence) -> None:
        self.proposals: list[Proposal] = []
        self._evidence = evidence
        self._patch_areas = np.bincount(evidence.labels.ravel()).clip(1)
        self._boxes: list[Floats] = []
        # Cropping to the foreground gives small objects more of the model's low resolution.
        self._window = rows, columns = get_window(evidence.foreground, margin_px=16)
        self._origin = np.array([columns.start, rows.start])
        self._size = np.array([columns.stop, rows.stop]) - self._origin
        scale = np.divide(rgb.shape[1::-1], evidence.labels.shape[::-1])
        corners = np.array([self._origin, self._origin + self._size])
        (left, top), (right, bottom) = np.rint(corners * scale).astype(int)
        self._image = PromptableImage(rgb[top:bottom, left:right])

    def add_group(self, group: Bools) -> None:
        self._add_proposal(Proposal(group))
        self.prompt_box(group)

    def prompt_box(self, mask: Bools) -> None:
        box = get_bounding_box(mask)
        tolerance_px = 1 + 0.08 * (box[1] - box[0])
        is_repeated = any((np.abs(box - other) <= tolerance_px).all() for other in self._boxes)
        if is_repeated or len(self._boxes) >= CONFIG.max_box_count:
            return
        self._boxes.append(box)
        prediction = self._image.predict_from_box((box - self._origin) / self._size)
        for mask, confidence, stability in self._decode_masks(prediction):
            self._add_proposal(Proposal(mask, box_confidence=confidence, stability=stability))

    def prompt_points(self, priority: Floats | None) -> None:
        """Prompt at the deepest foreground pixel that no earlier point's smallest mask covers."""
        evidence = self._evidence
        salience = np.where(evidence.labels > 0, 3, np.minimum(evidence.salience, 3)) * evidence.foreground
        remaining = np.asarray(cv2.GaussianBlur(salience.astype(np.float32), (0, 0), 1.5), np.float32)
        remaining *= (remaining > CONFIG.min_point_salience) & evidence.foreground
        remaining *= 1 + 0.1 * np.sqrt(
            cv2.distanceTransform((remaining > 0).astype(np.uint8), cv2.DIST_L2, 3)
        )
        if priority is not None:
            remaining *= 1 + 4 * priority
        for _ in range(CONFIG.max_point_count):
            if not remaining.any():
                return
            row, column = divmod(int(remaining.argmax()), remaining.shape[1])
            point = (np.array([column, row]) + 0.5 - self._origin) / self._size
            answers = list(self._decode_masks(self._image.predict_from_point(point)))
            covered = np.zeros(remaining.shape, bool)
            covered[row, column] = True
            if answers:
                covered |= max(answers, key=lambda answer: answer[1])[0]
            for mask, confidence, stability in answers:
                self._add_proposal(Proposal(mask, point_confidence=confidence, stability=stability))
            remaining[dilate_mask(covered, 3)] = 0
            remaining[max(row - 12, 0) : row + 13, max(column - 12, 0) : column + 13] *= 0.6

    def _decode_masks(self, prediction: MaskPrediction) -> Iterator[tuple[Bools, float, float]]:
        for logits, predicted_iou in zip(prediction.logits, prediction.ious.tolist(), strict=True):
            raw_mask = np.zeros(self._evidence.labels.shape, bool)
            raw_mask[self._window] = cv2.resize(logits, self._size.tolist()) > 0
            if not CONFIG.min_area_px <= count_pixels(raw_mask) <= CONFIG.max_area_fraction * raw_mask.size:
                continue
            mask = self._snap_to_depth(raw_mask)
            stability = count_pixels(logits > 1) / max(count_pixels(logits > -1), 1)
            if count_pixels(mask) >= CONFIG.min_area_px:
                yield mask, predicted_iou * compute_iou(mask, raw_mask), stability

    def _snap_to_depth(self, raw_mask: Bools) -> Bools:
        """Complete the patches that the mask mostly covers, and drop those that it barely enters."""
        evidence, mask = self._evidence, raw_mask.copy()
        window = get_window(raw_mask, margin_px=12)
        labels = evidence.labels[window]
        coverage = np.bincount(labels[mask[window]], minlength=len(self._patch_areas)) / self._patch_areas
        coverage[0] = 0.5
        mask[window] |= (coverage > 0.7)[labels]
        mask[window] &= (coverage > 0.2)[labels]
        if count_pixels(mask[window] & (labels > 0)) > CONFIG.min_solid_fraction * count_pixels(mask):
            mask[window] &= evidence.foreground[window]
        mask[window] = fill_holes(remove_specks(mask[window], 0.1), CONFIG.max_hole_fraction)
        return mask

    def _add_proposal(self, proposal: Proposal) -> None:
        """Add a proposal, or merge its confidences into a duplicate's."""
        window, area = get_window(proposal.mask), count_pixels(proposal.mask)
        for other in self.proposals:
            shared = count_pixels(proposal.mask[window] & other.mask[window])
            if shared > 0.5 * area:
                iou = shared / (area + count_pixels(other.mask) - shared)
                if iou > CONFIG.duplicate_iou:
                    other.box_confidence = max(other.box_confidence, proposal.box_confidence)
                    other.point_confidence = max(other.point_confidence, proposal.point_confidence)
                    other.stability = max(other.stability, proposal.stability)
                    return
        self.proposals.append(proposal)
