"""Labels only add knowledge. The workers are real, and their calls are memoized, so an example is quick."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, is_dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from showsay import connect
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio, Sight
from showsay_ptmove.domain.learner_state import LearnerState
from showsay_ptmove.domain.progress import ignore_progress
from showsay_ptmove.review.edits import build_merge, build_relabeling, build_removal
from showsay_ptmove.training import ingestion
from showsay_ptmove.training.pipeline import train_from_scratch
from showsay_ptmove.training.protocols import TrainingBackend
from testing.corpora import shuffle_copy
from testing.teaching import teach_episodes

EPISODE_COUNT = 30
INDICES = st.integers(0, EPISODE_COUNT - 1)
LABEL_WARNING = "label disagrees"
few_examples = settings(max_examples=8)


def to_hashable(value):
    if isinstance(value, str | bytes | Scene):
        return id(value) if isinstance(value, Scene) else value
    if isinstance(value, Audio | Sight):
        return value.SerializeToString()
    if is_dataclass(value):
        return to_hashable(vars(value))
    if isinstance(value, Mapping):
        return frozenset((key, to_hashable(item)) for key, item in value.items() if key != "on_progress")
    if callable(value):
        return to_hashable(value())
    if isinstance(value, set | frozenset):
        return frozenset(value)
    return tuple(map(to_hashable, value)) if isinstance(value, Iterable) else value


class MemoizedClient:
    def __init__(self, client):
        self._client, self._results = client, {}

    def __getattr__(self, name):
        def call(*arguments, **options):
            arguments = [list(item) if hasattr(item, "__next__") else item for item in arguments]
            key = name, to_hashable(arguments), to_hashable(options)
            if key not in self._results:
                self._results[key] = getattr(self._client, name)(*arguments, **options)
            return self._results[key]

        return call


@dataclass(frozen=True, repr=False)
class Lesson:
    """Stored episodes, their true meanings, and the learner that they give with no labels."""

    backend: TrainingBackend
    episodes: dict
    truths: list
    unlabeled: LearnerState

    def label_episodes(self, labels_by_index):
        episodes = deepcopy(self.episodes)
        for index, labels in labels_by_index.items():
            list(episodes.values())[index].labels.update(labels)
        return episodes

    def train(self, episodes, previous=None):
        return train_from_scratch(previous or self.unlabeled, episodes, self.backend, ignore_progress)

    def apply_edit(self, learner, episodes, build_edit, **options):
        edit = build_edit(learner, episodes, **options)
        remaining = {key: edit.changed.get(key, episodes[key]) for key in episodes if key not in edit.removed}
        return self.train(remaining, replace(learner, registry=edit.registry)), remaining

    def find_other_motion(self, index):
        """Return the index of the first episode whose motion is not that of episode `index`."""
        motions = [truth["motion"] for truth in self.truths]
        return next(other for other, motion in enumerate(motions) if motion != motions[index])


@pytest.fixture(scope="module")
def lesson(track_lesson, tmp_path_factory):
    simulated, lessons = track_lesson.training_episodes[:EPISODE_COUNT], []

    def capture_training(previous, episodes, backend, report_progress):
        clients = {
            name: MemoizedClient(getattr(backend, name)) for name in ("features", "motion", "translator")
        }
        backend = replace(backend, **clients)
        learner = train_from_scratch(previous, episodes, backend, report_progress)
        lessons.append(Lesson(backend, episodes, [episode.meaning for episode in simulated], learner))
        return learner

    with connect(home=tmp_path_factory.mktemp("labels") / "home") as client:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ingestion, "train_from_scratch", capture_training)
            teach_episodes(client, simulated)
        yield lessons[0]


def list_meanings(learner):
    """Each episode's concept ids."""
    return [annotation.meaning for annotation in learner.registry.annotations.values()]


def list_doubted_indices(learner):
    annotations = learner.registry.annotations.values()
    return [
        index for index, annotation in enumerate(annotations) if LABEL_WARNING in str(annotation.warnings)
    ]


def list_motion_names(learner):
    return [learner.registry.get_episode_meaning(key)["motion"] for key in learner.registry.annotations]


