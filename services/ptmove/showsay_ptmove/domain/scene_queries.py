"""What a scene's tracks say without any model."""

from collections.abc import Callable

from showsay.domain.meaning import Beliefs
from showsay.scene import Scene


def has_embeddings(scene: Scene) -> bool:
    """Return whether any track of `scene` has appearance embeddings."""
    return any(track.looks is not None for track in scene.tracks)


def build_beliefs_from_track_names(scene: Scene, normalize_name: Callable[[str], str]) -> Beliefs:
    """Return beliefs that are certain of each named track's `normalize_name(name)`, and empty for others."""
    return {track.id: {normalize_name(track.name): 1.0} if track.name else {} for track in scene.tracks}
