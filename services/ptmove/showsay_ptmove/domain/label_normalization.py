"""Episodes' labels as readings in which each concept has exactly one spelling."""

from showsay.domain.meaning import (
    LANDMARK,
    MOTION,
    NO_LANDMARK,
    OBJECT,
    SCENE_ROLES,
    Meaning,
    Reading,
    get_concept_kind,
    normalize_name,
)
from showsay.v1.episode_pb2 import Audio, Episode, Sight
from showsay_ptmove.domain.learner_state import LearnerState

_ROLE_KIND = "role"  # role names are normalized as if they were one more kind of concept


class LabelNormalizer:
    """Maps labels that differ only in letter case to the first spelling seen."""

    def __init__(self, learner: LearnerState, *, use_model_keys: bool) -> None:
        """Labels of known concepts become their ids or, with `use_model_keys`, the current models' keys."""
        self._registry = learner.registry
        self._use_model_keys = use_model_keys
        self._spellings = {
            (_ROLE_KIND, normalize_name(role)): role for concept in learner.concepts for role in concept.roles
        }

    def normalize_label(self, label: str, kind: str = OBJECT) -> str:
        """Return the one spelling of `label` among concepts of `kind`."""
        if entry := self._registry.find_entry(kind, label):
            return entry.key if self._use_model_keys and entry.key else entry.id
        return self._spellings.setdefault((kind, normalize_name(label)), label)

    def build_reading(self, episode: Episode) -> Reading:
        """Return the labels of `episode`. Roles that it shows and does not label are open."""
        labels = get_labels(episode)
        meaning = {
            self.normalize_label(role, _ROLE_KIND): self.normalize_label(label, get_concept_kind(role))
            for role, label in labels.items()
            if label != NO_LANDMARK
        }
        if episode.sight.HasField("still") and episode.HasField("audio") and not labels:
            return Reading({}, 1, frozenset({OBJECT}))
        # An utterance with only slots is not about a motion, so it has no trajector to leave open.
        if is_time_series(episode.sight) or not labels.keys().isdisjoint(SCENE_ROLES):
            return Reading(meaning, 1, frozenset(SCENE_ROLES).difference(labels))
        return Reading(meaning, 1)


def get_labels(episode: Episode) -> dict[str, str]:
    """Return the labels of `episode` by role, with the name of a still's object last."""
    labels = dict(sorted(episode.labels.items()))
    if episode.object:
        labels[OBJECT] = episode.object
    return labels


def is_time_series(visual_input: Sight) -> bool:
    """Return whether `visual_input` can show a motion: it is a recording or tracks."""
    return visual_input.WhichOneof("kind") in {"recording", "tracks"}


def fill_open_roles(given: Reading, inferred: Reading) -> Reading:
    """Return the `given` labels, with the `inferred` concept in each role that they leave open."""
    pseudo_labels = {role: concept for role, concept in inferred.meaning.items() if role in given.open_roles}
    open_roles = given.open_roles & inferred.open_roles if inferred.meaning else given.open_roles
    return Reading({**pseudo_labels, **given.meaning}, 1, open_roles)


def build_command_episode(command: Audio, meaning: Meaning) -> Episode:
    """Return a labeled episode for a spoken `command` whose whole `meaning` a user confirmed or gave."""
    labels = {LANDMARK: NO_LANDMARK, **meaning} if MOTION in meaning else meaning
    return Episode(origin=f"the command {command.file.name}", audio=command, labels=labels)
