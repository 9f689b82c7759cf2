import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from showsay.formats.media.audio import read_audio
from showsay.simulation.lessons import read_ground_truth
from testing import corpora
from testing.commands import run_json_command
from testing.corpora import write_lesson
from tests.conftest import require_program, run_cli
from tests.golden.commands import assert_released_keys

MEDIA_SUFFIXES = {"audio": "wav", "video": "mp4", "depth": "mkv"}


def test_demo_executes_commands_with_unseen_combinations(demo):
    directory, summary = demo.directory, demo.summary
    assert not [
        meaning
        for meaning in read_ground_truth(directory / "commands")
        if meaning in read_ground_truth(directory / "lesson")
    ]
    assert summary["commands"] == 12
    assert_released_keys("demo", summary)
    assert summary["carried_out"] >= 10


def test_demo_report_is_self_contained_and_its_media_load_in_a_browser(demo):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require_program("chromium")).new_page()
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto((demo.directory / "report.html").as_uri())
        page.wait_for_function("[...document.querySelectorAll('audio')].every(sound => sound.duration > 0.2)")
        assert all(page.evaluate("[...document.images].map(image => image.naturalWidth)"))
        assert page.locator(".card > img").count() == 20
        assert page.locator(".concept:has(audio):has(img, svg)").count() == 16
        assert page.locator(".good").count() == demo.summary["carried_out"]
        assert [url for url in requested_urls if not url.startswith("data:")] == [page.url]


@pytest.mark.parametrize(
    ("verb", "keys"),
    [
        ("understand", "file status meaning confidence"),
        ("do", "file status meaning confidence objects frame path"),
        ("describe", "file status meaning confidence objects frame text audio"),
        ("see", "file frame objects mask"),
    ],
)
def test_a_lesson_is_answered_row_by_row_with_the_documented_keys(demo, tmp_path, verb, keys):
    commands = demo.directory / "commands"
    lines = (commands / "lesson.csv").read_text().splitlines()
    for name in "audio", "video", "depth", "camera.json":
        (tmp_path / name).symlink_to(commands / name)
    (tmp_path / "lesson.csv").write_text("\n".join(lines[:3]))
    answers = run_json_command(verb, tmp_path, "--home", demo.directory / "learner")
    assert [answer["row"] for answer in answers] == [1, 2]
    assert set(keys.split()) <= set(answers[0])
    text_result = run_cli(verb, tmp_path, "--home", demo.directory / "learner")
    assert (text_result.returncode, text_result.stdout.count(str(tmp_path))) == (0, 2)


def test_describe_writes_understandable_speech_and_the_robot_voice_is_higher(demo, tmp_path):
    options = "--home", demo.directory / "learner", "--out", tmp_path
    video, depth = (
        demo.directory / f"commands/{column}/0009.{MEDIA_SUFFIXES[column]}" for column in ("video", "depth")
    )
    (teacher_answer,), (robot_answer,) = (
        run_json_command("describe", video, "--depth", depth, "--voice", voice, *options)
        for voice in ("teacher", "robot")
    )
    assert teacher_answer["text"].split() == [
        teacher_answer["meaning"][role] for role in ("trajector", "landmark", "motion")
    ]
    assert [
        answer["meaning"] for answer in run_json_command("understand", teacher_answer["audio"], *options[:2])
    ] == [teacher_answer["meaning"]]
    first, second = (read_audio(Path(answer["audio"])) for answer in (teacher_answer, robot_answer))
    assert len(second) == pytest.approx(len(first), rel=0.05)
    assert compute_spectral_centroid_hz(second) > 1.15 * compute_spectral_centroid_hz(first)


def test_inspect_writes_clips_thumbnails_and_a_page_for_all_concepts(demo, tmp_path):
    options = "--home", demo.directory / "learner", "--out", tmp_path
    (knowledge,) = run_json_command("inspect", "--episodes", *options)
    assert len(knowledge["listed"]) == knowledge["episodes"] == 48
    for concept in knowledge["concepts"]:
        assert 0.1 < len(read_audio(Path(concept["clips"][0]))) / 16_000 < 1.8
        assert concept["path"] or Image.open(concept["pictures"][0]).size == (96, 96)
    assert Path(knowledge["page"]).read_text().count("<article") == 16


def compute_spectral_centroid_hz(samples):
    return np.average(np.fft.rfftfreq(len(samples), 1 / 16_000), weights=np.abs(np.fft.rfft(samples)) ** 2)


def test_see_writes_an_id_mask_without_training(data, tmp_path):
    row = corpora.list_osd_rows()[3]
    (view,) = run_json_command(
        "see", row["image"], "--depth", row["depth"], "--out", tmp_path, "--home", tmp_path / "home"
    )
    mask = np.asarray(Image.open(view["mask"]))
    assert mask.shape == (480, 640)
    assert [(detected["id"], detected["name"]) for detected in view["objects"]] == [(1, None), (2, None)]
    assert np.unique(mask).tolist() == [0, 1, 2]


@pytest.mark.parametrize("verb", ["understand", "describe", "do", "evaluate"])
def test_an_untaught_learner_reports_one_error_for_a_whole_lesson(demo, tmp_path, verb):
    row = {
        column: demo.directory / f"lesson/{column}/0001.{suffix}" for column, suffix in MEDIA_SUFFIXES.items()
    }
    result = run_cli(
        verb, write_lesson(tmp_path / "lesson", [row | {"motion": "up"}] * 3), "--home", tmp_path, "--json"
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("knows nothing yet") == 1


def test_an_undecodable_file_does_not_suppress_other_answers(word_lesson, tmp_path):
    (tmp_path / "bad.wav").write_text("not sound")
    valid_clip = word_lesson.test_rows[0]["audio"]
    result = run_cli("understand", tmp_path / "bad.wav", valid_clip, "--home", word_lesson.home, "--json")
    assert result.returncode == 2
    assert "bad.wav cannot be decoded as audio" in result.stderr
    assert json.loads(result.stdout)["file"] == str(valid_clip)


def test_markup_and_escape_codes_in_names_are_neutralized_in_terminal_output(data, tmp_path):
    name = "[red]x[/b]\x1b[2J"
    lesson = write_lesson(tmp_path / "lesson", [corpora.list_motion_rows("ecat-slide")[0] | {"motion": name}])
    (result,) = run_json_command("teach", lesson, "--home", tmp_path)
    assert (result["added"], result["updated"], result["episodes"]) == (1, 0, 1)
    assert name in [
        concept["name"] for concept in run_json_command("inspect", "--home", tmp_path)[0]["concepts"]
    ]
    for command in ["inspect"], ["evaluate", lesson]:
        output = run_cli(*command, "--home", tmp_path).stdout
        assert "[red]x[/b]" in output
        assert "\x1b" not in output


def test_help_imports_neither_torch_nor_grpc_nor_numpy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "showsay", "--help"], capture_output=True, text=True
    )
    modules = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "teach" in result.stdout
    assert "typer" in modules
    assert not modules & {"torch", "grpc", "numpy"}
