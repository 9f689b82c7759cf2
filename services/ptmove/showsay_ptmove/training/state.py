"""The immutable state that training steps pass to each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from showsay.domain.meaning import LANDMARK, MOTION, OBJECT, TRAJECTOR, Beliefs, Event, Reading
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.domain.scene_queries import has_embeddings
from showsay_ptmove.domain.training_data import Evidence, LearnedMotion, LearnedWord

OBJECT_ROLES = frozenset({TRAJECTOR, LANDMARK, OBJECT})


@dataclass(frozen=True, eq=False, kw_only=True)
class EpisodeRecord:
    """One episode, and what the steps so far have inferred about it."""

    id: str
    episode: Episode
    given_labels: Reading
    labels: Reading  # the given labels and the pseudo-labels
    has_speech: bool
    scene: Scene
    given_beliefs: Beliefs  # from the names in a tracks file
    beliefs: Beliefs  # the given ones, or the appearance model's
    events: Sequence[Event] = ()

    @property
    def may_show_motion(self) -> bool:
        """Whether it has tracks over time."""
        return bool(self.scene.tracks) and not self.episode.sight.HasField("still")

    @property
    def unlabeled_roles(self) -> frozenset[str]:
        """The roles that are observed, and that neither a label nor a track's name determines."""
        observed_roles = OBJECT_ROLES if has_embeddings(self.scene) else frozenset[str]()
        if self.events:
            observed_roles |= {MOTION}
        return observed_roles & self.given_labels.open_roles

    @property
    def evidence(self) -> Evidence:
        """The current labels, events and beliefs."""
        return Evidence(self.labels, self.events, self.beliefs)

    def with_motion(self, key: str | None, *, is_given: bool = False) -> EpisodeRecord:
        """Return it labeled with the motion `key`, or with none. If `is_given`, no step may change that."""

        def relabel(reading: Reading) -> Reading:
            if key is None:
                meaning = {role: concept for role, concept in reading.meaning.items() if role != MOTION}
                return Reading(meaning, 1, reading.open_roles | {MOTION})
            return Reading({**reading.meaning, MOTION: key}, 1, reading.open_roles - {MOTION})

        given_labels = relabel(self.given_labels) if is_given else self.given_labels
        return replace(self, labels=relabel(self.labels), given_labels=given_labels)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingState:
    """The episodes of one training run, and the models so far."""

    episodes: Sequence[EpisodeRecord]
    models: Mapping[str, ModelBlob] = field(default_factory=dict)
    motions: Sequence[LearnedMotion] = ()
    words: Sequence[LearnedWord] = ()
    key_prefix_count: int = 0  # how many prefixes for discovered keys have been used

    @property
    def has_speech(self) -> bool:
        """Whether any episode has speech."""
        return any(record.has_speech for record in self.episodes)

    def with_episodes(self, updated: Iterable[EpisodeRecord]) -> TrainingState:
        """Return a state in which `updated` replace the episodes with the same ids."""
        updated_by_id = {record.id: record for record in updated}
        return replace(self, episodes=[updated_by_id.get(record.id, record) for record in self.episodes])

    def with_labels(self, labels: Sequence[Reading]) -> TrainingState:
        """Return a state whose episodes have `labels`, in order."""
        pairs = zip(self.episodes, labels, strict=True)
        return replace(self, episodes=[replace(record, labels=reading) for record, reading in pairs])

    def with_given_labels(self, labels: Sequence[Reading]) -> TrainingState:
        """Return a state whose episodes have `labels`, in order, and in which no step may change them."""
        pairs = zip(self.episodes, labels, strict=True)
        records = [replace(record, given_labels=reading, labels=reading) for record, reading in pairs]
        return replace(self, episodes=records)

    def with_beliefs(self, records: Sequence[EpisodeRecord], beliefs: Sequence[Beliefs]) -> TrainingState:
        """Return a state in which `records` have `beliefs`, in order."""
        pairs = zip(records, beliefs, strict=True)
        return self.with_episodes(replace(record, beliefs=updated) for record, updated in pairs)

    def with_events(
        self, records: Sequence[EpisodeRecord], events: Sequence[Sequence[Event]]
    ) -> TrainingState:
        """Return a state in which `records` have `events`, in order."""
        pairs = zip(records, events, strict=True)
        return self.with_episodes(replace(record, events=updated) for record, updated in pairs)

    def with_model(self, name: str, model: ModelBlob) -> TrainingState:
        """Return a state that has `model` under `name`."""
        return replace(self, models={**self.models, name: model})
