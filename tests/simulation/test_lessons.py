import csv

import numpy as np
import pytest

from showsay.errors import BadInputError
from showsay.formats.lesson.reader import read_lesson
from showsay.formats.lesson.sidecar_files import read_camera, read_tracks
from showsay.formats.media.video import index_video, read_video
from showsay.simulation.language import LANGUAGES, generate_sentence
from showsay.simulation.lessons import LessonConfig, read_ground_truth, sample_scenarios, write_lesson
from showsay.simulation.plan_validation import find_plan_violation
from showsay.simulation.speech_synthesis import synthesize_utterance
from testing.commands import run_json_command
from tests.conftest import require_program


def test_ground_truth_tracks_are_in_the_camera_frame_and_omitted_from_an_unlabeled_lesson(tmp_path):
    run_json_command(
        "simulate", tmp_path, "--episodes", 1, "--language", "en", "--no-labels", "--width", 320, "--fps", 5
    )
    (row,) = read_lesson(tmp_path)
    assert list(row.cells) == ["audio", "video", "depth", "camera"]
    (truth,) = csv.DictReader((tmp_path / "truth.csv").read_text().splitlines())
    assert list(truth) == ["row", "trajector", "motion", "landmark", "text", "tracks"]
    assert read_ground_truth(tmp_path) == [sample_scenarios(1, 0)[0].meaning]
    camera = read_camera(row.path("camera"), "camera")
    (depth_mm,) = read_video(row.path("depth"), index_video(row.path("depth")), [0], depth=True)
    for _, x, y, z in (rows[0] for rows in read_tracks(tmp_path / truth["tracks"], "truth").values()):
        u, v = round(x / z * camera.fx + camera.cx), round(y / z * camera.fy + camera.cy)
        patch_mm = depth_mm[v - 3 : v + 4, u - 3 : u + 4]
        assert z - 0.09 < np.median(patch_mm[patch_mm > 0]) / 1000 < z + 0.04


def test_held_out_combinations_are_never_drawn():
    train_meanings = [scenario.meaning for scenario in sample_scenarios(60, 0)]
    assert not [
        scenario for scenario in sample_scenarios(40, 1, train_meanings) if scenario.meaning in train_meanings
    ]


def test_directory_with_other_files_is_not_overwritten(tmp_path):
    (tmp_path / "lesson.csv").write_text("mine")
    with pytest.raises(BadInputError, match="is not empty"):
        write_lesson(tmp_path, sample_scenarios(1, 0), LessonConfig("ja"))
    assert (tmp_path / "lesson.csv").read_text() == "mine"


def test_validation_accepts_demonstrated_paths_and_rejects_distorted_ones():
    for scenario in sample_scenarios(60, 0):
        path_m = scenario.path_m
        assert find_plan_violation(scenario, path_m) is None
        assert find_plan_violation(scenario, path_m[:20])
        assert find_plan_violation(scenario, path_m + 0.05)
        if scenario.meaning["motion"] != "circle":
            assert find_plan_violation(scenario, 2 * path_m[0] - path_m)
        if scenario.meaning["motion"] in {"onto", "over", "up"}:
            assert find_plan_violation(scenario, path_m * [1, 1, 0] + [0, 0, path_m[0, 2]])


@pytest.mark.parametrize("language", ["zh", "my", "invented"])
def test_no_noun_makes_espeak_repeat_the_rest_of_the_sentence(language):
    require_program("espeak-ng")
    meanings = [
        {"trajector": name, "motion": "onto", "landmark": "cup"} for name in LANGUAGES[language].nouns
    ]
    texts = [generate_sentence(meaning, language, np.random.default_rng(0))[0] for meaning in meanings]
    lengths = [len(synthesize_utterance(text, language, np.random.default_rng(0))) for text in texts]
    assert max(lengths) < 1.3 * np.median(lengths)
