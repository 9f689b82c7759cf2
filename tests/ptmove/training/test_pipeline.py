from dataclasses import replace

import numpy as np
import pytest

from showsay.domain.meaning import Event, Interpretation, Reading
from showsay.scene import Scene, Track
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.domain import training_data
from showsay_ptmove.domain.concept_registry import ConceptRegistry
from showsay_ptmove.domain.label_normalization import LabelNormalizer
from showsay_ptmove.domain.learner_state import LearnerSettings, LearnerState, ModelBlob
from showsay_ptmove.domain.progress import ignore_progress
from showsay_ptmove.domain.speech import EncodedSpeech
from showsay_ptmove.training.ingestion import can_train_incrementally
from showsay_ptmove.training.pipeline import train_from_scratch, train_incrementally
from showsay_ptmove.training.protocols import TrainingBackend
from showsay_ptmove.training.steps import TrainingRun

UNTAUGHT = LearnerState(name="default")
SCENE = Scene((Track(1, np.zeros(1), np.zeros((1, 3)), looks=np.ones((1, 2))),))


class FakeWorkers:
    """Every episode shows one object that moves. Records each training and clustering call."""

    def __init__(self):
        self.calls = []
        self.accepts_updates = True
        self.backend = TrainingBackend(
            settings=LearnerSettings(), features=self, vision=self, motion=self, translator=self
        )

    def record_training(self, name, base):
        self.calls.append(f"update {name}" if base else name)
        return ModelBlob.from_bytes(f"{name} {len(self.calls)}".encode())

    def load_training_speech(self, audio):
        return EncodedSpeech(b"features", is_silent=False)

    def load_scene(self, visual_input, *, persist):
        return SCENE

    def classify_objects(self, scene, model):
        return {1: {"cup": 1.0}}

    def train_appearance(self, examples, *, classifier, seed, base):
        beliefs = [{1: {example.label_assignments[0].label: 1.0}} for example in examples]
        return training_data.AppearanceTrainingResult(self.record_training("appearance", base), beliefs)

    def recognize_motions(self, scenes, model):
        return [[Event(None, 1, None, 1.0)] for _ in scenes]

    def cluster_motions(self, scenes, key_prefix, seed):
        self.calls.append("cluster motions")
        return [[Event(f"{key_prefix}0", 1, None, 1.0)] for _ in scenes]

    def train_motions(self, examples, *, seed, base):
        keys = {example.events[0].motion for example in examples}
        motions = [training_data.LearnedMotion(key, False, "start", ()) for key in keys]
        return training_data.MotionTrainingResult(self.record_training("motions", base), motions)

    def ground_episodes(self, evidence):
        groundings = []
        for episode in evidence:
            motion = episode.labels.meaning.get("motion", episode.events[0].motion)
            reading = Reading({**episode.labels.meaning, **({"motion": motion} if motion else {})}, 1)
            assignments = [training_data.LabelAssignment(reading.meaning["trajector"], [1.0])]
            events = [Event(motion, 1, None, 1.0)]
            groundings.append(
                training_data.Grounding([Interpretation(reading, 1)], [reading], events, assignments)
            )
        return groundings

    def merge_synonyms(self, evidence):
        self.calls.append("merge synonyms")
        return [episode.labels for episode in evidence]

    def describe_paths(self, scenes, events):
        return [[0.0] for _ in scenes]

    def separate_motions(self, evidence, model):
        self.calls.append("separate motions")
        return [training_data.MotionGroup([item.episode_id], item.key, False) for item in evidence]

    def list_aligned_utterances(self, model):
        return []

    def train_speech(self, generate_examples, *, base, propose_splits, **_):
        model = self.record_training("speech with splits" if propose_splits else "speech", base)
        labels = [example.readings[-1] for example in generate_examples()]
        return training_data.SpeechTrainingResult(
            model, labels if self.accepts_updates or not base else [], []
        )


@pytest.fixture
def workers():
    return FakeWorkers()


def build_episodes(episode_id, **labels):
    labels = {"trajector": "cup", "landmark": "-"} | labels
    return {
        episode_id: Episode(audio={"file": {"sha256": episode_id}}, sight={"recording": {}}, labels=labels)
    }


def train_first_episode(workers, **labels):
    return train_from_scratch(UNTAUGHT, build_episodes("first", **labels), workers.backend, ignore_progress)


def add_second_episode(workers, learner, **labels):
    workers.calls.clear()
    return train_incrementally(learner, build_episodes("second", **labels), workers.backend, ignore_progress)


def test_labeled_episodes_train_perception_and_then_speech(workers):
    train_first_episode(workers, motion="up")
    assert workers.calls == ["appearance", "motions", "appearance", "speech"]


def test_unlabeled_episodes_retrain_perception_only_when_pseudo_labels_change(workers):
    train_first_episode(workers)
    assert workers.calls == [
        *["appearance", "cluster motions", "speech with splits"],
        *["appearance", "motions", "appearance"],
        *["merge synonyms", "separate motions", "speech"],
    ]


def test_a_discovered_concept_gets_an_id(workers):
    assert train_first_episode(workers).registry.get_episode_meaning("first") == {
        "trajector": "cup",
        "motion": "motion-1",
    }


def test_incremental_training_updates_each_model_once(workers):
    learner = add_second_episode(workers, train_first_episode(workers, motion="up"), motion="down")
    assert workers.calls == ["update speech", "update appearance", "update motions"]
    assert (learner.episode_count, learner.registry.incremental_count) == (2, 1)


def test_a_new_label_for_a_kind_with_discovered_concepts_requires_full_training(workers):
    assert add_second_episode(workers, train_first_episode(workers), motion="up") is None


def test_a_speech_model_that_cannot_be_updated_requires_full_training(workers):
    workers.accepts_updates = False
    assert add_second_episode(workers, train_first_episode(workers, motion="up"), motion="up") is None


def test_a_step_leaves_its_input_state_unchanged(workers):
    run = TrainingRun(workers.backend, ignore_progress, revision=0)
    normalizer = LabelNormalizer(UNTAUGHT, use_model_keys=False)
    before = run.recognize_motions(run.extract_features(build_episodes("first", motion="up"), normalizer))
    after = run.train_appearance(before)
    assert (list(before.models), before.episodes[0].beliefs) == (["geometry"], {1: {}})
    assert after.episodes[0].beliefs == {1: {"cup": 1.0}}


@pytest.mark.parametrize(
    ("episode_count", "incremental_count", "added_count", "expected"),
    [(50, 0, 5, True), (49, 0, 5, False), (100, 0, 6, False), (100, 34, 1, True), (100, 35, 1, False)],
)
def test_only_a_few_episodes_are_added_incrementally(episode_count, incremental_count, added_count, expected):
    learner = replace(
        UNTAUGHT, episode_count=episode_count, registry=ConceptRegistry(incremental_count=incremental_count)
    )
    assert can_train_incrementally(learner, added_count) == expected
