"""Files that release 0.1.0 wrote must keep their meaning. A refactoring passes these tests unchanged."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from showsay import connect
from showsay.edge.robots.calibration import read_robot, write_robot
from showsay.scene import Camera
from tests.golden.commands import (
    COMMAND_NAMES,
    GOLDEN_DIRECTORY,
    assert_released_keys,
    collect_outputs,
    extract_bundle,
    run_command,
    start_server,
)
from tests.golden.snapshots import read_learner

CUP_ONTO_BOX = {"trajector": "cup", "motion": "onto", "landmark": "box"}


def read_golden_json(name):
    return json.loads((GOLDEN_DIRECTORY / name).read_text("utf-8"))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = extract_bundle(tmp_path_factory.mktemp("golden"))
    shutil.copytree(GOLDEN_DIRECTORY / "tokens", directory / "store/keys/tokens")
    return directory


@pytest.fixture(scope="module")
def server(directory):
    with start_server(directory, "--tls") as started:
        yield started


@pytest.fixture(scope="module", params=["store", "archive"])
def learner(request, directory, server):
    """An unmodified learner, from the released store or imported from the released archive."""
    with connect(
        server["pairing"], learner={"store": "default", "archive": "copy"}[request.param]
    ) as learner:
        if request.param == "archive":
            learner.import_(directory / "archive.tar")
        yield learner


@pytest.fixture(scope="module")
def outputs(directory, server):
    return collect_outputs(directory, server["pairing"]) | {"up": server}


def test_episodes_concepts_settings_and_agents_are_unchanged(learner, tmp_path):
    assert read_learner(learner, tmp_path / "exported.tar") == read_golden_json("learner.json")


def test_the_learner_understands_a_taught_utterance(learner, directory):
    assert learner.understand(directory / "lesson/01.ogg").meaning == CUP_ONTO_BOX


def test_a_merged_label_resolves_to_its_merge_target(learner, directory):
    assert "mug" in (directory / "lesson/04.csv").read_text()
    assert learner.describe(directory / "lesson/04.csv").meaning == CUP_ONTO_BOX


def test_a_renamed_discovered_concept_is_described_by_its_name(learner, directory):
    assert learner.describe(directory / "lesson/09.csv").meaning == {"trajector": "cup", "motion": "lift"}


def test_a_camera_file_gives_the_same_intrinsics(learner, directory):
    def get_positions(camera):
        view = learner.see(
            directory / "lesson/table.mp4", depth=directory / "lesson/depth.mkv", camera=camera
        )
        return {detection.name: detection.position for detection in view.objects}

    positions = get_positions(GOLDEN_DIRECTORY / "camera.json")
    assert {"ペンギン", "box"} <= positions.keys()
    assert positions == get_positions(Camera(**read_golden_json("camera.json")))


@pytest.mark.parametrize("command_name", [*COMMAND_NAMES, "up"])
def test_a_command_prints_the_released_json_keys(outputs, command_name):
    assert_released_keys(command_name, outputs[command_name])


def test_teaching_the_same_lesson_gives_the_stored_episode_ids(outputs):
    (taught,) = outputs["teach"]
    assert (taught["added"], taught["updated"]) == (0, 0)
    assert taught["ids"] == [episode["id"] for episode in read_golden_json("learner.json")["episodes"]]


def test_the_stored_agent_resumes(outputs):
    assert [attempt["episode"] for attempt in outputs["babble"]] == [2]


def test_a_token_file_names_its_holder(outputs):
    (token_file,) = (GOLDEN_DIRECTORY / "tokens").iterdir()
    assert json.loads(token_file.read_text()).items() <= next(
        holder.items() for holder in outputs["pair --list"] if holder["name"] == "golden-robot"
    )


def test_a_pairing_file_and_its_token_open_the_server(server, tmp_path):
    # The private key of the golden certificate is not committed, so the server has a certificate of its own.
    certificate = json.loads(Path(server["pairing"]).read_text())["certificate"]
    pairing = read_golden_json("pairing.json") | {"address": server["address"], "certificate": certificate}
    (tmp_path / "robot.pairing").write_text(json.dumps(pairing))
    assert run_command(tmp_path, "inspect --server robot.pairing")[0]["episodes"] == 16


def test_a_robot_file_is_read_and_written_without_loss(tmp_path):
    robot, expected = read_robot(GOLDEN_DIRECTORY / "robot.json"), read_golden_json("robot.json")
    write_robot(tmp_path / "robot.json", robot)
    assert expected.items() <= asdict(robot).items()
    assert expected.items() <= json.loads((tmp_path / "robot.json").read_text()).items()
