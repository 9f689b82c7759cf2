from dataclasses import replace

import numpy as np
import pytest

from showsay.errors import BadInputError
from showsay.simulation.language import LANGUAGES, generate_sentence
from showsay.simulation.lessons import read_ground_truth, sample_scenarios
from showsay.simulation.object_sets import HOUSEHOLD, get_object_set
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.scenario import list_meanings, sample_scenario
from testing.commands import run_json_command

BALL_INTO_BOWL = {"trajector": "ball", "motion": "into", "landmark": "bowl"}


def list_pairs(motion):
    return {(meaning["trajector"], meaning["landmark"]) for meaning in list_meanings(motion, HOUSEHOLD)}


def test_paper_episodes_of_a_seed_do_not_change():
    scenario = sample_scenarios(3, 0)[2]
    assert scenario.meaning == {"trajector": "lunchbox", "motion": "over", "landmark": "pikachu"}
    assert scenario.appearance_seed == 616192532


def test_into_needs_a_container_that_the_trajector_fits():
    pairs = list_pairs("into")
    assert {landmark for _, landmark in pairs} == {"bowl", "tray", "cup"}
    assert {trajector for trajector, landmark in pairs if landmark == "cup"} == {"ball"}
    with pytest.raises(BadInputError, match="cannot perform"):
        sample_scenario(np.random.default_rng(0), BALL_INTO_BOWL | {"trajector": "plate"}, HOUSEHOLD)


def test_onto_needs_a_surface_that_supports_the_trajector():
    pairs = list_pairs("onto")
    assert {landmark for _, landmark in pairs} == {"plate", "book", "box"}
    assert "tray" not in {trajector for trajector, _ in pairs}


@pytest.mark.parametrize("motion", ["into", "onto"])
def test_validation_accepts_each_demonstration_and_rejects_sliding_to_its_end(motion):
    rng = np.random.default_rng(0)
    for meaning in list_meanings(motion, HOUSEHOLD):
        scenario = sample_scenario(rng, meaning, HOUSEHOLD)
        assert find_plan_violation(scenario, scenario.path_m) is None
        slide_m = scenario.path_m.copy()
        slide_m[:-1, 2] = slide_m[0, 2]
        assert find_plan_violation(scenario, slide_m) == "hits the landmark"


def test_validation_rejects_into_that_ends_at_the_rim_or_in_a_solid():
    scenario = sample_scenario(np.random.default_rng(0), BALL_INTO_BOWL, HOUSEHOLD)
    path_m = scenario.path_m.copy()
    path_m[30:, 2] = np.maximum(path_m[30:, 2], 0.085)
    assert find_plan_violation(scenario, path_m) == "does not rest inside it"
    starts_m = {"ball": scenario.starts_m["ball"], "box": scenario.starts_m["bowl"]}
    solid = replace(scenario, meaning=BALL_INTO_BOWL | {"landmark": "box"}, starts_m=starts_m)
    assert find_plan_violation(solid, scenario.path_m) == "hits the landmark"


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_household_meaning_has_its_own_sentence(language):
    rng, motions = np.random.default_rng(0), get_object_set(HOUSEHOLD).motions
    meanings = [meaning for motion in motions for meaning in list_meanings(motion, HOUSEHOLD)]
    assert len({generate_sentence(meaning, language, rng)[0] for meaning in meanings}) == len(meanings)


def test_simulate_selects_the_object_set(tmp_path):
    run_json_command(
        "simulate", tmp_path, "--objects", "household", "--episodes", 1, "--width", 160, "--fps", 5
    )
    assert read_ground_truth(tmp_path) == [{"trajector": "cup", "motion": "over", "landmark": "pen"}]


def test_unknown_object_set_is_bad_input():
    with pytest.raises(BadInputError, match="paper or household"):
        sample_scenarios(1, 0, object_set="kitchen")
