import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from filelock import FileLock

from showsay import BadInputError, ShowsayError, UntaughtError, connect
from showsay_ptmove.domain.digest import compute_digest
from testing import corpora
from testing.commands import SHOWSAY_EXECUTABLE
from testing.corpora import write_lesson


@pytest.fixture
def home(word_lesson, tmp_path):
    return shutil.copytree(word_lesson.home, tmp_path / "copy")


@pytest.fixture
def slide_rows(data):
    return corpora.split_per_class(corpora.list_motion_rows("ecat-slide"), "motion", 2, seed=0)[0]


def get_episode_counts(result):
    return result.added, result.updated, result.episodes


def test_teaching_the_same_media_from_other_paths_adds_nothing(learner, slide_rows, tmp_path):
    assert get_episode_counts(learner.teach(write_lesson(tmp_path / "a", slide_rows))) == (10, 0, 10)
    copied_rows = [
        row | {"tracks": shutil.copy(row["tracks"], tmp_path / f"{index}.csv")}
        for index, row in enumerate(slide_rows)
    ]
    assert get_episode_counts(learner.teach(write_lesson(tmp_path / "b", copied_rows[::-1]))) == (0, 0, 10)


def test_teaching_the_same_media_with_other_labels_replaces_them(learner, slide_rows, tmp_path):
    learner.teach(write_lesson(tmp_path / "a", slide_rows))
    renamed = [row | {"motion": "orbit"} for row in slide_rows if row["motion"] == "around"]
    assert get_episode_counts(learner.teach(write_lesson(tmp_path / "c", renamed))) == (0, 2, 10)
    motions = {concept.name for concept in learner.inspect().concepts if concept.kind == "motion"}
    assert motions == {"orbit", "away_from", "next_to", "past", "toward"}


def test_intervals_of_one_file_and_repeats_of_one_text_are_separate_episodes(learner, slide_rows, tmp_path):
    rows = [
        slide_rows[0] | {"start": 0, "end": 1},
        slide_rows[0] | {"start": 1},
        *[{"text": "a b", "meaning": "X"}] * 2,
    ]
    assert get_episode_counts(learner.teach(write_lesson(tmp_path / "a", rows))) == (4, 0, 4)
    assert get_episode_counts(learner.teach(tmp_path / "a")) == (0, 0, 4)


def test_labels_that_differ_in_case_are_one_concept(learner, slide_rows, tmp_path):
    rows = [
        row | {"motion": name} for row, name in zip(slide_rows, ["Slide", "slide", "SLIDE"], strict=False)
    ]
    learner.teach(write_lesson(tmp_path / "a", rows))
    assert [
        (concept.name, concept.episodes) for concept in learner.inspect().concepts if concept.kind == "motion"
    ] == [("Slide", 3)]


def test_learners_are_isolated_whatever_their_names(home, slide_rows, tmp_path):
    with connect(home=home, learner="../x'; ロボ") as other:
        assert get_episode_counts(other.teach(write_lesson(tmp_path / "a", slide_rows))) == (10, 0, 10)
        with pytest.raises(UntaughtError, match="knows no words yet"):
            other.understand(slide_rows[0]["tracks"])
    with connect(home=home) as first:
        assert first.inspect().episodes == 40


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [
        ({"audio": "gone.wav"}, "gone.wav does not exist"),
        ({"audio": "junk.bin"}, "junk.bin cannot be decoded as audio"),
        ({"audio": "empty.wav"}, "empty.wav is empty"),
        ({"video": "junk.bin", "depth": "junk.bin"}, "junk.bin cannot be decoded as video"),
        ({"image": "junk.bin"}, "junk.bin cannot be decoded as an image"),
        ({"tracks": "mm.csv"}, "not in metres"),
        ({"tracks": "m.csv", "up": "x"}, 'up is "x"'),
        ({"tracks": "m.csv", "trajector": "mug"}, '"mug" is not in its tracks, which have cup'),
        ({"tracks": "m.csv", "start": 2, "end": 1}, "before end"),
        ({"motion": "up"}, "has no input"),
    ],
)
def test_an_invalid_row_is_reported_and_leaves_the_learner_unchanged(
    home, word_lesson, tmp_path, invalid_row, message
):
    lesson = write_lesson(tmp_path / "invalid_row", [word_lesson.test_rows[0], invalid_row])
    (lesson / "junk.bin").write_text("not media" * 50)
    (lesson / "empty.wav").touch()
    (lesson / "m.csv").write_text("t,object,x,y\n0,cup,0,0\n1,cup,0.3,0\n")
    (lesson / "mm.csv").write_text("t,object,x,y\n0,cup,0,0\n1,cup,300,0\n")
    media = sorted((home / "media").rglob("*"))
    with connect(home=home) as learner:
        before = learner.inspect()
        with pytest.raises(BadInputError, match=rf"lesson.csv row 2 \(line 3\): .*{message}"):
            learner.teach(lesson)
        assert learner.inspect() == before
    assert sorted((home / "media").rglob("*")) == media


