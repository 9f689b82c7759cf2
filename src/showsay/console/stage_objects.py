"""View models of the objects that the `Stage` widget draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from showsay.arrays import Floats
from showsay.client.answers import Concept, Plan
from showsay.domain.meaning import OBJECT, TRAJECTOR
from showsay.reports import encode_data_url
from showsay.scene import Scene, Track

MAX_TABLE_OBJECTS = 10
_DEFAULT_WIDTH_M = 0.1  # the planner's width for a track that has no size
_MIN_GAP_M = 0.03
_HALF_TABLE_M = np.array([0.4, 0.24])
_COLORS = "#7c8db5", "#c58b5c", "#6aa99b", "#b07aa1", "#9aa05a", "#d08080"


@dataclass(frozen=True)
class StageObject:
    """One object. Its field names are properties that the JavaScript widgets read."""

    id: str  # its name in tracks
    name: str
    shape: str = "cylinder"
    color: str = _COLORS[0]
    height: float = 0.08
    width: float = _DEFAULT_WIDTH_M
    thumbnail: str = ""
    role: str = ""
    track: Sequence[Sequence[float]] = ()  # rows of t, x, y and z, in the table's frame


DEFAULT_OBJECTS = (
    StageObject("ball", "ball", "ball", "#e4572e", 0.1),
    StageObject("box", "box", "box", "#3f7fd9", 0.08),
    StageObject("can", "can", "cylinder", "#2f9e6e", 0.12),
    StageObject("cone", "cone", "cone", "#f0b429", 0.12),
)


def build_default_objects(concepts: Sequence[Concept]) -> list[StageObject]:
    """Return `DEFAULT_OBJECTS`, under their current names in `concepts`."""
    names = {concept.id: concept.name for concept in concepts if concept.kind == OBJECT}
    return [replace(default, name=names.get(default.id, default.name)) for default in DEFAULT_OBJECTS]


def build_concept_objects(concepts: Sequence[Concept]) -> list[StageObject]:
    """Return an object for each of `concepts`: the default of that ID, or else a cylinder."""
    defaults = {default.id: default for default in DEFAULT_OBJECTS}
    return [
        replace(defaults.get(concept.id, StageObject(concept.id, "", color=color)), name=concept.name)
        for concept, color in zip(concepts, cycle(_COLORS), strict=False)
    ]


def place_randomly(objects: Sequence[StageObject], rng: np.random.Generator) -> list[StageObject]:
    """Return `objects` at random separated positions, so that no motion is learned from one layout."""
    positions = np.empty((0, 2))
    for _ in objects:
        while True:
            candidates = rng.uniform(-_HALF_TABLE_M, _HALF_TABLE_M, (2 + len(objects) // 2, 2))
            clearances_m = np.linalg.norm(candidates[:, None] - positions, axis=2).min(axis=1, initial=np.inf)
            if clearances_m.max() > _DEFAULT_WIDTH_M + _MIN_GAP_M:
                break
        positions = np.vstack([positions, candidates[clearances_m.argmax()]])
    return [
        replace(stage_object, role="", track=[[0, *position, stage_object.height / 2]])
        for stage_object, position in zip(objects, positions.round(3).tolist(), strict=True)
    ]


def build_scene_objects(
    scene: Scene, role_assignment: Mapping[str, int], concepts: Sequence[Concept]
) -> list[StageObject]:
    """Return an object for each track of a scene.

    Args:
        scene: The tracks.
        role_assignment: Track IDs by role.
        concepts: The learner's concepts, which map names to IDs.
    """
    roles = {track_id: role for role, track_id in role_assignment.items()}
    ids = {concept.name: concept.id for concept in concepts if concept.kind == OBJECT}
    defaults = {default.id: default for default in DEFAULT_OBJECTS}

    def build_object(track: Track, color: str) -> StageObject:
        name = track.name or ""
        generic = StageObject(ids.get(name, name or str(track.id)), name, color=color)
        stage_object = defaults.get(generic.id, generic)
        size_m = track.width_m, track.height_m
        if track.width_m and track.height_m and size_m != (stage_object.width, stage_object.height):
            stage_object = replace(generic, width=track.width_m, height=track.height_m)
        return replace(
            stage_object,
            name=name,
            thumbnail=encode_data_url(track.picture, "image/jpeg") if track.picture else "",
            role=roles.get(track.id, ""),
            track=_build_track_rows(
                track.times_s - min(other.times_s[0] for other in scene.tracks), track.positions_m
            ),
        )

    return list(map(build_object, scene.tracks, cycle(_COLORS)))


def build_plan_objects(plan: Plan, concepts: Sequence[Concept]) -> list[StageObject]:
    """Return the objects of `plan`'s scene, with the planned path as the trajector's track."""
    if not (scene := plan.scene):
        return []
    objects = build_scene_objects(
        scene, {role: detection.id for role, detection in plan.objects.items()}, concepts
    )
    objects = [replace(stage_object, track=stage_object.track[:1]) for stage_object in objects]
    if plan.path is None:
        return objects
    to_table = np.linalg.inv(scene.table_to_frame)
    path = _build_track_rows(
        plan.path[:, 0] - plan.path[0, 0], plan.path[:, 1:] @ to_table[:3, :3].T + to_table[:3, 3]
    )
    return [
        replace(stage_object, track=path) if stage_object.role == TRAJECTOR else stage_object
        for stage_object in objects
    ]


def _build_track_rows(times_s: Floats, positions_m: Floats) -> list[list[float]]:
    rows: list[list[float]] = np.column_stack([times_s, positions_m]).round(4).tolist()
    return rows
