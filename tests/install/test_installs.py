"""Installs showsay into clean environments, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from showsay.formats.lesson.reader import read_lesson
from showsay.simulation.lessons import read_ground_truth
from testing.commands import start_server
from testing.corpora import write_lesson
from tests.conftest import require_program

ROOT = Path(__file__).resolve().parents[2]
_SOURCES = "src", "services", "pyproject.toml", "README.md", "LICENSE", "NOTICE.md", ".gitignore"


@dataclass(frozen=True)
class Lesson:
    training_directory: Path
    command_directory: Path
    expected_meaning: dict


def run_command(*command, cwd=None):
    environment = {
        name: value for name, value in os.environ.items() if name not in {"PYTHONPATH", "VIRTUAL_ENV"}
    }
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, cwd=cwd, env=environment
    ).stdout


def run_uv(*arguments):
    return run_command(os.environ.get("UV") or require_program("uv"), "--quiet", *arguments, cwd=ROOT)


def install_showsay(directory, requirement):
    """Install `requirement` into a new venv, and return a function that runs its CLI in `directory`."""
    run_uv("venv", "--python", sys.executable, directory / "venv")
    run_uv("pip", "install", "--python", directory / "venv", "--constraints", "constraints.txt", requirement)
    return lambda *arguments: [
        json.loads(line)
        for line in run_command(
            directory / "venv/bin/showsay", *arguments, "--json", cwd=directory
        ).splitlines()
    ]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_uv("build", "--wheel", "--out-dir", directory)
    return next(directory.glob("*.whl")).as_uri()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git URL of a snapshot of the working tree, with its uncommitted changes."""
    directory = tmp_path_factory.mktemp("repository")
    for name in _SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, directory / name)
    git = (
        require_program("git"),
        "-C",
        directory,
        "-c",
        "user.name=showsay",
        "-c",
        "user.email=showsay@example.org",
    )
    for step in ["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "All"]:
        run_command(*git, *step)
    return f"git+{directory.as_uri()}"


@pytest.fixture(scope="module")
def lesson(demo, tmp_path_factory):
    """Four of the demo's RGB-D episodes with labels. The first is also the test command."""
    truths = read_ground_truth(demo.directory / "lesson")
    rows = [
        {column: row.path(column) for column in ("audio", "video", "depth", "camera")}
        | {"landmark": "-"}
        | truth
        for row, truth in zip(read_lesson(demo.directory / "lesson")[:4], truths, strict=False)
    ]
    directory = tmp_path_factory.mktemp("lessons")
    return Lesson(
        write_lesson(directory / "training", rows), write_lesson(directory / "command", rows[:1]), truths[0]
    )


def assert_teaches_and_plans(run_showsay, lesson, *options):
    assert run_showsay("teach", lesson.training_directory, *options)[0]["episodes"] == 4
    (plan,) = run_showsay("do", lesson.command_directory, *options)
    assert plan["meaning"] == lesson.expected_meaning
    assert len(plan["path"]) > 10


@pytest.mark.parametrize("source", ["wheel", pytest.param("repository", marks=pytest.mark.thorough)])
def test_a_full_install_teaches_and_plans(source, lesson, tmp_path, request):
    run_showsay = install_showsay(tmp_path, f"showsay[all] @ {request.getfixturevalue(source)}")
    assert_teaches_and_plans(run_showsay, lesson, "--home", "home")
    assert Path(run_showsay("inspect", "--out", tmp_path / "known", "--home", "home")[0]["page"]).exists()
    shutil.rmtree(tmp_path / "venv")


def test_the_base_install_has_no_torch_and_calls_a_server(wheel, lesson, tmp_path):
    run_showsay = install_showsay(tmp_path, f"showsay @ {wheel}")
    assert {"torch", "onnxruntime", "scipy"}.isdisjoint(
        path.name for path in tmp_path.glob("venv/lib/*/site-packages/*")
    )
    with start_server(tmp_path / "home") as server:
        assert_teaches_and_plans(run_showsay, lesson, "--server", server["address"])
