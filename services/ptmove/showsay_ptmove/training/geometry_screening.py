"""Keeps scenes of a wrong scale or orientation out of training, and summarizes the geometry of the rest."""

from dataclasses import replace

from showsay_ptmove.domain.geometry_checks import check_lesson, load_taught_geometry
from showsay_ptmove.domain.learner_state import GEOMETRY_MODEL, ModelBlob
from showsay_ptmove.training.state import TrainingState


def screen_geometry(state: TrainingState) -> TrainingState:
    """Return `state` with its geometry summary updated, and each problem as its scene's ambiguity.

    A scene with a fatal problem loses its tracks, so its episode teaches only its speech and labels.
    """
    records = [
        record
        for record in state.episodes
        if record.scene.frame != "image"
        and record.episode.sight.WhichOneof("kind") in {"recording", "tracks"}
    ]
    problems, summary = check_lesson([record.scene for record in records], load_taught_geometry(state.models))
    screened = []
    for record, problem in zip(records, problems, strict=True):
        if problem and problem.is_fatal:
            scene = replace(record.scene, tracks=(), ambiguity=f"Its scene is not used. {problem.reason}")
            screened.append(replace(record, scene=scene, given_beliefs={}, beliefs={}))
        elif problem:
            screened.append(replace(record, scene=replace(record.scene, ambiguity=problem.reason)))
    state = state.with_episodes(screened)
    return (
        state.with_model(GEOMETRY_MODEL, ModelBlob.from_bytes(summary.to_bytes()))
        if summary.scenes
        else state
    )
