import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from showsay import ShowsayError, connect
from testing.corpora import write_lesson
from testing.crash_recovery import run_kill_rounds
from tests.conftest import require_program, run_cli, skip_missing

FULL_DISK_SCRIPT = """
import contextlib, os, shutil, sys, showsay
from pathlib import Path
disk, source_home, clip, *lessons = map(Path, sys.argv[1:])
home = shutil.copytree(source_home, disk / "home")
with showsay.connect(home=home) as learner:
    before = learner.understand(clip)
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2**26))
    for lesson in lessons:
        try:
            learner.teach(lesson)
        except showsay.ShowsayError as error:
            print(error)
        assert (learner.understand(clip), len(learner.episodes())) == (before, 40)
    assert not learner.upkeep.check_store().problems and not list(home.rglob("*.partial"))
    (disk / "filler").unlink()
    print([learner.teach(lesson).episodes for lesson in lessons])
"""


@pytest.fixture
def home(word_lesson, tmp_path):
    return shutil.copytree(word_lesson.home, tmp_path / "copy")


def test_killing_ptmove_loses_no_acknowledged_episode_and_leaves_no_half_lesson(data, tmp_path):
    run_kill_rounds(tmp_path, rounds=2)


def test_a_full_disk_refuses_lessons_and_still_answers(word_lesson, tmp_path):
    unshare_command = [require_program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare_command, "true"]).returncode:
        skip_missing("user namespaces")
    (disk := tmp_path / "disk").mkdir()
    media_lesson = write_lesson(tmp_path / "a", word_lesson.test_rows[:1])
    text_lesson = write_lesson(tmp_path / "b", [{"text": "a", "meaning": "A"}])  # fails in SQLite instead
    mount_command = ["sh", "-c", 'mount -t tmpfs -o size=32m none "$0" && exec "$@"', disk]
    script = [
        sys.executable,
        "-c",
        FULL_DISK_SCRIPT,
        disk,
        word_lesson.home,
        word_lesson.test_rows[0]["audio"],
        media_lesson,
        text_lesson,
    ]
    *errors, counts = subprocess.check_output(
        [*unshare_command, *mount_command, *script], text=True
    ).splitlines()
    assert [error.startswith("The disk is full") for error in errors] == [True, True]
    assert counts == "[41, 42]"


@pytest.mark.parametrize("expected_error", ["damaged", "no longer in the store"])
def test_a_corrupt_file_is_reported_and_is_repaired_by_its_lesson(
    home, word_lesson, tmp_path, expected_error
):
    blob = next((home / "media").glob("*/*"))
    original = blob.read_bytes()
    if expected_error == "damaged":
        blob.write_bytes(original[:-9] + bytes(9))
    else:
        blob.unlink()
    with connect(home=home) as learner:
        with pytest.raises(ShowsayError, match=rf"\.flac is {expected_error}"):
            learner.export(tmp_path / "a.tar")
        assert not (tmp_path / "a.tar").exists()
        assert len(learner.upkeep.check_store().problems) == 1
        assert learner.understand(word_lesson.test_rows[0]["audio"]).meaning
        assert learner.teach(word_lesson.directory).added == 0
    assert blob.read_bytes() == original


def test_a_corrupt_model_is_retrained(home, word_lesson):
    with connect(home=home) as learner:
        before = learner.understand(word_lesson.test_rows[0]["audio"]).meaning
    with closing(sqlite3.connect(home / "store.db")) as db, db:
        db.execute("UPDATE models SET content = zeroblob(length(content))")
    with connect(home=home) as learner:
        assert learner.understand(word_lesson.test_rows[0]["audio"]).meaning == before


def test_a_corrupt_database_is_reported_and_not_modified(home):
    (home / "store.db").write_bytes(corrupt_content := b"x" * 5000)
    result = run_cli("inspect", "--home", home)
    assert (result.returncode, "cannot be used" in result.stderr) == (1, True)
    assert (home / "store.db").read_bytes() == corrupt_content
