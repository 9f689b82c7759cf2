"""Names a scene's tracks."""

from collections.abc import Mapping
from dataclasses import replace

from showsay.domain.meaning import LANDMARK, OBJECT, TRAJECTOR, Beliefs, Interpretation
from showsay.scene import Scene
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Detection
from showsay_ptmove.domain.learner_state import APPEARANCE_MODEL
from showsay_ptmove.domain.scene_queries import build_beliefs_from_track_names, has_embeddings
from showsay_ptmove.inference.config import CONFIG


def infer_beliefs(context: LearnerContext, scene: Scene) -> Beliefs:
    """Return each track's distribution over concept names, from its appearance or else its given name."""
    registry = context.learner.registry
    model = context.learner.models.get(APPEARANCE_MODEL)
    if model is None or not has_embeddings(scene):
        return build_beliefs_from_track_names(scene, lambda label: registry.get_current_name(OBJECT, label))
    return {
        track_id: dict(
            sorted((registry.get_name(OBJECT, key), value) for key, value in probabilities.items())
        )
        for track_id, probabilities in context.workers.vision.classify_objects(scene, model).items()
    }


def build_detections(scene: Scene, beliefs: Beliefs) -> dict[int, Detection]:
    """Return each track of `scene` with its best name in `beliefs`, by track id."""
    detections = {}
    for track, probabilities in zip(scene.tracks, beliefs.values(), strict=True):
        position = scene.to_user_frame(track.positions_m[0]).tolist()
        name, confidence = max(probabilities.items(), key=lambda item: item[1], default=("", 0.0))
        if confidence > CONFIG.min_name_probability:
            detections[track.id] = Detection(track.id, name, confidence, position)
        else:
            detections[track.id] = Detection(
                track.id, None, max(1 - sum(probabilities.values()), 0), position
            )
    return detections


def name_objects(context: LearnerContext, scene: Scene) -> dict[int, Detection]:
    """Return each track of `scene` with its best name, by track id."""
    return build_detections(scene, infer_beliefs(context, scene))


def assign_roles(interpretation: Interpretation, detections: Mapping[int, Detection]) -> dict[str, Detection]:
    """Return the `detections` that fill the roles of `interpretation`, by role."""
    track_ids = {TRAJECTOR: interpretation.trajector_id, LANDMARK: interpretation.landmark_id}
    return {role: detections[track_id] for role, track_id in track_ids.items() if track_id is not None}


def build_client_scene(scene: Scene, detections: Mapping[int, Detection]) -> Scene:
    """Return `scene` with the names of `detections`, and without embeddings or thumbnails."""
    tracks = (
        replace(track, name=detections[track.id].name, looks=None, picture=b"") for track in scene.tracks
    )
    return replace(scene, tracks=tuple(tracks))


def summarize_scene(context: LearnerContext, scene: Scene) -> Scene:
    """Return `scene` for a client, with only each object's name, shape, color and first position."""
    named_scene = build_client_scene(scene, name_objects(context, scene))
    tracks = (
        replace(track, times_s=track.times_s[:1], positions_m=track.positions_m[:1])
        for track in named_scene.tracks
    )
    return replace(named_scene, tracks=tuple(tracks))
