"""Read-only queries of a learner's episodes and utterances."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from showsay.domain.meaning import MOTION, OBJECT, Meaning, get_concept_kind
from showsay.domain.time_span import Span
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ
from showsay.formats.media.writers import encode_wav
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio, Episode
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.label_normalization import get_labels
from showsay_ptmove.domain.learner_state import SPEECH_MODEL, LearnerState
from showsay_ptmove.domain.speech import AlignedUtterance, Clip
from showsay_ptmove.review.config import CONFIG
from showsay_ptmove.review.thumbnails import Preview, build_preview


@dataclass(frozen=True)
class EpisodeSummary:
    """An episode, and the meaning that was inferred for it."""

    id: str
    origin: str
    meaning: Meaning


@dataclass(frozen=True)
class ReviewedEpisode(EpisodeSummary):
    """Also the labels that a user gave, and the reasons to check it."""

    labels: Meaning
    warnings: Sequence[str]


@dataclass(frozen=True)
class EpisodePage:
    """One page of a ranking. The counts are of all matching episodes."""

    episodes: Sequence[ReviewedEpisode]
    total_count: int
    flagged_count: int


@dataclass(frozen=True)
class AlignedWord:
    """When a concept is spoken."""

    role: str
    concept_name: str
    span: Span


@dataclass(frozen=True)
class Playback:
    """An utterance with its word alignment."""

    wav: bytes
    words: Sequence[AlignedWord]


@dataclass(frozen=True, kw_only=True)
class EpisodeDetails:
    """Everything that the console shows of one episode."""

    episode: ReviewedEpisode
    text: str
    track_ids: Mapping[str, int]  # by role
    playback: Playback | None
    scene: Scene | None
    preview: Preview


@dataclass(frozen=True)
class WordOrder:
    """One order in which roles were spoken."""

    roles: Sequence[str]
    count: int
    motions: Sequence[str]


def summarize_episodes(learner: LearnerState, episodes: Mapping[str, Episode]) -> list[EpisodeSummary]:
    """Return each of `episodes`, which are by id, with the meaning that `learner` inferred."""
    return [
        EpisodeSummary(episode_id, episode.origin, learner.registry.get_episode_meaning(episode_id))
        for episode_id, episode in episodes.items()
    ]


class EpisodeQueries:
    """Queries of one revision of a learner."""

    def __init__(self, context: LearnerContext) -> None:
        self._context = context
        self._registry = context.learner.registry

    def rank_episodes(self, *, concept_name: str, offset: int, limit: int) -> EpisodePage:
        """Return episodes by descending warning count, and then newest first.

        Args:
            concept_name: Unless empty, only episodes in which this concept has a role match.
            offset: How many matching episodes to skip.
            limit: The page's size, or 0 for no limit.
        """
        warning_counts = {
            episode_id: len(self._list_warnings(episode_id))
            for episode_id in reversed(list(self._registry.annotations))
            if not concept_name or concept_name in self._registry.get_episode_meaning(episode_id).values()
        }
        ranked_ids = sorted(warning_counts, key=lambda episode_id: -warning_counts[episode_id])
        page_ids = ranked_ids[offset : offset + limit] if limit else ranked_ids[offset:]
        episodes = self._context.database.load_episodes(self._context.learner.name, page_ids)
        return EpisodePage(
            [
                self._review_episode(episode_id, episodes[episode_id])
                for episode_id in page_ids
                if episode_id in episodes
            ],
            total_count=len(warning_counts),
            flagged_count=sum(1 for count in warning_counts.values() if count),
        )

    def get_episode_details(self, episode_id: str) -> EpisodeDetails:
        """Return an episode's audio, tracks and frames. An unknown `episode_id` raises `BadInputError`."""
        context = self._context
        episode = context.database.load_episodes(context.learner.name, [episode_id]).get(episode_id)
        annotation = self._registry.annotations.get(episode_id)
        if episode is None or annotation is None:
            raise BadInputError(f"There is no such episode: {episode_id[:12]!r}. It may have been forgotten.")
        reviewed = self._review_episode(episode_id, episode)
        playback, scene, preview = None, None, Preview()
        if episode.HasField("audio"):
            utterance = self._utterances.get(episode_id)
            playback = self._build_playback(episode.audio, utterance.words if utterance else ())
        if episode.HasField("sight"):
            names = {track_id: reviewed.meaning[role] for role, track_id in annotation.track_ids.items()}
            scene = self._name_tracks(context.perception.load_scene(episode.sight, persist=True), names)
            preview = build_preview(episode.sight, scene, context.resources.blobs)
        return EpisodeDetails(
            episode=reviewed,
            text=episode.text,
            track_ids=annotation.track_ids,
            playback=playback,
            scene=scene,
            preview=preview,
        )

    def list_word_orders(self) -> list[WordOrder]:
        """Return the orders in which roles were spoken, most frequent first."""
        motion_counts: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)  # by role order
        for utterance in self._utterances.values():
            spoken_meaning = self._get_spoken_meaning(utterance)
            motion_counts[tuple(spoken_meaning)][spoken_meaning.get(MOTION, "")] += 1
        orders = [
            WordOrder(roles, counts.total(), sorted(motion for motion in counts if motion))
            for roles, counts in motion_counts.items()
        ]
        return sorted(orders, key=lambda order: -order.count)

    def align_words(self, audio: Audio) -> Playback:
        """Return `audio` with the words of its best reading. It requires a speech model."""
        model = self._context.learner.require_speech_model()
        speech = self._context.perception.encode_speech(audio)
        words = (
            [] if speech.is_silent else self._context.workers.translator.align_words(speech.features, model)
        )
        return self._build_playback(audio, words)

    @cached_property
    def _utterances(self) -> dict[str, AlignedUtterance]:
        model = self._context.learner.models.get(SPEECH_MODEL)
        utterances = self._context.workers.translator.list_aligned_utterances(model) if model else []
        return {utterance.words[0].episode_id: utterance for utterance in utterances}

    def _get_spoken_meaning(self, utterance: AlignedUtterance) -> dict[str, str]:
        return self._registry.convert_keys_to_names({word.role: word.concept_key for word in utterance.words})

    def _list_warnings(self, episode_id: str) -> list[str]:
        annotation = self._registry.annotations[episode_id]
        warnings = list(annotation.warnings)
        if annotation.probability < CONFIG.min_clear_probability and not warnings:
            warnings.append("what was shown could mean something else")
        if utterance := self._utterances.get(episode_id):
            meaning = self._registry.get_episode_meaning(episode_id)
            spoken_meaning = self._get_spoken_meaning(utterance)
            if mismatches := [name for role, name in spoken_meaning.items() if meaning.get(role) != name]:
                warnings.append(f"it heard the word for {' and '.join(mismatches)}")
            elif utterance.has_outlier:
                warnings.append("a word sounds unlike its other examples")
        return warnings

    def _review_episode(self, episode_id: str, episode: Episode) -> ReviewedEpisode:
        labels = get_labels(episode)
        return ReviewedEpisode(
            episode_id,
            episode.origin,
            meaning=self._registry.get_episode_meaning(episode_id),
            labels={
                role: self._registry.get_current_name(get_concept_kind(role), label)
                for role, label in labels.items()
            },
            warnings=self._list_warnings(episode_id),
        )

    def _name_tracks(self, scene: Scene, names: Mapping[int, str]) -> Scene:
        """Return `scene` without embeddings. A track that is not in `names` gets its label's current name."""
        tracks = []
        for track in scene.tracks:
            name = names.get(track.id) or self._registry.get_current_name(OBJECT, track.name or "")
            tracks.append(replace(track, name=name, looks=None))
        return replace(scene, tracks=tuple(tracks))

    def _build_playback(self, audio: Audio, clips: Iterable[Clip]) -> Playback:
        words = [
            AlignedWord(
                clip.role, self._registry.get_name(get_concept_kind(clip.role), clip.concept_key), clip.span
            )
            for clip in clips
        ]
        return Playback(encode_wav(self._context.perception.decode_audio(audio), RATE_HZ), words)
