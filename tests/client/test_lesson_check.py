import json

import numpy as np

import showsay
from showsay.formats.media.writers import encode_wav
from tests.conftest import run_cli

LESSON = """audio,tracks,unit,trajector,motion,landmrk,start
a.wav,m.csv,,cup,up
gone.wav,lost.csv,,cup,up
bad.wav,mm.csv,,cup,up
a.wav,mm.csv,mm,cup,up
a.wav,m.csv,,mug,up
a.wav,m.csv,,cup,up,,soon
a.wav,still.csv,,cup,up
a.wav,m.csv,,cup,up,,,too,many
"""
TRACK_ROWS = {"m": "0,cup,0,0\n1,cup,0.3,0", "mm": "0,cup,0,0\n1,cup,300,0", "still": "0,cup,300,5"}


def test_check_lists_every_problem_and_writes_nothing(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_wav(np.zeros(800), 16_000))
    (tmp_path / "bad.wav").write_text("not sound")
    for name, rows in TRACK_ROWS.items():
        (tmp_path / f"{name}.csv").write_text(f"t,object,x,y\n{rows}")
    (tmp_path / "lesson.csv").write_text(LESSON)
    original_paths = sorted(tmp_path.rglob("*"))
    result = run_cli("teach", tmp_path, "--check", "--json", "--home", tmp_path / "home")
    expected = [
        (None, "line 9 has more cells"),
        (None, 'misspelt "landmark"'),
        (2, "gone.wav does not exist"),
        (2, "lost.csv does not exist"),
        (3, "bad.wav cannot be decoded"),
        (3, "not in metres"),
        (5, '"mug" is not in its tracks'),
        (6, 'start is "soon"'),
        (7, "not in metres"),
    ]
    for problem, (row, expected_message) in zip(json.loads(result.stdout)["problems"], expected, strict=True):
        assert problem["row"] == row
        assert expected_message in problem["message"]
        assert expected_message in result.stderr
    assert (result.returncode, sorted(tmp_path.rglob("*"))) == (2, original_paths)


def test_a_valid_lesson_has_no_problems(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_wav(np.zeros(800), 16_000))
    (tmp_path / "mm.csv").write_text(f"t,object,x,y\n{TRACK_ROWS['mm']}")
    (tmp_path / "lesson.csv").write_text("audio,tracks,unit\na.wav,mm.csv,mm")
    assert showsay.check(tmp_path).problems == []
