"""What vision finds in a recording, reported without interpreting it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from showsay.errors import BadInputError
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Sight
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Detection
from showsay_ptmove.domain.label_normalization import is_time_series
from showsay_ptmove.domain.learner_state import APPEARANCE_MODEL
from showsay_ptmove.inference.object_naming import build_client_scene, name_objects
from showsay_ptmove.workers.motion import MotionClient


@dataclass(frozen=True)
class TrackReport:
    """A recording's tracks, each of which has `moved` set."""

    scene: Scene
    detections: Sequence[Detection]
    warning: str  # empty if exactly one object moved


def track_recording(context: LearnerContext, visual_input: Sight, *, with_contours: bool) -> TrackReport:
    """Track the objects of `visual_input`, and name those that the learner knows.

    Raises:
        BadInputError: `visual_input` is neither a recording nor tracks, or vision rejects the recording.
    """
    if not is_time_series(visual_input):
        raise BadInputError("there is no video or tracks file to track. For a still image, use see")
    scene = context.perception.track_objects(
        visual_input, with_embeddings=APPEARANCE_MODEL in context.learner.models, with_contours=with_contours
    )
    scene = _infer_moved(scene, context.workers.motion)
    detections = name_objects(context, scene)
    return TrackReport(
        build_client_scene(scene, detections), list(detections.values()), _build_warning(scene)
    )


def _infer_moved(scene: Scene, motion: MotionClient) -> Scene:
    """Where no camera judged it, a track has moved if the motion service accepts it as a trajector."""
    if all(track.moved is not None for track in scene.tracks):
        return scene
    (events,) = motion.recognize_motions([scene], None)
    trajector_ids = {event.trajector_id for event in events}
    tracks = (
        replace(track, moved=track.id in trajector_ids) if track.moved is None else track
        for track in scene.tracks
    )
    return replace(scene, tracks=tuple(tracks))


def _build_warning(scene: Scene) -> str:
    moved_ids = [str(track.id) for track in scene.tracks if track.moved]
    if scene.ambiguity:
        return scene.ambiguity
    if not scene.tracks:
        return "No object was detected."
    if not moved_ids:
        return "No object moved."
    if len(moved_ids) > 1:
        return f"{len(moved_ids)} objects moved (ids {', '.join(moved_ids)}), but an episode needs exactly 1."
    return ""
