import csv
import json

import numpy as np
import pytest

from showsay import BadInputError, Typewriter
from showsay.experiments.babble.stream import estimate_word_interval, load_recorded_stream, synthesize_stream
from showsay.formats.media.audio import RATE_HZ
from showsay.formats.media.writers import encode_wav
from showsay_speech.command_recognition.recognizer import CommandRecognizer
from testing.commands import run_json_command
from testing.speech_streams import DIGITS, write_digits
from tests.conftest import run_cli
from tests.golden.commands import assert_released_keys

COMMANDS = "up", "down", "left", "right", "go", "stop"


@pytest.fixture(scope="module")
def vosk_model(data):
    return data.parent / "models/vosk-commands"


@pytest.fixture(scope="module")
def audio_path(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("stream") / "commands.wav"
    stream = load_recorded_stream(data / "speech/speech-commands", None, 10, np.random.default_rng(0))
    assert stream.commands == COMMANDS
    path.write_bytes(encode_wav(stream.samples, RATE_HZ))
    return path


@pytest.fixture
def run_dqn(audio_path, vosk_model, learner):
    def run_two_episodes(**options):
        listener = Typewriter(model=vosk_model)
        return learner.babble(audio_path, COMMANDS, agent="dqn", episodes=2, listener=listener, **options)

    return run_two_episodes


def test_default_listener_reaches_origin_and_repeated_command_resumes(data, tmp_path):
    path = tmp_path / "digits.wav"
    write_digits(path, clips_per_word=12)
    command = "babble", path, "--commands", ",".join(DIGITS[:6]), "--home", tmp_path / "home"
    first_run, second_run = (
        run_json_command(*command, "--episodes", 4),
        run_json_command(*command, "--episodes", 6),
    )
    assert [episode["episode"] for episode in first_run + second_run] == list(range(1, 11))
    assert all(episode["reached"] for episode in first_run + second_run)
    assert first_run[0]["optimum"] == pytest.approx(np.abs(first_run[0]["start"]).sum() / 0.9)
    step_count = sum(episode["steps"] for episode in second_run)
    assert step_count < 1.15 * sum(episode["optimum"] for episode in second_run)


def test_agent_persists_across_teaching(run_dqn, learner, tmp_path):
    run_dqn()
    (tmp_path / "lesson.csv").write_text("text,meaning\na b,X\n")
    learner.teach(tmp_path)
    assert [result.episode for result in run_dqn()] == [3, 4]


def test_restart_repeats_first_episodes(run_dqn):
    expected = run_dqn()
    assert run_dqn(restart=True) == expected


def test_each_segment_is_recognized_once_across_runs(run_dqn, monkeypatch):
    clips = []
    recognize_command = CommandRecognizer.recognize_command

    def record_clip(recognizer, samples):
        if len(samples):
            clips.append(samples.tobytes())
        return recognize_command(recognizer, samples)

    monkeypatch.setattr(CommandRecognizer, "recognize_command", record_clip)
    run_dqn()
    run_dqn(restart=True)
    assert len(clips) == len(set(clips)) > 20


def test_commands_map_to_directions_in_order(run_dqn):
    result = run_dqn()[0]
    displacements = {
        command: displacement.tolist()
        for command, displacement in zip(result.heard, np.diff(result.path, axis=0), strict=True)
        if displacement.any()
    }
    assert [displacements[command_word] for command_word in ("up", "left", "go")] == [
        [0, 0, 1],
        [-1, 0, 0],
        [0, 1, 0],
    ]


def test_interrupted_run_keeps_finished_episodes(audio_path, vosk_model, learner):
    def interrupt_second_episode(result):
        if result.episode == 2:
            raise KeyboardInterrupt

    options = {"listener": Typewriter(model=vosk_model), "method": "paper"}
    with pytest.raises(KeyboardInterrupt):
        learner.babble(
            audio_path, COMMANDS, episodes=10_000, each_episode=interrupt_second_episode, **options
        )
    assert 2 < learner.babble(audio_path, COMMANDS, episodes=1, **options)[0].episode < 10_000


def test_missing_commands_and_resulting_truncations_are_reported(data, vosk_model, tmp_path):
    directory = data / "speech/speech-commands"
    clips = [clip for word in ("up", "left", "go") for clip in sorted((directory / word).iterdir())[:3]]
    options = "--commands", ",".join(COMMANDS), "--model", vosk_model, "--step-limit", 50, "--episodes", 3
    process = run_cli("babble", *clips, *options, "--home", tmp_path)
    assert "The listener heard no down, right, stop" in process.stderr
    assert "3 of 3 episodes hit the limit of 50 steps" in process.stdout


def test_audio_without_commands_is_rejected(data, learner):
    clips = sorted((data / "speech/fsdd/jackson").glob("7_*"))[:6]
    with pytest.raises(BadInputError, match="cannot reach the origin"):
        learner.babble(clips, COMMANDS)


@pytest.mark.parametrize(
    ("commands", "options", "message"),
    [
        (COMMANDS[:5], {}, "Give 6 commands"),
        ((*COMMANDS[:5], "UP"), {}, "must be different"),
        ((*COMMANDS[:5], "backward"), {}, "does not have the words backward"),
        (COMMANDS, {"agent": "ppo"}, "no agent"),
        (COMMANDS, {"episodes": 0}, "number of episodes"),
        (COMMANDS, {"listener": Typewriter("vosk")}, "needs a model"),
    ],
)
def test_invalid_options_are_rejected_before_any_progress(
    audio_path, vosk_model, learner, commands, options, message
):
    options = {"listener": Typewriter(model=vosk_model)} | options
    with pytest.raises(BadInputError, match=message):
        learner.babble(audio_path, commands, progress=pytest.fail, **options)


def test_word_interval_includes_stop_closure_but_not_distant_click():
    clip = 1e-3 * np.random.default_rng(0).standard_normal(RATE_HZ)
    for start, end, amplitude in (800, 960, 0.1), (6400, 9600, 1), (11200, 12000, 0.2):
        clip[start:end] += amplitude * np.sin(np.arange(end - start))
    assert estimate_word_interval(clip) == pytest.approx((0.4, 0.75), abs=0.03)


def test_paper_vocabulary_is_synthesized_without_recordings():
    stream = synthesize_stream(None, 1, np.random.default_rng(0), lambda _: None)
    assert {token.word for token in stream.truth} == {*COMMANDS[:4], "forward", "backward", "marvin"}
    assert all(0.1 < token.end_s - token.start_s < 1.2 for token in stream.truth)


@pytest.mark.thorough
def test_quick_reproduction_beats_random_baseline_and_writes_report(data, vosk_model, tmp_path):
    options = "--speech-commands", data / "speech/speech-commands", "--model", vosk_model, "--out", tmp_path
    (summary,) = run_json_command("reproduce", "babble", "--quick", *options)
    assert_released_keys("reproduce", summary)
    segment_rows, step_rows, curve_rows = (
        list(csv.reader((tmp_path / f"{name}.csv").read_text().splitlines()))[1:]
        for name in ("useful-segments", "steps", "curves")
    )
    assert float(segment_rows[0][3]) > 60
    assert float(segment_rows[0][1]) < 20
    assert step_rows[3][0] == "default agent, ES-KMeans"
    assert float(step_rows[3][3]) < -71
    assert all(json.loads(row[2])[0] <= float(row[1]) <= json.loads(row[2])[1] for row in step_rows[:4])
    assert len(curve_rows) == 4 * 5
    assert not summary["simulated"]
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/webp") == 2
    assert page.count("<audio") == 20
    assert str(data) not in page