@few_examples
@given(st.dictionaries(INDICES, st.sets(st.sampled_from(["trajector", "motion", "landmark"])), max_size=2))
def test_a_few_true_labels_name_their_concepts_and_change_no_model(lesson, roles_by_index):
    labels = {
        index: {role: lesson.truths[index].get(role, "-") for role in roles}
        for index, roles in roles_by_index.items()
    }
    learner = lesson.train(lesson.label_episodes(labels))
    named = {meaning["motion"] for meaning in labels.values() if "motion" in meaning}
    assert learner.models == lesson.unlabeled.models
    assert list_meanings(learner) == list_meanings(lesson.unlabeled)
    assert list_doubted_indices(learner) == []
    assert list_motion_names(learner) == [
        truth["motion"] if truth["motion"] in named else name
        for truth, name in zip(lesson.truths, list_motion_names(lesson.unlabeled), strict=True)
    ]


def test_many_true_labels_leave_every_episode_in_its_concept(lesson):
    indices = shuffle_copy(range(EPISODE_COUNT), 0)
    learner = lesson.train(lesson.label_episodes({index: lesson.truths[index] for index in indices[:20]}))
    assert list_meanings(learner) == list_meanings(lesson.unlabeled)
    assert list_doubted_indices(learner) == []


@few_examples
@given(INDICES, st.sampled_from(["motion", "trajector"]))
def test_a_false_label_puts_only_its_episode_in_doubt(lesson, index, role):
    meanings = list_meanings(lesson.unlabeled)
    false_id = next(meaning[role] for meaning in meanings if meaning[role] != meanings[index][role])
    learner = lesson.train(lesson.label_episodes({index: {role: false_id}}))
    assert list_doubted_indices(learner) == [index]
    assert (learner.models, list_meanings(learner)) == (lesson.unlabeled.models, meanings)


@few_examples
@given(INDICES, st.booleans())
def test_correcting_a_false_name_gives_the_learner_of_the_true_one(lesson, index, is_false_label_first):
    other_index = lesson.find_other_motion(index)
    true_label, other_label = ({"motion": lesson.truths[key]["motion"]} for key in (index, other_index))
    learner = lesson.train(
        lesson.label_episodes({index if is_false_label_first else other_index: other_label})
    )
    episodes = lesson.label_episodes({index: other_label, other_index: other_label})
    learner = lesson.train(episodes, learner)
    assert list_doubted_indices(learner) == [other_index if is_false_label_first else index]

    learner, _ = lesson.apply_edit(
        learner, episodes, build_relabeling, episode_id=list(episodes)[index], labels=true_label
    )
    expected = lesson.train(lesson.label_episodes({index: true_label, other_index: other_label}))
    assert (learner.models, learner.concepts) == (expected.models, expected.concepts)
    assert list_doubted_indices(learner) == []


@settings(max_examples=2)
@given(INDICES)
def test_a_merge_changes_only_the_merged_concept(lesson, index):
    meanings = list_meanings(lesson.unlabeled)
    source, target = meanings[index]["motion"], meanings[lesson.find_other_motion(index)]["motion"]
    learner, _ = lesson.apply_edit(
        lesson.unlabeled, lesson.episodes, build_merge, source_label=source, target_label=target, kind=""
    )
    assert [(meaning["trajector"], meaning["motion"]) for meaning in list_meanings(learner)] == [
        (meaning["trajector"], target if meaning["motion"] == source else meaning["motion"])
        for meaning in meanings
    ]


@few_examples
@given(INDICES)
def test_forgetting_an_episode_forgets_its_label(lesson, index):
    episodes = lesson.label_episodes({0: {"motion": f"{lesson.truths[index]['motion']} by mistake"}})
    targets = {"targets": list(episodes)[:1], "kind": ""}
    learner, _ = lesson.apply_edit(lesson.train(episodes), episodes, build_removal, **targets)
    expected, _ = lesson.apply_edit(lesson.unlabeled, lesson.episodes, build_removal, **targets)
    assert (learner.models, learner.concepts) == (expected.models, expected.concepts)
