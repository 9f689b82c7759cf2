"""Detection of when something moves over the table, in a long recording of many demonstrations."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from showsay.algorithms.activity_intervals import Interval, find_activity_intervals
from showsay.arrays import Bools
from showsay.scene import Camera, Frame
from showsay_vision.geometry.point_cloud import PointCloud, build_point_cloud
from showsay_vision.geometry.table_plane import NoTableError, Table, find_table
from showsay_vision.tracking.stabilization import Stabilizer


@dataclass(frozen=True)
class ActivityConfig:
    """Chosen on simulated episodes."""

    change_level: int = 20  # of 255, in any channel; sensor noise stays below it
    min_active_fraction: float = 0.0008  # of the image: a third of a small object's face
    cut_fraction: float = 0.3  # no hand changes this much at once, so the camera moved or was paused
    table_margin_m: float = 0.15
    min_pause_s: float = 0.8
    min_duration_s: float = 0.5
    padding_s: float = 0.7


CONFIG = ActivityConfig()


def find_active_intervals(frames: Iterable[Frame], camera: Camera) -> list[Interval]:
    """Return the intervals of motion in order, each padded with rest. With depth, only the table counts."""
    times_s, is_active, cut_times_s = [], [], []
    previous: PointCloud | None = None
    table: Table | None = None
    for frame in frames:
        cloud = build_point_cloud(frame, camera)
        previous, reference = cloud, previous or cloud
        if frame.depth_m is None:
            cloud = Stabilizer(reference).align_frame(cloud)
        changed = _find_changed_pixels(cloud, reference)
        is_cut = changed.mean() > CONFIG.cut_fraction
        if frame.depth_m is not None:
            if table is None or is_cut:
                table = None
                with suppress(NoTableError):
                    table = find_table(cloud)
            changed = _keep_above_table(changed, cloud, table) if table else np.zeros_like(changed)
        if is_cut:
            cut_times_s.append(frame.time_s)
        is_active.append(not is_cut and changed.mean() > CONFIG.min_active_fraction)
        times_s.append(frame.time_s)
    return find_activity_intervals(
        np.array(times_s),
        np.array(is_active),
        CONFIG.min_pause_s,
        CONFIG.min_duration_s,
        CONFIG.padding_s,
        cut_times_s,
    )


def _find_changed_pixels(cloud: PointCloud, reference: PointCloud) -> Bools:
    differences = cv2.absdiff(cv2.blur(cloud.rgb, (3, 3)), cv2.blur(reference.rgb, (3, 3)))
    return np.asarray(differences.max(axis=2) > CONFIG.change_level)


def _keep_above_table(changed: Bools, cloud: PointCloud, table: Table) -> Bools:
    if not changed.any():
        return changed
    points_m = table.compute_points(cloud)
    is_raised = cloud.valid & (points_m[2] > table.compute_height_tolerance(cloud.depth_m))
    return np.asarray(changed & is_raised & (table.compute_overhang(points_m) < CONFIG.table_margin_m))
