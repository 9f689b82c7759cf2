import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from showsay.errors import BadInputError
from showsay_vision.appearance.classifier import CLASSIFIERS, AppearanceModel, train_classifier
from showsay_vision.appearance.label_assignment import LabeledScene, WeakLabel
from showsay_vision.appearance.subspace import compute_squared_distances
from showsay_vision.appearance.svm import PENALTY, fit_svm

TAUGHT_NAMES = ("apple1", "car1", "cow1", "cup1", "tomato1")
PROTOTYPES = np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0][:6]


def get_name(probabilities):
    return next((name for name, probability in probabilities.items() if probability > 0.5), None)


def sample_views(category, rng, view_count=1):
    return (PROTOTYPES[category] + rng.normal(0, 0.03, (view_count, 32))).astype(np.float32)


def build_single_object_scene(name, views):
    return LabeledScene([views], [WeakLabel(name, np.ones(1))])


@pytest.fixture(scope="module")
def real_embeddings(encoder, load_views):
    return {name: encoder.encode_views(load_views(name, 11)) for name in TAUGHT_NAMES}


@pytest.fixture(scope="module", params=CLASSIFIERS)
def model(request, real_embeddings):
    scenes = [
        build_single_object_scene(name, view[None])
        for name, views in real_embeddings.items()
        for view in views[:3]
    ]
    return AppearanceModel.from_bytes(train_classifier(scenes, request.param)[0].to_bytes())


def test_three_real_views_are_enough(model, real_embeddings):
    correct = [
        get_name(probabilities) == name
        for name in TAUGHT_NAMES
        for probabilities in model.classify_tracks(real_embeddings[name][3:, None])
    ]
    assert np.mean(correct) >= 0.95


def test_most_names_survive_a_dimmer_warmer_light(model, encoder, load_views):
    correct = []
    for name in TAUGHT_NAMES:
        views = [((rgb * (0.75, 0.7, 0.64)).astype(np.uint8), mask) for rgb, mask in load_views(name, 6)[3:]]
        predictions = model.classify_tracks(encoder.encode_views(views)[:, None])
        correct += [get_name(probabilities) == name for probabilities in predictions]
    assert np.mean(correct) >= 0.8


def test_objects_of_other_categories_are_mostly_unknown(model, encoder, load_views):
    embeddings = encoder.encode_views(
        [view for name in ("dog2", "horse4", "pear5") for view in load_views(name, 5)]
    )
    predictions = model.classify_tracks(embeddings[:, None])
    assert np.mean([get_name(probabilities) is None for probabilities in predictions]) > 0.5


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_one_view_of_one_name_is_learned(classifier):
    rng = np.random.default_rng(0)
    model, held_out = train_classifier([build_single_object_scene("a", sample_views(0, rng))], classifier)
    assert list(map(get_name, model.classify_tracks([sample_views(0, rng), sample_views(1, rng)]))) == [
        "a",
        None,
    ]
    assert held_out == [[{"a": 0.0}]]


def test_labels_are_assigned_to_their_tracks_under_uniform_priors():
    rng = np.random.default_rng(0)
    layouts = [rng.permutation(6)[:3] for _ in range(40)]
    scenes = [
        LabeledScene(
            [sample_views(category, rng) for category in layout],
            [WeakLabel(str(rng.choice(layout)), np.full(3, 1 / 3))],
        )
        for layout in layouts
    ]
    _, held_out = train_classifier(scenes)
    assert [list(map(get_name, scene)) for scene in held_out] == [
        list(map(str, layout)) for layout in layouts
    ]


def test_a_wrong_label_does_not_affect_its_own_scenes_prediction():
    rng = np.random.default_rng(0)
    scenes = [
        build_single_object_scene(str(category), sample_views(category, rng)) for category in (0, 1) * 4
    ]
    scenes.append(build_single_object_scene("1", sample_views(0, rng)))
    assert get_name(train_classifier(scenes)[1][-1][0]) == "0"


@pytest.mark.parametrize("class_count", [2, 4])
def test_svm_margins_equal_scikit_learns(class_count):
    rng, class_indices = np.random.default_rng(0), np.repeat(np.arange(class_count), 5)
    views = np.vstack([sample_views(index, rng) for index in class_indices])
    squares = compute_squared_distances(views, views)
    svm = fit_svm(squares, class_indices)
    reference = SVC(C=PENALTY, gamma=svm.gamma, decision_function_shape="ovo").fit(views, class_indices)
    margins = np.exp(-svm.gamma * squares) @ svm.weights[:-1] + svm.weights[-1]
    expected = reference.decision_function(views).reshape(margins.shape)
    assert margins == pytest.approx(-expected if class_count == 2 else expected, abs=0.01)


@given(
    st.lists(st.tuples(st.lists(st.integers(0, 5), max_size=3), st.sets(st.sampled_from("abc"))), max_size=5),
    st.sampled_from(CLASSIFIERS),
)
def test_any_lesson_gives_probabilities_for_every_track(lesson, classifier):
    rng = np.random.default_rng(0)
    scenes = [
        LabeledScene(
            [sample_views(category, rng, 1 + category % 2) for category in layout],
            [WeakLabel(name, rng.random(len(layout))) for name in sorted(names)],
        )
        for layout, names in lesson
    ]
    model, held_out = train_classifier(scenes, classifier)
    assert [len(scene) for scene in held_out] == [len(layout) for layout, _ in lesson]
    restored = AppearanceModel.from_bytes(model.to_bytes())
    assert restored.classify_tracks([PROTOTYPES[:1]]) == model.classify_tracks([PROTOTYPES[:1]])
    assert all(0 <= sum(probabilities.values()) <= 1 + 1e-9 for scene in held_out for probabilities in scene)


def test_an_unknown_classifier_is_refused():
    with pytest.raises(BadInputError, match="no classifier"):
        train_classifier([], "oracle")


def test_priors_of_the_wrong_length_are_refused():
    with pytest.raises(BadInputError, match="each of 1 tracks"):
        train_classifier([LabeledScene([PROTOTYPES[:1]], [WeakLabel("a", np.ones(2))])])


def test_embeddings_of_another_encoder_are_refused():
    model, _ = train_classifier([build_single_object_scene("a", PROTOTYPES[:1])])
    with pytest.raises(BadInputError, match="one encoder"):
        model.classify_tracks([np.ones((1, 5))])


def test_classification_imports_neither_torch_nor_scikit_learn(tmp_path):
    scenes = [build_single_object_scene("a", PROTOTYPES[:1]), build_single_object_scene("b", PROTOTYPES[1:2])]
    (path := tmp_path / "model").write_bytes(train_classifier(scenes, "svm")[0].to_bytes())
    script = f"""
import sys, pathlib, numpy
from showsay_vision.servicer import AppearanceModel
AppearanceModel.from_bytes(pathlib.Path({str(path)!r}).read_bytes()).classify_tracks([numpy.ones((1, 32))])
assert not {{"torch", "sklearn"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
