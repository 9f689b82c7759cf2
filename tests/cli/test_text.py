import sqlite3
from contextlib import closing

import pytest

from showsay import Typewriter, connect
from showsay.defaults import TEXT_ENGINES
from testing.commands import run_json_command
from testing.corpora import write_lesson
from testing.text_corpora import generate_command_pairs
from tests.conftest import run_cli


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    directory = tmp_path_factory.mktemp("text")
    pairs = generate_command_pairs(150, 0)
    (directory / "speech.txt").write_text(
        "".join("".join(syllables) + "\r\n" for syllables, _ in pairs) + "\r\n"
    )
    (directory / "meaning.txt").write_text("\n".join(" ".join(tokens) for _, tokens in pairs))
    (result,) = run_json_command(
        "teach", directory / "speech.txt", directory / "meaning.txt", "--home", directory
    )
    assert result["added"] == 150
    return directory


def count_trained_engines(home):
    with closing(sqlite3.connect(home / "store.db")) as db:
        return db.execute("SELECT count(*) FROM models WHERE name LIKE '@%'").fetchone()[0]


@pytest.mark.parametrize("engine", TEXT_ENGINES)
def test_each_engine_translates_both_ways_with_scored_alternatives(home, engine):
    with connect(home=home) as learner:
        (result,) = learner.translate("金魚を箱に乗せて", engine=engine, to="meaning", nbest=3)
        assert result.output == "KINGYO TRJ HAKO LND NOSERU"
        scores = [entry.score for entry in result.nbest]
        assert 1 < len(scores) <= 3
        assert scores == sorted(scores, reverse=True)
        assert (
            learner.translate([result.output], engine=engine, to="speech")[0].output
            == "き ん ぎょ お は こ に の せ て"
        )


def test_output_has_one_line_for_each_input_line_from_a_file_or_stdin(home, tmp_path):
    text = "ハコをまわして\n\n??? !!!\nは こ \u2028 お ま わ し て\n"
    (tmp_path / "in.txt").write_text(text)
    options = "--engine", "phrase", "--to", "meaning", "--home", home
    expected = "HAKO TRJ MAWASU\n\n\nHAKO TRJ MAWASU\n"
    assert run_cli("translate", *options, input=text).stdout == expected
    assert run_cli("translate", tmp_path / "in.txt", *options).stdout == expected
    assert [
        entry["input"] for entry in run_json_command("translate", tmp_path / "in.txt", *options)
    ] == text.split("\n")[:-1]


def test_an_overlong_line_is_rejected_with_its_line_number(home):
    options = "--engine", "phrase", "--to", "meaning", "--home", home
    too_long = run_cli("translate", *options, input="ハコをまわして\n" * 4 + "は " * 201)
    assert too_long.returncode == 2
    assert "line 5 has 201 tokens" in too_long.stderr


def test_tables_are_exported_as_text(home, tmp_path):
    run_json_command("translate", "--engine", "hiero", "--to", "speech", "--export", tmp_path, "--home", home)
    assert "HAKO TRJ [X] ||| は こ お [X] |||" in (tmp_path / "rule-table").read_text()


@pytest.mark.parametrize(
    ("speech_text", "meaning_text", "message"),
    [
        ("a\nb\nc\n", "A\nB\n", "line 3 is unpaired"),
        ("a\n\nc\n", "A\nB\nC\n", "speech line 2 is empty"),
        ("", "\n", "are empty"),
        ("a\n" + "b " * 201, "A\nB", "speech line 2: its text or meaning is over the limit"),
    ],
)
def test_mismatched_parallel_files_are_rejected_with_the_line_number(
    tmp_path, speech_text, meaning_text, message
):
    (tmp_path / "speech").write_text(speech_text)
    (tmp_path / "meaning").write_text(meaning_text)
    result = run_cli("teach", tmp_path / "speech", tmp_path / "meaning", "--home", tmp_path)
    assert result.returncode == 2
    assert message in result.stderr


def test_an_engine_is_trained_lazily_and_retrained_after_teaching(learner, tmp_path):
    rows = [{"text": f"lift the {name}", "trajector": name, "motion": "up"} for name in ("cup", "box", "pen")]
    learner.teach(write_lesson(tmp_path / "a", rows[:2]))
    assert count_trained_engines(tmp_path / "home") == 0
    assert learner.evaluate(tmp_path / "a", engine="phrase").exact == 1
    assert count_trained_engines(tmp_path / "home") == 1
    learner.teach(write_lesson(tmp_path / "b", rows))
    assert learner.translate("lift the pen", engine="phrase", to="meaning")[0].output == "pen TRJ up"
    assert count_trained_engines(tmp_path / "home") == 1


def test_a_text_only_learner_understands_speech_through_transcription(data, word_lesson, learner, tmp_path):
    learner.teach(
        write_lesson(
            tmp_path / "a", [{"text": word, "slot.way": word.upper()} for word in ("left", "right") * 2]
        )
    )
    clips = [row["audio"] for row in word_lesson.test_rows if row["slot.word"] == "right"][:5]
    vosk = Typewriter("vosk", model=data.parent / "models/vosk-commands")
    meanings = [learner.understand(clip, engine="phrase", typewriter=vosk).meaning for clip in clips]
    assert meanings.count({"way": "RIGHT"}) >= 4


def test_forgetting_an_episode_removes_its_transcript(learner, word_lesson, data, tmp_path):
    (episode,) = learner.teach(write_lesson(tmp_path / "a", word_lesson.test_rows[:1])).ids
    learner.prepare("phrase", typewriter=Typewriter("vosk", model=data.parent / "models/vosk-commands"))
    assert list(tmp_path.glob("home/derived/*/*/*"))
    learner.forget(episode)
    assert not list(tmp_path.glob("home/derived/*/*"))


def test_score_reports_each_metric_with_its_interval(tmp_path):
    (tmp_path / "out").write_text("a b c d\na x c d\n")
    (tmp_path / "ref").write_text("a b c d\na b c d\n")
    (result,) = run_json_command("score", tmp_path / "out", tmp_path / "ref")
    assert (result["exact"], result["wer"]["value"]) == ({"value": 0.5, "low": 0, "high": 1}, 0.125)
    assert result["wer"]["confusions"] == [["b", "x", 1]]
    assert "tok:none" in result["bleu"]["signature"]
