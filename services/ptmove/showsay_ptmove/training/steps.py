"""The steps of training. Each calls a worker, and returns a new `TrainingState`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched

from showsay.domain.meaning import DISCOVERED_KEY_PREFIX, MOTION, Event, Reading
from showsay.errors import error_context
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.domain.label_normalization import LabelNormalizer, fill_open_roles
from showsay_ptmove.domain.learner_state import APPEARANCE_MODEL, MOTION_MODEL, SPEECH_MODEL, ModelBlob
from showsay_ptmove.domain.progress import ProgressCallback, map_in_parallel
from showsay_ptmove.domain.scene_queries import build_beliefs_from_track_names, has_embeddings
from showsay_ptmove.domain.speech import AlignedUtterance
from showsay_ptmove.domain.training_data import (
    AppearanceExample,
    Grounding,
    MotionEvidence,
    MotionExample,
    SpeechExample,
)
from showsay_ptmove.training.config import CONFIG
from showsay_ptmove.training.geometry_screening import screen_geometry
from showsay_ptmove.training.protocols import TrainingBackend
from showsay_ptmove.training.state import OBJECT_ROLES, EpisodeRecord, TrainingState

_SCENES_PER_CALL = 200


@dataclass(frozen=True)
class SpeechStepResult:
    """The result of `TrainingRun.train_speech`."""

    state: TrainingState
    labels: Sequence[Reading]  # given labels and pseudo-labels; empty if the base model cannot be updated


@dataclass(frozen=True)
class TrainingRun:
    """The steps of one run, which trains from scratch or, given `base_models`, updates those."""

    backend: TrainingBackend
    report_progress: ProgressCallback
    revision: int  # the learner's, which makes discovered keys unique across runs
    base_models: Mapping[str, ModelBlob] = field(default_factory=dict)

    @property
    def _seed(self) -> int:
        return self.backend.settings.seed or 0

    def extract_features(self, episodes: Mapping[str, Episode], normalizer: LabelNormalizer) -> TrainingState:
        """Return the initial state: the speech and scene of `episodes`, with normalized labels."""
        features = self.backend.features

        def extract(episode: Episode) -> tuple[bool, Scene]:
            has_speech, scene = False, Scene(())
            with error_context(episode.origin):
                if episode.HasField("audio"):
                    has_speech = not features.load_training_speech(episode.audio).is_silent
                if episode.HasField("sight"):
                    scene = features.load_scene(episode.sight, persist=True)
            return has_speech, scene

        # Labels are normalized before track names, so a label's spelling takes precedence.
        labels = {episode_id: normalizer.build_reading(episode) for episode_id, episode in episodes.items()}
        on_progress = partial(self.report_progress, "Looking and listening")
        extracted = map_in_parallel(extract, list(episodes.values()), on_progress)
        records = []
        for (episode_id, episode), (has_speech, scene) in zip(episodes.items(), extracted, strict=True):
            beliefs = build_beliefs_from_track_names(scene, normalizer.normalize_label)
            record = EpisodeRecord(
                id=episode_id,
                episode=episode,
                given_labels=labels[episode_id],
                labels=labels[episode_id],
                has_speech=has_speech,
                scene=scene,
                given_beliefs=beliefs,
                beliefs=beliefs,
            )
            records.append(record)
        return screen_geometry(TrainingState(episodes=records, models=self.base_models))

    def reset_perception_models(self, state: TrainingState) -> TrainingState:
        """Discard the appearance and motion models, and the beliefs that came from them."""
        discarded = {APPEARANCE_MODEL, MOTION_MODEL}
        models = {name: model for name, model in state.models.items() if name not in discarded}
        episodes = [replace(record, beliefs=record.given_beliefs) for record in state.episodes]
        return replace(state, episodes=episodes, models=models, motions=())

    def classify_objects(self, state: TrainingState) -> TrainingState:
        """Set each episode's beliefs from the appearance model, or from its track names without one."""
        model = state.models.get(APPEARANCE_MODEL)
        beliefs = [
            self.backend.vision.classify_objects(record.scene, model)
            if model and has_embeddings(record.scene)
            else record.given_beliefs
            for record in state.episodes
        ]
        return state.with_beliefs(state.episodes, beliefs)

    def recognize_motions(self, state: TrainingState) -> TrainingState:
        """Set each episode's events. Without a motion model they say only which track moved."""
        records = [record for record in state.episodes if record.may_show_motion]
        events: list[list[Event]] = []
        for scenes in batched((record.scene for record in records), _SCENES_PER_CALL, strict=False):
            events += self.backend.motion.recognize_motions(scenes, state.models.get(MOTION_MODEL))
        return state.with_events(records, events)

    def cluster_unlabeled(self, state: TrainingState) -> TrainingState:
        """Create provisional concepts for the unlabeled objects and motions that match no known concept."""
        self.report_progress("Finding objects and motions", 0)
        if records := [record for record in state.episodes if record.unlabeled_roles & OBJECT_ROLES]:
            state, key_prefix = self._allocate_key_prefix(state)
            beliefs = self.backend.vision.cluster_objects(
                [record.scene for record in records], [record.beliefs for record in records], key_prefix
            )
            state = state.with_beliefs(records, beliefs)
        if records := [record for record in state.episodes if _has_novel_motion(record)]:
            state, key_prefix = self._allocate_key_prefix(state)
            scenes = [record.scene for record in records]
            state = state.with_events(
                records, self.backend.motion.cluster_motions(scenes, key_prefix, self._seed)
            )
        return state

    def ground_episodes(self, records: Sequence[EpisodeRecord]) -> list[Grounding]:
        """Return the distribution over meanings of each of `records`, given its current evidence."""
        return self.backend.translator.ground_episodes(record.evidence for record in records)

    def merge_synonyms(self, state: TrainingState) -> list[Reading]:
        """Return each episode's labels, with the concepts that perception cannot distinguish merged."""
        return self.backend.translator.merge_synonyms(record.evidence for record in state.episodes)

    def separate_motions(self, state: TrainingState) -> TrainingState:
        """Regroup the discovered motions by phrase and path. A settled motion becomes a given label."""
        records = [
            record
            for record in state.episodes
            if MOTION in record.unlabeled_roles & record.labels.meaning.keys()
        ]
        if not records or SPEECH_MODEL not in state.models:
            return state
        groups = self.backend.translator.separate_motions(
            self._collect_motion_evidence(records), state.models[SPEECH_MODEL]
        )
        state, key_prefix = self._allocate_key_prefix(state)
        group_counts = Counter(group.key for group in groups)
        # The episodes of a split motion that are in no group have to be recognized again.
        updated = {
            record.id: record.with_motion(None)
            for record in records
            if group_counts[record.labels.meaning[MOTION]] > 1
        }
        records_by_id = {record.id: record for record in records}
        for index, group in enumerate(groups):
            is_split = group_counts[group.key] > 1
            key = f"{key_prefix}{index}" if is_split else group.key
            for episode_id in group.episode_ids:
                updated[episode_id] = records_by_id[episode_id].with_motion(
                    key, is_given=is_split or group.is_distinct
                )
        return state.with_episodes(updated.values())

    def list_aligned_utterances(self, state: TrainingState) -> dict[str, AlignedUtterance]:
        """Return the words that the speech model heard in each episode, by episode id."""
        model = state.models.get(SPEECH_MODEL)
        utterances = self.backend.translator.list_aligned_utterances(model) if model else []
        return {utterance.words[0].episode_id: utterance for utterance in utterances}

    def train_appearance(self, state: TrainingState) -> TrainingState:
        """Train the appearance model on the object labels, and set the beliefs from it."""
        records = [record for record in state.episodes if has_embeddings(record.scene)]
        # Only a model that was not trained on these episodes may decide which track a label refers to.
        groundings = self.ground_episodes(
            records
            if self.base_models
            else [replace(record, beliefs=record.given_beliefs) for record in records]
        )
        if not any(grounding.label_assignments for grounding in groundings):
            return state
        self.report_progress("Learning objects", 0)
        examples = [
            AppearanceExample(record.scene, grounding.label_assignments)
            for record, grounding in zip(records, groundings, strict=True)
        ]
        result = self.backend.vision.train_appearance(
            examples,
            classifier=self.backend.settings.classifier or "",
            seed=self._seed,
            base=self.base_models.get(APPEARANCE_MODEL),
        )
        return state.with_model(APPEARANCE_MODEL, result.model).with_beliefs(records, result.beliefs)

    def train_motions(self, state: TrainingState) -> TrainingState:
        """Train the motion model on the episodes that have a motion label and in which something moved."""
        records = [record for record in state.episodes if record.events and MOTION in record.labels.meaning]
        if not records:
            return state
        self.report_progress("Learning motions", 0)
        examples = [
            MotionExample(record.scene, grounding.events)
            for record, grounding in zip(records, self.ground_episodes(records), strict=True)
        ]
        base = self.base_models.get(MOTION_MODEL)
        result = self.backend.motion.train_motions(examples, seed=self._seed, base=base)
        if not result.motions:
            return state
        return replace(state.with_model(MOTION_MODEL, result.model), motions=result.motions)

    def train_speech(self, state: TrainingState, *, propose_splits: bool = False) -> SpeechStepResult:
        """Train the speech model, and infer pseudo-labels from it.

        Args:
            state: Its labels are not changed: the caller decides whether to adopt the pseudo-labels.
            propose_splits: Whether each further word of a concept gets a concept of its own.
        """
        stage = "Discovering words" if propose_splits else "Learning words"
        if state.has_speech:
            self.report_progress(stage, 0)
        records = state.episodes
        groundings = self.ground_episodes([replace(record, labels=record.given_labels) for record in records])
        state, key_prefix = self._allocate_key_prefix(state)

        def generate_examples() -> Iterator[SpeechExample]:
            for record, grounding in zip(records, groundings, strict=True):
                yield self._build_speech_example(record, grounding)

        result = self.backend.translator.train_speech(
            generate_examples,
            seed=self._seed,
            base=self.base_models.get(SPEECH_MODEL),
            key_prefix=key_prefix,
            propose_splits=propose_splits,
            on_progress=partial(self.report_progress, stage),
        )
        if result.model:
            state = replace(state.with_model(SPEECH_MODEL, result.model), words=result.words)
        labels = [
            fill_open_roles(record.given_labels, pseudo_labels)
            for record, pseudo_labels in zip(records, result.pseudo_labels, strict=False)
        ]
        return SpeechStepResult(state, labels)

    def _collect_motion_evidence(self, records: Sequence[EpisodeRecord]) -> list[MotionEvidence]:
        pairs = [
            (record, max(grounding.events, key=lambda event: event.probability))
            for record, grounding in zip(records, self.ground_episodes(records), strict=True)
            if grounding.events
        ]
        evidence = []
        for batch in batched(pairs, _SCENES_PER_CALL, strict=False):
            descriptors = self.backend.motion.describe_paths(
                [record.scene for record, _ in batch], [event for _, event in batch]
            )
            evidence += [
                MotionEvidence(record.id, record.labels.meaning[MOTION], descriptor)
                for (record, _), descriptor in zip(batch, descriptors, strict=True)
            ]
        return evidence

    def _build_speech_example(self, record: EpisodeRecord, grounding: Grounding) -> SpeechExample:
        readings = list(grounding.readings)
        # The previous round's complete pseudo-labels compete with what perception infers now.
        if record.labels != record.given_labels and not record.labels.open_roles:
            readings.append(record.labels)
        features = b""
        if record.has_speech:
            features = self.backend.features.load_training_speech(record.episode.audio).features
        roles = {*record.given_labels.meaning, *record.given_labels.open_roles}
        return SpeechExample(record.id, features, readings, fixed_roles=roles - record.unlabeled_roles)

    def _allocate_key_prefix(self, state: TrainingState) -> tuple[TrainingState, str]:
        key_prefix = f"{DISCOVERED_KEY_PREFIX}{self.revision}.{state.key_prefix_count}."
        return replace(state, key_prefix_count=state.key_prefix_count + 1), key_prefix


def _has_novel_motion(record: EpisodeRecord) -> bool:
    known_probability = sum(event.probability for event in record.events if event.motion)
    return MOTION in record.unlabeled_roles and known_probability < CONFIG.min_known_motion_probability
