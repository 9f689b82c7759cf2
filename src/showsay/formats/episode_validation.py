"""Validation of an episode's message, before any of its files is opened."""

from showsay.config.limits import MAX_NAME_LENGTH, MAX_TOKENS
from showsay.domain.meaning import (
    DISCOVERED_KEY_PREFIX,
    LANDMARK,
    NO_LANDMARK,
    SCENE_ROLES,
    TRAJECTOR,
    normalize_name,
)
from showsay.errors import BadInputError
from showsay.formats.rgbd.tracks import HAND_TRACK_NAMES
from showsay.v1.episode_pb2 import Episode


def validate_episode(episode: Episode) -> None:
    """Raise `BadInputError` if `episode` is empty, exceeds a limit, or has labels that contradict it."""
    labels, visual_kind = episode.labels, episode.sight.WhichOneof("kind")
    if not (episode.HasField("audio") or visual_kind or episode.text):
        raise BadInputError("the episode has no input. Give audio, video, image, tracks or text")
    if episode.object and visual_kind in {"recording", "tracks"}:
        raise BadInputError(
            "the object column labels a still image. For a motion, use trajector and landmark"
        )
    if episode.meaning and max(len(episode.meaning.split()), len(episode.text.split())) > MAX_TOKENS:
        raise BadInputError(f"its text or meaning is over the limit of {MAX_TOKENS} tokens")
    if not all(labels) or not all(labels.values()):
        raise BadInputError("a label has an empty role or concept")
    names = [
        *labels,
        *labels.values(),
        episode.object,
        *(track.name for track in episode.sight.tracks.tracks),
    ]
    if any(DISCOVERED_KEY_PREFIX in name or len(name) > MAX_NAME_LENGTH for name in names):
        raise BadInputError(
            f"a name contains a null character, or is over the limit of {MAX_NAME_LENGTH} characters"
        )
    for role in {*SCENE_ROLES} - {LANDMARK}:
        if labels.get(role) == NO_LANDMARK:
            raise BadInputError(f'only a landmark can be "-". Leave {role} empty if it is not known')
    names = sorted(
        track.name
        for track in episode.sight.tracks.tracks
        if normalize_name(track.name) not in HAND_TRACK_NAMES
    )
    for role in TRAJECTOR, LANDMARK:
        name = labels.get(role, NO_LANDMARK)
        if (
            visual_kind == "tracks"
            and name != NO_LANDMARK
            and normalize_name(name) not in map(normalize_name, names)
        ):
            raise BadInputError(f'the {role} "{name}" is not in its tracks, which have {", ".join(names)}')


def may_be_session(episode: Episode) -> bool:
    """Return whether `episode` may hold many demonstrations: it has speech and motion, and no labels or time
    range.
    """
    has_annotation = episode.labels or episode.object or episode.text or episode.meaning
    is_time_series = episode.sight.WhichOneof("kind") in {"recording", "tracks"}
    has_time_range = episode.audio.span.ByteSize() or episode.sight.recording.span.ByteSize()
    return is_time_series and episode.HasField("audio") and not (has_annotation or has_time_range)
