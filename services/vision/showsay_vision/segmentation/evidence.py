"""Per-pixel evidence of where objects are."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from showsay.arrays import Bools, Floats, Ints, Pixels
from showsay_vision.appearance.color import compute_color_distance, quantize_colors
from showsay_vision.geometry.point_cloud import PointCloud, get_camera_rays
from showsay_vision.geometry.surface_patches import Surface, analyze_surface
from showsay_vision.geometry.table_plane import Table
from showsay_vision.masks import dilate_mask, erode_mask
from showsay_vision.segmentation.background import find_background
from showsay_vision.segmentation.patch_summaries import PatchSummaries, summarize_patches
from showsay_vision.segmentation.weights import SegmentationWeights, load_weights


@dataclass(frozen=True)
class EvidenceConfig:
    """Lengths in pixels are at the working resolution."""

    backdrop_window_px: int = 51  # a median over this window removes objects from the table's color
    unseen_table_margin_m: float = 0.05  # beyond the table's edge, for pixels that have depth
    grasp_inset_m: float = 0.03  # inside the table's edge
    max_grasp_height_m: float = 0.15
    max_contact_height_m: float = 0.035  # below which a limb touches the table
    grasp_radius_px: int = 20  # around a contact


CONFIG = EvidenceConfig()


@dataclass(frozen=True, eq=False)
class Evidence:
    """All arrays are (H, W) at the working resolution."""

    cloud: PointCloud
    surface: Surface | None  # None without depth
    patches: PatchSummaries | None
    color_bins: Ints
    salience: Floats  # color distance from the surrounding table; over 1 is more than a shadow
    gradient: Floats  # magnitude of the color gradient, in levels per pixel
    background: Bools  # people, robots and the room
    table_mask: Bools  # the pixels whose rays meet the table; all of them without a table
    workspace: Bools  # the table and what stands on it, even in a hand
    labels: Ints  # convex patches that may belong to objects; 0 elsewhere

    @cached_property
    def salient(self) -> Bools:
        return self.salience > 1

    @cached_property
    def foreground(self) -> Bools:
        return (self.labels > 0) | (self.workspace & self.salient)


def gather_evidence(
    cloud: PointCloud, table: Table | None, weights: SegmentationWeights | None = None
) -> Evidence:
    """Compute the evidence of one frame. Without a table, the whole image is the workspace.

    `weights` default to those that ship with the service.
    """
    shape, color_bins = cloud.depth_m.shape, quantize_colors(cloud.rgb)
    surface, patches, labels = None, None, np.zeros(shape, np.intp)
    background, workspace, bare_table = np.zeros(shape, bool), np.ones(shape, bool), np.ones(shape, bool)
    table_mask = np.ones(shape, bool) if table is None else _project_table(cloud, table)
    if table is not None:
        surface = analyze_surface(cloud, table)
        patches = summarize_patches(surface, color_bins)
        background = find_background(surface, patches, weights or load_weights())
        labels = np.where(background, 0, surface.labels)
        grasp = _find_grasp(background, surface)
        workspace = (labels > 0) | grasp | (table_mask & ~dilate_mask(background, 2))
        bare_table = erode_mask(surface.level, 1) & workspace
    salience = compute_color_distance(cloud.rgb, _estimate_backdrop(cloud.rgb, bare_table))
    ranges = cv2.morphologyEx(cloud.rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    gradient = np.asarray(ranges.max(axis=2), np.float32) / 2
    return Evidence(
        cloud=cloud,
        surface=surface,
        patches=patches,
        color_bins=color_bins,
        salience=salience,
        gradient=gradient,
        background=background,
        table_mask=table_mask,
        workspace=workspace,
        labels=labels,
    )


def _find_grasp(background: Bools, surface: Surface) -> Bools:
    """Return the ends of limbs that touch the table, which may include an object in the hand."""
    heights_m = surface.points_m[2]
    limbs = (
        background
        & surface.raised
        & (surface.overhang_m < -CONFIG.grasp_inset_m)
        & (heights_m < CONFIG.max_grasp_height_m)
    )
    contacts = erode_mask(limbs, 1) & (heights_m < CONFIG.max_contact_height_m)
    return dilate_mask(limbs & dilate_mask(contacts, CONFIG.grasp_radius_px), 2)


def _project_table(cloud: PointCloud, table: Table) -> Bools:
    """Return the pixels whose rays meet the table, whether or not they have depth."""
    rays = get_camera_rays(cloud.camera)
    points_m = table.transform_from_camera(rays * table.intersect_rays(rays))
    return table.compute_overhang(points_m) < np.where(cloud.valid, CONFIG.unseen_table_margin_m, 0)


def _estimate_backdrop(rgb: Pixels, bare_table: Bools) -> Pixels:
    """Return the image of the table without its objects, by normalized convolution and a median filter."""
    weights = bare_table.astype(np.float32) + 1e-4
    window = CONFIG.backdrop_window_px, CONFIG.backdrop_window_px
    sums = cv2.blur(cv2.blur(np.dstack([rgb * weights[..., None], weights]), window), window)
    filled = np.where(bare_table[..., None], rgb, (sums[..., :3] / sums[..., 3:]).astype(np.uint8))
    return np.asarray(cv2.medianBlur(filled, CONFIG.backdrop_window_px), np.uint8)
