import os
import pickle
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from showsay import connect
from showsay.scene import Camera
from showsay.simulation.lessons import read_ground_truth
from testing import corpora, simulated_lessons
from testing.commands import SHOWSAY_EXECUTABLE, run_json_command
from testing.teaching import teach_episodes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

CAMERA = Camera.from_kinect_width(320)  # the demo's camera


def pytest_configure(config):
    config.option.loadscopereorder = False  # pytest-xdist must keep the order that is set below


def pytest_collection_modifyitems(items):
    """Order the files so that no worker idles on the demo's lock while another spends minutes building it.

    One file that needs the demo goes first. The others that need it follow half of the remaining files.
    """
    demo_paths = list(dict.fromkeys(item.path for item in items if "demo" in item.fixturenames))
    other_paths = list(dict.fromkeys(item.path for item in items if item.path not in demo_paths))
    middle = len(other_paths) // 2
    ordered_paths = [*demo_paths[:1], *other_paths[:middle], *demo_paths[1:], *other_paths[middle:]]
    items.sort(key=lambda item: ordered_paths.index(item.path))


def skip_missing(requirement):
    """Skip a test that lacks `requirement`, or fail it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {requirement}")


@pytest.fixture(scope="session")
def data():
    """The directory of real recordings."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        skip_missing("the recordings in ../shared/data")
    return directory


@pytest.fixture(scope="session", autouse=True)
def isolate_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOWSAY_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("SHOWSAY_SERVER", raising=False)
        yield


def run_cli(*arguments, **options):
    """Run the showsay command, and return its `CompletedProcess`."""
    return subprocess.run(
        [SHOWSAY_EXECUTABLE, *map(str, arguments)], capture_output=True, text=True, **options
    )


def build_once(tmp_path_factory, name, build):
    """Run the slow `build` once in a directory of its own, and share its result among pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(directory.with_suffix(".lock")):
        if not (result_path := directory.with_suffix(".pickle")).exists():
            directory.mkdir(exist_ok=True)
            result_path.write_bytes(pickle.dumps(build(directory)))
        return pickle.loads(result_path.read_bytes())


def copy_store(directory, destination):
    """Copy a store with hard links. Only its database is modified in place, and so is copied."""
    return shutil.copytree(
        directory,
        destination,
        copy_function=lambda source, target: (shutil.copy if "store.db" in source else os.link)(
            source, target
        ),
    )


def require_program(name):
    return shutil.which(name) or skip_missing(name)


@dataclass(frozen=True)
class Demo:
    """The output directory of `showsay demo`, and the JSON summary that it printed."""

    directory: Path
    summary: dict


@pytest.fixture(scope="session")
def demo(tmp_path_factory):

    def build(directory):
        (summary,) = run_json_command(
            "demo",
            "--out",
            directory,
            "--language",
            "ja",
            "--episodes",
            48,
            "--seed",
            3,
            "--width",
            CAMERA.width,
        )
        return directory, summary

    directory, summary = build_once(tmp_path_factory, "demo", build)
    return Demo(copy_store(directory, tmp_path_factory.mktemp("worker") / "demo"), summary)


@pytest.fixture(scope="session")
def demo_learner(demo, tmp_path_factory):
    """The demo's learner, with each concept renamed to its ground-truth name."""
    home = copy_store(demo.directory / "learner", tmp_path_factory.mktemp("renamed") / "home")
    with connect(home=home) as learner:
        rename_to_ground_truth(learner, read_ground_truth(demo.directory / "lesson"))
        yield learner


def rename_to_ground_truth(learner, truths):
    pairs = Counter(
        (name, truth[role])
        for episode, truth in zip(learner.episodes(), truths, strict=True)
        for role, name in episode.meaning.items()
        if role in truth
    )
    for truth, name in {truth: name for (name, truth), _ in reversed(pairs.most_common())}.items():
        learner.rename(name, truth)


@dataclass(frozen=True)
class WordLesson:
    """A store that was taught eight real words, the lesson's directory, and held-out rows of those words."""

    home: Path
    directory: Path
    test_rows: list


@pytest.fixture(scope="session")
def word_lesson(data, tmp_path_factory):
    training_rows, test_rows = corpora.split_per_class(
        corpora.list_spoken_word_rows(), "slot.word", 5, seed=0
    )

    def build(directory):
        with connect(home=directory / "home") as learner:
            learner.teach(corpora.write_lesson(directory / "lesson", training_rows))
        return directory

    directory = build_once(tmp_path_factory, "word-lesson", build)
    home = shutil.copytree(directory / "home", tmp_path_factory.mktemp("worker") / "home")
    return WordLesson(home, directory / "lesson", test_rows)


@pytest.fixture
def learner(tmp_path):
    with connect(home=tmp_path / "home") as empty_learner:
        yield empty_learner


@dataclass
class TrackLesson:
    """Simulated tracks with Japanese speech, and a store that was taught some of them without labels."""

    home: Path
    training_episodes: list
    test_episodes: list
    circle_episodes: list  # a motion that is absent from training


@pytest.fixture(scope="session")
def track_lesson(tmp_path_factory):
    return TrackLesson(*build_once(tmp_path_factory, "world", _build_track_lesson))


def _build_track_lesson(directory):
    episodes = simulated_lessons.build_track_episodes(directory, 90, seed=5)
    circle_episodes = [episode for episode in episodes if episode.meaning["motion"] == "circle"]
    training_episodes, test_episodes = simulated_lessons.split_by_meaning(
        [episode for episode in episodes if episode.meaning["motion"] != "circle"], 45, 0
    )
    with connect(home=directory / "home") as learner:
        teach_episodes(learner, training_episodes)
    return directory / "home", training_episodes, test_episodes, circle_episodes


@pytest.fixture
def trained_learner(track_lesson, tmp_path):
    with connect(home=shutil.copytree(track_lesson.home, tmp_path / "home")) as learner:
        yield learner
