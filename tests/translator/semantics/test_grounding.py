import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay.domain.meaning import SCENE_ROLES, Event, Reading
from showsay_translator.semantics.grounding import ground_episode
from showsay_translator.semantics.reference_resolution import resolve_references

NO_LABELS = Reading({}, 1, frozenset(SCENE_ROLES))
EVENTS = [Event(None, 1, None, 0.5), Event(None, 1, 2, 0.25), Event(None, 1, 3, 0.25)]
NO_BELIEFS = {1: {}, 2: {}, 3: {}}
BELIEFS = {1: {"cup": 1.0}, 2: {"box": 1.0}, 3: {}}
MOTIONS = {"onto": True, "up": False}


def build_onto_reading(trajector, landmark, probability=1.0):
    return Reading({"trajector": trajector, "motion": "onto", "landmark": landmark}, probability)


def test_trajector_label_goes_to_moving_track_and_landmark_label_to_the_others():
    assert ground_episode(build_onto_reading("cup", "box"), EVENTS, NO_BELIEFS).label_assignments == {
        "cup": [1, 0, 0],
        "box": [0, 0.5, 0.5],
    }


def test_appearance_determines_landmark_track():
    best = max(
        ground_episode(build_onto_reading("cup", "box"), EVENTS, BELIEFS).events,
        key=lambda event: event.probability,
    )
    assert (best.motion, best.landmark_id, round(best.probability, 1)) == ("onto", 2, 1)


def test_absent_landmark_differs_from_open_landmark():
    without_landmark = ground_episode(Reading({"motion": "up"}, 1, frozenset({"trajector"})), EVENTS, BELIEFS)
    assert without_landmark.readings == [Reading({"motion": "up", "trajector": "cup"}, 1)]
    open_landmark = ground_episode(
        Reading({"motion": "up"}, 1, frozenset({"trajector", "landmark"})), EVENTS, BELIEFS
    )
    assert [
        (reading.meaning.get("landmark"), reading.open_roles, reading.probability)
        for reading in open_landmark.readings
    ] == [
        (None, set(), 0.5),
        ("box", set(), 0.25),
        (None, {"landmark"}, 0.25),
    ]


def test_labels_are_returned_when_nothing_moves():
    assert ground_episode(build_onto_reading("cup", "box"), [], BELIEFS).readings == [
        build_onto_reading("cup", "box")
    ]


@given(st.lists(st.floats(0.01, 1), min_size=3, max_size=3), st.floats(0, 1))
def test_readings_sum_to_one(weights, belief):
    events = [
        Event("onto", 1, 2, weights[0]),
        Event("up", 2, None, weights[1]),
        Event(None, 1, 2, weights[2]),
    ]
    result = ground_episode(NO_LABELS, events, {1: {"cup": belief}, 2: {"box": 0.7, "cup": 0.2}})
    assert sum(reading.probability for reading in result.readings) == pytest.approx(1, abs=0.01)


def test_scene_resolves_ambiguous_word():
    result = resolve_references(
        [build_onto_reading("cap", "box", 0.5), build_onto_reading("cup", "box", 0.5)], BELIEFS, MOTIONS
    ).interpretation
    assert (result.reading.meaning["trajector"], result.trajector_id, result.landmark_id) == ("cup", 1, 2)
    assert result.reading.probability > 0.9


@pytest.mark.parametrize("probability", [0.001, 0.8])
def test_scene_does_not_remove_doubt_about_the_whole_utterance(probability):
    result = resolve_references([build_onto_reading("cup", "box", probability)], BELIEFS, MOTIONS)
    assert 0 < result.interpretation.reading.probability <= probability


def test_confident_command_about_absent_object_is_declined():
    result = resolve_references(
        [build_onto_reading("cap", "box", 0.99), build_onto_reading("cup", "box", 0.01)], BELIEFS, MOTIONS
    )
    assert (result.interpretation, result.reason) == (None, "There is no cap in view.")


def test_certain_match_explains_away_a_doubtful_one():
    result = resolve_references([build_onto_reading("cup", "box")], BELIEFS | {3: {"cup": 0.25}}, MOTIONS)
    assert result.interpretation.trajector_id != 3
    assert result.interpretation.reading.probability > 0.9


def test_two_similar_objects_lower_confidence():
    result = resolve_references([build_onto_reading("cup", "box")], BELIEFS | {3: {"cup": 0.99}}, MOTIONS)
    assert result.interpretation.reading.probability < 0.6
    assert result.reason == "More than one cup is in view."


@pytest.mark.parametrize(
    "meaning",
    [
        {"motion": "up"},
        {"trajector": "cup", "motion": "onto"},
        {"trajector": "cup", "motion": "fly"},
        {"trajector": "cup", "motion": "onto", "landmark": "cup"},
    ],
)
def test_infeasible_command_is_declined(meaning):
    result = resolve_references([Reading(meaning, 1)], BELIEFS, MOTIONS)
    assert result.interpretation is None
    assert result.reason