def test_episodes_that_teach_nothing_get_warnings(learner, tmp_path):
    lesson = write_lesson(tmp_path / "a", [{"tracks": "t.csv", "motion": "up"}])
    (lesson / "t.csv").write_text("t,object,x,y\n0,cup,0,0\n1,cup,0,0\n")
    (warning,) = learner.teach(lesson).warnings
    assert warning.endswith("row 1 (line 2): nothing was seen to move")


@pytest.mark.parametrize(
    ("stage", "signal_number"),
    [
        ("Looking and listening", signal.SIGINT),
        ("Learning words", signal.SIGINT),
        ("Storing", signal.SIGINT),
        ("Storing", signal.SIGKILL),
        # test_durability.py also kills ptmove before the commit.
        pytest.param("Looking and listening", signal.SIGKILL, marks=pytest.mark.thorough),
        pytest.param("Learning words", signal.SIGKILL, marks=pytest.mark.thorough),
    ],
)
def test_an_interrupted_teach_leaves_a_store_that_answers_and_can_be_taught(
    home, word_lesson, tmp_path, stage, signal_number
):
    lesson = write_lesson(tmp_path / "more", word_lesson.test_rows[:10])
    with subprocess.Popen(
        [SHOWSAY_EXECUTABLE, "teach", lesson, "--home", home], stderr=subprocess.PIPE, text=True
    ) as process:
        assert any(line.startswith(stage) for line in process.stderr)
        process.send_signal(signal_number)
        assert "Traceback" not in process.stderr.read()
    with connect(home=home) as learner:
        assert learner.inspect().episodes in ({40, 50} if stage == "Storing" else {40})
        row = learner.rows(word_lesson.directory)[0]
        assert learner.understand(row).meaning == row.labels
        assert learner.teach(lesson).episodes == 50


def test_everything_derived_is_rebuilt_from_the_episodes_after_an_upgrade(home, word_lesson):
    with connect(home=home) as learner:
        before = learner.understand(word_lesson.test_rows[0]["audio"])
    for index, path in enumerate((home / "derived").glob("*/*")):
        path.unlink() if index % 2 else path.write_bytes(b"damaged")
    with closing(sqlite3.connect(home / "store.db")) as db, db:
        db.execute("UPDATE learners SET derived_version = 0")
        db.execute("UPDATE models SET content = x'00'")
    with connect(home=home) as learner:
        after = learner.understand(word_lesson.test_rows[0]["audio"])
    assert (after.meaning, after.confidence) == (before.meaning, pytest.approx(before.confidence, abs=1e-3))


def test_an_unknown_encoder_is_rejected_and_not_stored(home, word_lesson):
    with connect(home=home) as learner:
        with pytest.raises(ShowsayError, match="no-such-directory"):
            learner.teach(word_lesson.directory, encoder=home / "no-such-directory")
        assert learner.inspect().encoders["speech"] == "openai/whisper-tiny"


def test_a_changed_encoder_persists_across_connections(home, word_lesson):
    with connect(home=home) as learner:
        assert get_episode_counts(learner.teach(word_lesson.directory, encoder="mfcc")) == (0, 0, 40)
    with connect(home=home) as learner:
        assert learner.inspect().encoders["speech"] == "mfcc"
        assert learner.evaluate(word_lesson.directory).exact > 0.6


def test_a_second_writer_is_rejected_but_reads_continue(home, word_lesson):
    with connect(home=home) as learner, FileLock(home / "locks" / compute_digest("default")):
        with pytest.raises(ShowsayError, match="Another process is teaching"):
            learner.teach(word_lesson.directory)
        assert learner.understand(word_lesson.test_rows[0]["audio"]).meaning


def test_a_store_of_a_later_format_is_rejected(home):
    with closing(sqlite3.connect(home / "store.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(ShowsayError, match="later showsay"):
        connect(home=home)
