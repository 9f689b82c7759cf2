"""Splits one long recording of a teaching session into episodes, at its pauses."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from showsay.config.limits import MAX_SESSION_S, MAX_UTTERANCE_S
from showsay.domain.time_span import Span
from showsay.errors import BadInputError, error_context
from showsay.formats.episode_validation import may_be_session
from showsay.formats.media.container import read_duration_s
from showsay.formats.rgbd.frames import get_visual_input_name, iter_frames
from showsay.formats.rgbd.tracks import build_scene_from_tracks
from showsay.scene import Camera, Frame, Scene
from showsay.v1 import episode_pb2
from showsay.v1.episode_pb2 import Episode, Sight
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.perception import PerceptionClient
from showsay_ptmove.training.config import CONFIG
from showsay_ptmove.training.movement_joining import are_contiguous, continues_path, join_movements
from showsay_ptmove.workers.translator import Demonstration


@dataclass(frozen=True)
class SplitResult:
    """The episodes of a recording, and what was left out of them."""

    episodes: list[Episode]
    warnings: list[str] = field(default_factory=list)


def split_session(
    episode: Episode, perception: PerceptionClient, report_progress: ProgressCallback
) -> SplitResult:
    """Return one episode for each demonstration in `episode`, or `episode` itself if it is not a session.

    Raises:
        BadInputError: It is a session in which no utterance is near a movement.
    """
    if not may_be_session(episode):
        return SplitResult([episode])
    with error_context(episode.audio.file.name, " "):
        length_s = read_duration_s(perception.blobs.get_source(episode.audio.file), "audio")
    if length_s < CONFIG.min_session_duration_s:
        return SplitResult([episode])
    # Tracks with wall-clock timestamps are assumed to start with the audio.
    first_time_s = min((min(track.times_s, default=0) for track in episode.sight.tracks.tracks), default=0)
    time_offset_s = first_time_s if first_time_s > length_s else 0.0
    scene = _build_session_scene(episode.sight, time_offset_s)
    movements = _find_movements(
        episode.sight,
        scene,
        perception,
        on_frame=lambda time_s: report_progress("Cutting a sitting", min(time_s / length_s, 1)),
    )
    if len(movements) < 2 and length_s <= MAX_UTTERANCE_S:
        return SplitResult([episode])
    speech_intervals = perception.workers.speech.find_utterances(
        perception.decode_audio(episode.audio, MAX_SESSION_S)
    )
    utterances = [span for span in speech_intervals if span.end_s - span.start_s < MAX_UTTERANCE_S]
    demonstrations = perception.workers.translator.pair_intervals(utterances, movements)
    joined = _join_hesitations(movements, demonstrations, scene, is_single_take=len(utterances) == 1)
    if len(joined) < len(movements):
        if len(joined) == 1 and length_s <= MAX_UTTERANCE_S:
            return SplitResult([episode])
        movements = joined
        demonstrations = perception.workers.translator.pair_intervals(utterances, movements)
    if not demonstrations:
        raise BadInputError(
            f"it has {len(utterances)} utterances and {len(movements)} movements, and none go together."
            " Pause for a second between demonstrations, or give start and end"
        )
    warnings = []
    if unpaired_count := len(utterances) - len(demonstrations):
        warnings.append(
            f"left out {unpaired_count} of its {len(utterances)} utterances, with no movement near"
        )
    if unpaired_count := len(movements) - len(demonstrations):
        warnings.append(f"left out {unpaired_count} of its {len(movements)} movements, with no speech near")
    episodes = [_extract_episode(episode, demonstration, time_offset_s) for demonstration in demonstrations]
    return SplitResult(episodes, warnings)


def _build_session_scene(visual_input: Sight, time_offset_s: float) -> Scene | None:
    """Return the tracks of `visual_input` in the audio's time, or None if it is a recording."""
    if not visual_input.HasField("tracks"):
        return None
    scene = build_scene_from_tracks(visual_input.tracks, MAX_SESSION_S)
    tracks = (replace(track, times_s=track.times_s - time_offset_s) for track in scene.tracks)
    return replace(scene, tracks=tuple(tracks))


def _join_hesitations(
    movements: Sequence[Span],
    demonstrations: Sequence[Demonstration],
    scene: Scene | None,
    *,
    is_single_take: bool,
) -> list[Span]:
    def is_continuation(first: Span, second: Span) -> bool:
        if are_contiguous(first, second) and (is_single_take or scene is None):
            return True
        return scene is not None and continues_path(scene, first, second)

    utterances = {demonstration.movement: demonstration.utterance for demonstration in demonstrations}
    return join_movements(movements, [utterances.get(movement) for movement in movements], is_continuation)


def _find_movements(
    visual_input: Sight, scene: Scene | None, perception: PerceptionClient, on_frame: Callable[[float], None]
) -> list[Span]:
    """Return the intervals of movement, in the audio's time."""
    if scene:
        return perception.workers.motion.find_movements(scene)

    def generate_frames() -> Iterator[tuple[Frame, Camera]]:
        for frame, camera in iter_frames(
            visual_input.recording, perception.blobs, max_duration_s=MAX_SESSION_S
        ):
            on_frame(frame.time_s)
            yield frame, camera

    return perception.workers.vision.find_activity(generate_frames(), get_visual_input_name(visual_input))


def _extract_episode(session: Episode, demonstration: Demonstration, time_offset_s: float) -> Episode:
    utterance, movement = demonstration.utterance, demonstration.movement
    episode = Episode(
        origin=f"{session.origin}, {movement.start_s:.1f} to {movement.end_s:.1f} s",
        audio=session.audio,
        speaker=session.speaker,
        notes=session.notes,
    )
    episode.audio.span.CopyFrom(episode_pb2.Span(start_s=utterance.start_s, end_s=utterance.end_s))
    if session.sight.HasField("recording"):
        episode.sight.CopyFrom(session.sight)
        episode.sight.recording.span.CopyFrom(
            episode_pb2.Span(start_s=movement.start_s, end_s=movement.end_s)
        )
        return episode
    episode.sight.tracks.CopyFrom(session.sight.tracks)
    episode.sight.tracks.ClearField("tracks")
    for track in session.sight.tracks.tracks:
        start = bisect(track.times_s, time_offset_s + movement.start_s)
        end = bisect(track.times_s, time_offset_s + movement.end_s)
        if start < end:
            cropped = episode.sight.tracks.tracks.add()
            cropped.CopyFrom(track)
            cropped.times_s[:] = track.times_s[start:end]
            cropped.positions_m[:] = track.positions_m[3 * start : 3 * end]
            cropped.ClearField("moved")  # it was determined over the whole session
    return episode
