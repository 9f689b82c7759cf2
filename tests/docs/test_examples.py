"""Runs each page's examples verbatim, in a directory that holds the files which they name."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from showsay import connect
from showsay.defaults import TEXT_ENGINES
from testing.commands import run_json_command, start_server
from testing.speech_streams import write_digits
from testing.text_corpora import generate_command_pairs, write_parallel_corpus
from tests.conftest import copy_store
from tests.docs.examples import ROOT, read_code_blocks

# These need hardware or the internet, or do not terminate. Other tests cover them with fakes.
_SKIPPED_COMMANDS = re.compile(
    r"^(git clone|make |\. \.venv|arecord|\.venv/bin/showsay console|showsay (up|record|run|calibrate)\b).*",
    re.MULTILINE,
)


def run_page_examples(page, directory, *, block_slice=slice(None), replacements=(), stdin="", **variables):
    """Run the shell and Python blocks of `page` in order, and return their combined stdout."""
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "examples"), os.getenv("PYTHONPATH")])),
        "SHOWSAY_HOME": directory / "home",
    } | variables
    output = ""
    for block in [block for block in read_code_blocks(page) if block.language in {"sh", "python"}][
        block_slice
    ]:
        code = _SKIPPED_COMMANDS.sub("", block.code)
        for old, new in replacements:
            code = code.replace(old, new)
        command = ["bash", "-eo", "pipefail"] if block.language == "sh" else [sys.executable]
        process = subprocess.run(
            [*command, "-c", code],
            cwd=directory,
            env=os.environ | variables,
            input=stdin,
            capture_output=True,
            timeout=600,
            text=True,
        )
        assert process.returncode == 0, f"{code}\n{process.stderr}"
        output += process.stdout
    return output


@pytest.fixture
def workspace(demo, tmp_path):
    """The demo's learner and lessons, and its first command under the file names that the docs use."""
    copy_store(demo.directory / "learner", tmp_path / "home")
    copy_store(demo.directory, tmp_path / "demo")
    (tmp_path / "my-lesson").symlink_to(demo.directory / "lesson")
    (tmp_path / "commands").symlink_to(tmp_path / "demo/commands")
    sources = {"command.wav": "audio/0001.wav", "table.mp4": "video/0001.mp4", "table.mkv": "depth/0001.mkv"}
    for name, source in sources.items():
        shutil.copy(tmp_path / "commands" / source, tmp_path / name)
    return tmp_path


def test_readme_python_example_understands_a_command(workspace):
    assert run_page_examples("README.md", workspace, block_slice=slice(2, 3)).startswith("understood {")


@pytest.mark.thorough
def test_readme_examples_run_verbatim(tmp_path):
    assert run_page_examples("README.md", tmp_path).count(": understood (") >= 4


def test_tutorial_teaches_from_phone_videos_and_plans_a_command(tmp_path):
    render_options = "--width", 320, "--fps", 10, "--no-depth", "--no-labels"
    run_json_command("simulate", tmp_path / "rendered", "--episodes", 4, *render_options)
    (tmp_path / "my-lesson").mkdir()
    for video in (tmp_path / "rendered/video").iterdir():
        shutil.copy(video, tmp_path / f"my-lesson/IMG {video.stem}.MOV")
    shutil.copy(tmp_path / "rendered/video/0004.mp4", tmp_path / "command.mp4")
    output = run_page_examples("docs/tutorial.md", tmp_path)
    # The tutorial asks for 60 videos. After four, the learner must plan a path and ask before acting on it.
    assert re.search(r"^command.mp4: unsure ", output, re.MULTILINE), output
    assert re.search(r"^  from .* \(image frame\)$", output, re.MULTILINE), output
    with connect(home=tmp_path / "home") as learner:
        knowledge = learner.inspect()
    assert (knowledge.episodes, "cup" in {concept.name for concept in knowledge.concepts}) == (4, True)
    assert (tmp_path / "known/concepts.html").exists()


def test_teaching_example_understands_a_command(workspace):
    assert "command.wav: understood" in run_page_examples("docs/teaching.md", workspace, block_slice=slice(1))


def test_robot_example_moves_the_simulated_arm_and_writes_a_video(workspace):
    assert "Done." in run_page_examples("docs/robot.md", workspace, block_slice=slice(1, 2), stdin="y\n")
    assert (workspace / "demo/commands/move.mp4").stat().st_size


def test_client_examples_plan_one_command_and_a_whole_lesson(workspace):
    (workspace / "home").rename(workspace / "my-store")
    replacements = [
        (', learner="baxter"', ""),
        ('"lesson"', '"my-lesson"'),
        ('"scene.', '"table.'),
        ("import showsay", "import showsay\ndef follow(path): print('Following', path.shape[1])"),
        ("for plan in", "import showsay\nlearner = showsay.connect(home='my-store')\nfor plan in"),
    ]
    output = run_page_examples("docs/client.md", workspace, replacements=replacements)
    assert "Following 4" in output
    assert "audio/0012.wav" in output


def test_grpc_example_prints_a_meaning(workspace):
    with start_server(workspace / "home") as server:
        assert "'trajector': 'object-" in run_page_examples(
            "docs/grpc.md", workspace, SHOWSAY_SERVER=server["address"]
        )


def test_custom_arm_example_executes_a_plan(workspace):
    assert "Done." in run_page_examples("docs/extending.md", workspace, stdin="y\n")


def test_custom_engine_example_translates_its_training_sentences(learner, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setitem(TEXT_ENGINES, "nearest", "own_engine")
    sentences, meanings = _write_corpus(tmp_path, "corpus", 100)
    learner.teach(tmp_path / "corpus.ja", tmp_path / "corpus.cs")
    assert [
        translation.output for translation in learner.translate(sentences[:5], engine="nearest", to="meaning")
    ] == meanings[:5]


@pytest.mark.thorough
def test_text_examples_translate_a_sentence(workspace):
    _write_corpus(workspace, "corpus", 200)
    _write_corpus(workspace, "test", 20)
    assert "KOPPU TRJ HAKO LND NOSERU" in run_page_examples(
        "docs/text.md", workspace, replacements=[("ペンギン", "こっぷ")]
    )


@pytest.mark.thorough
def test_word_discovery_examples_export_segments(data, tmp_path):
    command_words = "zero", "one", "two", "three", "four", "five"
    write_digits(tmp_path / "talk.wav", command_words, clips_per_word=20)
    (tmp_path / "recordings").mkdir()
    shutil.copy(tmp_path / "talk.wav", tmp_path / "recordings")
    replacements = [
        *zip(("up", "down", "left", "right", "go", "stop"), command_words, strict=True),
        ("--out found", "--out all"),
    ]
    assert "word-1" in run_page_examples("docs/words.md", tmp_path, replacements=replacements)
    assert (tmp_path / "found/segments.csv").exists()


def _write_corpus(directory, name, count):
    return write_parallel_corpus(
        generate_command_pairs(count, count), directory / f"{name}.ja", directory / f"{name}.cs"
    )
