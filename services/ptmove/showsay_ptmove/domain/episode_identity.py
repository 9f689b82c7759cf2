"""Episodes' ids, and when two episodes are the same.

`Episode` and its parts are the stored format, so they stay protobuf messages. ptmove edits only copies.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy

from showsay.domain.meaning import normalize_name
from showsay.rpc.episode_messages import iter_files
from showsay.v1.episode_pb2 import Audio, Episode, File, Sight, Span
from showsay_ptmove.domain.digest import compute_digest


def assign_episode_ids(episodes: Iterable[Episode]) -> Iterator[tuple[str, Episode]]:
    """Yield each of a lesson's `episodes` after its id. Ids are stored, so this must never change."""
    repeat_counts: Counter[tuple[str, str]] = Counter()
    for episode in episodes:
        if episode.HasField("audio") or episode.HasField("sight"):
            yield (
                compute_digest(get_audio_identity(episode.audio), _get_visual_identity(episode.sight)),
                episode,
            )
        else:
            repeat_counts[episode.text, episode.meaning] += 1
            repeat_number = repeat_counts[episode.text, episode.meaning]
            yield compute_digest(episode.text, episode.meaning, repeat_number), episode


def get_audio_identity(audio: Audio) -> list[object]:
    """Return the JSON values that identify `audio`: its file's digest and its time range."""
    return [audio.file.sha256, *_get_bounds_s(audio.span)]


def get_file_sha256(file: File) -> str:
    """Return the digest of an uploaded or inline `file`."""
    return file.sha256 or hashlib.sha256(file.content).hexdigest()


def has_same_content(first: Episode, second: Episode) -> bool:
    """Return whether two episodes differ in nothing but where they were read from."""
    return strip_provenance(first) == strip_provenance(second)


def strip_provenance[Message: (Episode, Sight)](message: Message) -> Message:
    """Return a copy of `message` with no origin, whose files have digests and no names."""
    stripped = deepcopy(message)
    if isinstance(stripped, Episode):
        stripped.ClearField("origin")
    for file in iter_files(stripped):
        file.ClearField("name")
        file.sha256 = get_file_sha256(file)
    return stripped


def collect_file_digests(episodes: Iterable[Episode]) -> set[str]:
    """Return the digest of every file that stored `episodes` refer to."""
    return {file.sha256 for episode in episodes for file in iter_files(episode)}


def _get_visual_identity(visual_input: Sight) -> list[object]:
    recording = visual_input.recording
    digests = [file.sha256 for file in iter_files(visual_input)]
    tracks = sorted(
        [normalize_name(track.name), list(track.times_s), list(track.positions_m)]
        for track in visual_input.tracks.tracks
    )
    topics = [footage.topic.name for footage in (recording.colour, recording.depth) if footage.topic.name]
    return [digests, *_get_bounds_s(recording.span), tracks, *topics]


def _get_bounds_s(span: Span) -> list[float | None]:
    return [span.start_s, span.end_s if span.HasField("end_s") else None]
