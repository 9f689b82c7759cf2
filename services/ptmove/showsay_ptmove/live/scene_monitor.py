"""Keeps a live camera's scene current in the background, so that a command need not wait for vision."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from showsay.algorithms.change_detection import has_significant_change
from showsay.arrays import Bools, Floats
from showsay.domain.time_span import Span
from showsay.errors import ShowsayError
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Detection
from showsay_ptmove.inference.dialogue import Observation
from showsay_ptmove.inference.object_naming import name_objects
from showsay_ptmove.live.config import CONFIG
from showsay_ptmove.live.frame_buffer import FrameBuffer, build_visual_input

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ObjectHull:
    """An object's convex outline in the image."""

    detection: Detection
    vertices_px: Floats  # (N, 2) x and y


@dataclass(frozen=True, eq=False, kw_only=True)
class SceneSnapshot:
    """The objects on the table at one time."""

    time_s: float
    block_means: Floats
    image_encoder: str
    observation: Observation
    hulls: Sequence[ObjectHull]


class SceneMonitor:
    """Runs a thread until `buffer` is closed. `open_learner` returns the learner's latest revision."""

    def __init__(self, buffer: FrameBuffer, open_learner: Callable[[], LearnerContext]) -> None:
        self.buffer = buffer
        self.snapshot: SceneSnapshot | None = None
        self.trails_px: Sequence[Floats] = ()  # an (N, 2) path for each object of the last manipulation
        self.trails_requested = False
        self._open_learner = open_learner
        self._detection_lock = threading.Lock()
        self._tracked_manipulation: Span | None = None
        threading.Thread(target=self._run_update_loop, name="scene-monitor", daemon=True).start()

    def get_snapshot(self, *, strict: bool = False) -> SceneSnapshot:
        """Return the current scene. Unless `strict`, it may lack a recent change away from the objects."""
        context = self._open_learner()
        tolerance_s = 0 if strict else CONFIG.background_change_tolerance_s
        if snapshot := self._find_valid_snapshot(context, tolerance_s):
            return snapshot
        with self._detection_lock:
            return self._find_valid_snapshot(context, tolerance_s) or self._update_snapshot(context)

    def _find_valid_snapshot(self, context: LearnerContext, tolerance_s: float) -> SceneSnapshot | None:
        snapshot = self.snapshot
        if snapshot is None or snapshot.image_encoder != context.perception.image_encoder:
            return None
        with self.buffer.condition:
            change_mask = self.buffer.find_table_changes(snapshot.block_means)
            if not has_significant_change(change_mask):
                return snapshot
            is_recent = self.buffer.frames[-1].time_s - snapshot.time_s < tolerance_s
            return snapshot if is_recent and not self.buffer.overlaps_objects(change_mask) else None

    def _run_update_loop(self) -> None:
        buffer = self.buffer
        last_attempt_s = -inf
        while not buffer.is_closed:
            with buffer.condition:
                buffer.condition.wait(1)
                if len(buffer.frames) < CONFIG.warmup_frame_count:
                    continue
                if buffer.was_manipulated_within(CONFIG.settling_time_s):
                    continue
                now_s = buffer.frames[-1].time_s
                snapshot = self.snapshot
                needs_update = self._needs_update(snapshot, now_s, last_attempt_s)
            try:
                if needs_update:
                    last_attempt_s = now_s
                    with self._detection_lock:
                        if self.snapshot is snapshot:
                            self._update_snapshot(self._open_learner())
                elif self.trails_requested and not buffer.was_manipulated_within(CONFIG.trail_delay_s):
                    self._update_trails()
            except Exception as error:
                # The next request gets a ShowsayError itself. After the close, the workers may be stopping.
                if not (isinstance(error, ShowsayError) or buffer.is_closed):
                    _logger.exception("Updating the live scene failed")

    def _needs_update(self, snapshot: SceneSnapshot | None, now_s: float, last_attempt_s: float) -> bool:
        """Update an outdated snapshot as soon as the image has settled, and otherwise at a limited rate."""
        is_retry_due = now_s - last_attempt_s > CONFIG.retry_interval_s
        if snapshot is None:
            return is_retry_due
        is_expired = now_s - snapshot.time_s > CONFIG.max_snapshot_age_s
        is_outdated = is_expired or has_significant_change(
            self.buffer.find_table_changes(snapshot.block_means)
        )
        has_just_settled = last_attempt_s < self.buffer.last_change_s + CONFIG.settling_time_s < now_s
        return is_outdated and (has_just_settled or is_retry_due)

    def _update_snapshot(self, context: LearnerContext) -> SceneSnapshot:
        with self.buffer.condition:
            block_means = self.buffer.block_means
            frame = self.buffer.frames[-1]
        visual_input = build_visual_input([frame])
        segmented = context.perception.detect_objects(visual_input)
        self.buffer.set_masks(segmented.track_id_image > 0, segmented.table_mask)
        self.snapshot = SceneSnapshot(
            time_s=frame.time_s,
            block_means=block_means,
            image_encoder=context.perception.image_encoder,
            observation=Observation(visual_input, segmented.scene),
            hulls=[
                ObjectHull(detection, _compute_hull(segmented.track_id_image == track_id))
                for track_id, detection in name_objects(context, segmented.scene).items()
            ],
        )
        return self.snapshot

    def _update_trails(self) -> None:
        manipulation = self.buffer.last_manipulation
        if manipulation is None or manipulation is self._tracked_manipulation:
            return
        self.trails_requested = False
        self._tracked_manipulation = manipulation
        start_s, end_s = manipulation.start_s - CONFIG.trail_lead_s, manipulation.end_s + CONFIG.trail_lag_s
        with self.buffer.condition:
            frames = [frame for frame in self.buffer.frames if start_s < frame.time_s < end_s]
        if not frames:
            self.trails_px = ()
            return
        scene = self._open_learner().perception.track_objects(build_visual_input(frames))
        paths_px = [scene.project_to_image(track.positions_m, frames[0].camera) for track in scene.tracks]
        self.trails_px = [
            path for path in paths_px if np.ptp(path, axis=0).max() > CONFIG.min_trail_extent_px
        ]


def _compute_hull(mask: Bools) -> Floats:
    """Return the (N, 2) pixels of `mask` that lie furthest in evenly spaced directions."""
    points_px = np.argwhere(mask)[:, ::-1].astype(float)
    if not len(points_px):
        return points_px
    angles = np.linspace(0, 2 * np.pi, CONFIG.hull_direction_count, endpoint=False)
    directions = np.array([np.cos(angles), np.sin(angles)])
    extreme_indices = (points_px @ directions).argmax(axis=0)
    return points_px[list(dict.fromkeys(extreme_indices.tolist()))]
