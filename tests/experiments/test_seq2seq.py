import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from showsay.experiments.seq2seq.corpus import split_by_combination
from showsay.experiments.tables import Table
from testing.commands import run_json_command
from testing.corpora import write_lesson
from testing.text_corpora import generate_command_pairs

# Below the scores of the quick run, whose 8 test sentences make them noisy. The columns are Table 2's: to
# speech and then to meaning, each clean, with speech errors and with object errors.
MIN_QUICK_BLEU = {
    "phrase": [85, 25, 80, 95, 60, 85],
    "hiero": [85, 25, 80, 95, 60, 85],
    "lstm": [50, 25, 45, 20, 20, 15],
    "attention": [85, 25, 70, 85, 50, 65],
}


def read_csv(path):
    return list(csv.reader(path.read_text().splitlines()))


COMBINATIONS = [{"a": first, "b": second} for first in "pqrs" for second in "pqxy"]


@given(st.lists(st.sampled_from(COMBINATIONS), max_size=44), st.integers(0, 99))
def test_training_has_every_tested_concept_but_no_tested_combination(repeats, seed):
    meanings = COMBINATIONS + repeats
    split = split_by_combination(meanings, seed)
    assert 0 < len(split.test_indices) <= round(len(meanings) / 5)
    train_meanings = [meanings[index] for index in split.train_indices]
    assert sorted(split.train_indices + split.test_indices) == list(range(len(meanings)))
    for meaning in (meanings[index] for index in split.test_indices):
        assert meaning not in train_meanings
        assert set(meaning.values()) <= {
            concept for train_meaning in train_meanings for concept in train_meaning.values()
        }


def test_a_fifth_of_distinct_combinations_is_held_out():
    meanings = [{"a": first, "b": second} for first in "pqrst" for second in "vwxyz"]
    split = split_by_combination(meanings, 0)
    assert (len(split.train_indices), len(split.test_indices)) == (20, 5)


def test_nothing_is_held_out_if_each_concept_occurs_in_only_one_combination():
    split = split_by_combination([{"a": name} for name in "pqrstvwxyz"], 0)
    assert (sorted(split.train_indices), split.test_indices) == (list(range(10)), [])


def test_names_are_escaped_in_csv_and_latex(tmp_path):
    Table("t", "50% off", ["=1+1", "x"], [[r"\input{a}_b", -0.5]]).write(tmp_path)
    assert read_csv(tmp_path / "t.csv") == [["'=1+1", "x"], [r"\input{a}_b", "-0.500"]]
    assert r"\textbackslash{}input\{a\}\_b & -0.500 \\" in (tmp_path / "t.tex").read_text()


@pytest.mark.thorough
def test_the_quick_run_fills_every_table_and_resumes_to_the_same_ones(tmp_path):
    (result,) = run_json_command("reproduce", "seq2seq", "--quick", "--out", tmp_path)
    tables = {path.name: path.read_text() for path in tmp_path.glob("*.csv")}
    _, *rows = read_csv(tmp_path / "table-2-bleu.csv")
    assert rows[1] == ["paper: PBSMT", "79.68", "71.36", "77.61", "46.69", "46.91", "44.88"]
    bleu_by_engine = {row[0]: [float(cell) for cell in row[1:]] for row in rows}
    for engine, min_bleu in MIN_QUICK_BLEU.items():
        assert np.all(np.greater_equal(bleu_by_engine[engine], min_bleu)), (engine, bleu_by_engine[engine])
    assert [row[0] for row in read_csv(tmp_path / "recognition.csv")[1:3]] == [
        "objects, 5-fold",
        "motions, 5-fold",
    ]
    assert {"confusion-objects.csv", "all-errors.csv", "episodes.csv", "training.csv"} <= tables.keys()
    assert result["simulated"]
    assert "These inputs are simulated" in (tmp_path / "report.html").read_text()

    results = sorted(tmp_path.glob("work/*/run-*/results/*"))
    deleted_paths = [path for path in results if "clean-phrase" in path.name]
    cached_mtimes = {path: path.stat().st_mtime_ns for path in results if path not in deleted_paths}
    for path in deleted_paths:
        path.unlink()
    run_json_command("reproduce", "seq2seq", "--quick", "--out", tmp_path)
    assert len(deleted_paths) == 2
    assert {path: path.stat().st_mtime_ns for path in cached_mtimes} == cached_mtimes
    assert {path.name: path.read_text() for path in tmp_path.glob("*.csv")} == tables


def test_text_only_lesson_produces_only_the_clean_condition(tmp_path):
    rows = [
        {"text": " ".join(text), "meaning": " ".join(structure)}
        for text, structure in generate_command_pairs(15, 0)
    ]
    run_json_command(
        "reproduce",
        "seq2seq",
        "--quick",
        "--lesson",
        write_lesson(tmp_path / "lesson", rows),
        "--out",
        tmp_path,
    )
    phrase_row = read_csv(tmp_path / "table-2-bleu.csv")[1]
    assert [bool(cell) for cell in phrase_row[1:]] == [True, False, False, True, False, False]
    assert float(phrase_row[1]) > 75  # to speech
    assert float(phrase_row[4]) == 100  # to meaning
    assert not (tmp_path / "recognition.csv").exists()
    assert "your own lesson" in (tmp_path / "report.html").read_text()
