import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from showsay import BadInputError, connect
from showsay.scene import Camera
from showsay.simulation.render import render_rgbd_video
from showsay.simulation.scenario import sample_scenario
from showsay.simulation.speech_synthesis import synthesize_utterance
from testing import simulated_lessons
from testing.commands import run_json_command
from testing.teaching import teach_episodes
from tests.golden.commands import assert_released_keys

KEYWORD_LABELS = {
    "はい": {"slot.reply": "yes"},
    "いいえ": {"slot.reply": "no"},
    "これはなに": {"slot.question": "what"},
}
TABLE = {"cup": np.array([[0, 0.2, 0, 0.04]]), "box": np.array([[0, -0.1, 0, 0.04]])}
AMBIGUOUS_COMMAND = "まどのそばのコップをハコにのせて"  # with words that were never taught


@pytest.fixture(scope="module")
def synthesize(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("utterances"), np.random.default_rng(0)
    return lambda text: simulated_lessons.write_audio(
        directory / f"{rng.integers(2**60)}.wav", synthesize_utterance(text, "ja", rng)
    )


def build_keyword_rows(synthesize):
    return [{"audio": synthesize(text)} | labels for text, labels in KEYWORD_LABELS.items() for _ in range(3)]


@pytest.fixture(scope="module")
def dialogue_home(track_lesson, synthesize, tmp_path_factory):
    home = shutil.copytree(track_lesson.home, tmp_path_factory.mktemp("dialogue") / "home")
    with connect(home=home) as learner:
        teach_episodes(learner, build_keyword_rows(synthesize))
    return home


@pytest.fixture
def dialogue_learner(dialogue_home, tmp_path):
    with connect(home=shutil.copytree(dialogue_home, tmp_path / "home")) as learner:
        yield learner


def test_confirming_an_unsure_reading_teaches_it_as_an_episode(dialogue_learner, synthesize, tmp_path):
    assert dialogue_learner.do(synthesize("コップをハコにのせて"), TABLE).question is None
    unsure_plan = dialogue_learner.do(synthesize(AMBIGUOUS_COMMAND), TABLE)
    assert (unsure_plan.status, unsure_plan.text.split()[:2]) == ("unsure", ["cup", "box"])
    (tmp_path / "back.wav").write_bytes(unsure_plan.wav)
    assert dialogue_learner.understand(tmp_path / "back.wav").meaning == unsure_plan.meaning

    repeated_plan = dialogue_learner.reply(unsure_plan, synthesize("きょうはあついね"))
    assert (repeated_plan.status, repeated_plan.meaning, repeated_plan.episode) == (
        "unsure",
        unsure_plan.meaning,
        None,
    )
    confirmed = dialogue_learner.reply(repeated_plan, synthesize("はい"))
    assert (confirmed.status, confirmed.meaning) == ("understood", unsure_plan.meaning)
    assert np.array_equal(confirmed.path, unsure_plan.path)
    assert (dialogue_learner.episodes()[-1].id, dialogue_learner.episodes()[-1].meaning) == (
        confirmed.episode,
        unsure_plan.meaning,
    )

    concepts = [(concept.id, concept.coordinates) for concept in dialogue_learner.inspect().concepts]
    teach_episodes(dialogue_learner, build_keyword_rows(synthesize)[:1], seed=1)
    assert [(concept.id, concept.coordinates) for concept in dialogue_learner.inspect().concepts] == concepts


def test_a_rejection_is_not_executed_but_a_correction_is(dialogue_learner, synthesize):
    unsure_plan = dialogue_learner.do(synthesize(AMBIGUOUS_COMMAND), TABLE)
    rejected_plan = dialogue_learner.reply(unsure_plan, synthesize("いいえ"))
    assert rejected_plan.status != "understood"
    assert (rejected_plan.meaning != unsure_plan.meaning, rejected_plan.episode) == (True, None)
    corrected = dialogue_learner.reply(unsure_plan, synthesize("コップをハコにのせて"))
    assert corrected.status == "understood"
    assert (dialogue_learner.episodes()[-1].id, dialogue_learner.episodes()[-1].meaning) == (
        corrected.episode,
        corrected.meaning,
    )


def test_a_different_command_is_planned_and_does_not_label_the_first(dialogue_learner, synthesize):
    unsure_plan, before = (
        dialogue_learner.do(synthesize(AMBIGUOUS_COMMAND), TABLE),
        len(dialogue_learner.episodes()),
    )
    for sentence in "コップをハコにちかづけて", "ハコをもちあげて":
        plan = dialogue_learner.reply(unsure_plan, synthesize(sentence))
        assert (plan.status, plan.meaning != unsure_plan.meaning, plan.episode) == ("understood", True, None)
    assert dialogue_learner.reply(unsure_plan, True, learn=False).status == "understood"
    assert len(dialogue_learner.episodes()) == before


def test_yes_is_not_a_command(dialogue_learner, synthesize):
    assert dialogue_learner.do(synthesize("はい"), TABLE).path is None


def test_only_the_learner_that_asked_a_question_accepts_its_reply(dialogue_learner, synthesize, tmp_path):
    unsure_plan = dialogue_learner.do(synthesize(AMBIGUOUS_COMMAND), TABLE)
    with (
        connect(home=tmp_path / "home", learner="other") as other,
        pytest.raises(BadInputError, match="no open question"),
    ):
        other.reply(unsure_plan, True)
    with pytest.raises(BadInputError, match="no open question"):
        dialogue_learner.reply("../store.db", True)
    (confirmed,) = run_json_command("reply", unsure_plan.question, "--yes", "--home", tmp_path / "home")
    assert_released_keys("reply", confirmed)
    assert (confirmed["status"], len(confirmed["path"])) == ("understood", len(unsure_plan.path))


def test_what_is_this_names_the_only_object_or_the_one_that_is_moved(dialogue_learner, synthesize):
    single_object_plan = dialogue_learner.do(synthesize("これはなに"), {"cup": TABLE["cup"]})
    assert (
        single_object_plan.status,
        single_object_plan.text,
        single_object_plan.path,
        bool(single_object_plan.wav),
    ) == ("understood", "cup", None, True)
    assert dialogue_learner.do(synthesize("これはなに"), TABLE).status == "unsure"
    lifted = TABLE | {"box": np.linspace([0, -0.1, 0, 0.04], [2, -0.1, 0, 0.2], 20)}
    assert dialogue_learner.do(synthesize("これはなに"), lifted).meaning == {
        "question": "what",
        "object": "box",
    }


def test_identical_objects_are_proposed_in_turn(demo_learner, synthesize):
    scenario = sample_scenario(np.random.default_rng(1), {"trajector": "elmo", "motion": "up"})
    frame = next(
        render_rgbd_video(
            replace(
                scenario,
                starts_m={"elmo": np.array([0.15, 0, scenario.starts_m["elmo"][2]])},
                path_m=scenario.path_m * [0, 0, 1] + [0.15, 0, 0],
                world_to_camera=build_symmetric_pose(),
            ),
            Camera(),
            np.random.default_rng(0),
        )
    )
    rgb, depth_m = (np.hstack([half[:, :319:-1], half[:, 320:]]) for half in (frame.rgb, frame.depth_m))
    first = demo_learner.do(synthesize("エルモをもちあげて"), rgb, depth=depth_m)
    assert (first.status, first.reason) == ("unsure", "More than one elmo is in view.")
    second = demo_learner.reply(first, False)
    assert (second.status, second.meaning) == ("unsure", first.meaning)
    assert second.path[0, 1] == pytest.approx(-first.path[0, 1], abs=0.02)


def build_symmetric_pose():
    """A camera that looks straight down the table, so that a mirror image is a scene too."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("x", 135, degrees=True).as_matrix()
    pose[2, 3] = 1
    return pose
