"""One draw of each real corpus, end to end. benchmarks/ measures the figures themselves."""

import numpy as np
import pytest

from showsay import connect
from testing import corpora
from testing.corpora import split_per_class, write_lesson


@pytest.mark.parametrize(("name", "min_accuracy"), [("ecat-events", 0.96), ("ecat-slide", 0.85)])
def test_five_real_tracks_teach_a_motion(data, learner, tmp_path, name, min_accuracy):
    training_rows, test_rows = split_per_class(corpora.list_motion_rows(name), "motion", 5, seed=0)
    learner.teach(write_lesson(tmp_path / "training", training_rows))
    assert learner.evaluate(write_lesson(tmp_path / "test", test_rows[:100])).roles["motion"] >= min_accuracy


@pytest.mark.parametrize("classifier", [None, "svm"])
def test_three_images_teach_an_object(data, learner, tmp_path, classifier):
    rows = [row for row in corpora.list_eth80_rows() if row["object"] in {"apple1", "car1", "cow1", "cup1"}]
    training_rows, test_rows = split_per_class(rows, "object", 3, seed=0)
    learner.teach(write_lesson(tmp_path / "training", training_rows), classifier=classifier)
    assert learner.evaluate(write_lesson(tmp_path / "test", test_rows[:30])).exact >= 0.9
    assert learner.see(test_rows[0]["image"], mask=test_rows[0]["mask"]).frame == "image"


def test_evaluation_counts_every_mistake(word_lesson, tmp_path):
    with connect(home=word_lesson.home) as learner:
        rows = [
            {"audio": row.path("audio"), "slot.word": row.labels["word"]}
            for row in learner.rows(word_lesson.directory)[:4]
        ]
        spoken_word = rows[0]["slot.word"]
        rows[0]["slot.word"], rows[1]["slot.word"] = "jump", rows[1]["slot.word"].upper()
        evaluation = learner.evaluate(write_lesson(tmp_path, rows))
    assert (evaluation.rows, evaluation.exact, evaluation.roles) == (4, 0.75, {"word": 0.75})
    assert evaluation.confusion["word"]["jump"] == {spoken_word: 1}


def test_silence_noise_and_unrelated_speech_are_not_understood(data, demo):
    rng = np.random.default_rng(0)
    with connect(home=demo.directory / "learner") as learner:
        answers = [
            learner.understand(samples, rate_hz=8000)
            for samples in (np.zeros(0), np.zeros(8000), rng.normal(size=16_000))
        ]
        answers += [learner.understand(row["audio"]) for row in corpora.list_grid_rows()[:5]]
    assert {(answer.status, answer.meaning) for answer in answers} == {("not_understood", None)}
