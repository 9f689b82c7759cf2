"""`do`, `describe` and `teach` on scenes whose geometry is faulty."""

import numpy as np
import pytest

from showsay.formats.lesson.sidecar_files import read_tracks
from testing.simulated_lessons import write_tracks
from testing.teaching import teach_episodes

Y_UP = [0, 1, 3, 2]  # the columns of t, x, y and z rows


@pytest.fixture
def episode(track_lesson):
    return next(episode for episode in track_lesson.training_episodes if episode.meaning["motion"] == "onto")


@pytest.fixture
def tracks(episode):
    return read_tracks(episode.row["tracks"], "tracks")


def test_a_wrong_up_axis_is_named_and_gives_no_path(trained_learner, episode, tracks):
    rotated = {name: rows[:, Y_UP] * [1, 1, 1, -1] for name, rows in tracks.items()}
    plan, description = trained_learner.do(episode.row["audio"], rotated), trained_learner.describe(rotated)
    assert (plan.status, plan.path, description.status) == ("not_understood", None, "not_understood")
    assert "--up=y" in plan.reason
    assert description.reason == plan.reason
    assert trained_learner.do(episode.row["audio"], rotated, up="y").path is not None


@pytest.mark.parametrize("offset_m", [0.15, 999_999])
def test_an_outlier_in_the_first_sample_does_not_reach_the_plan(trained_learner, episode, tracks, offset_m):
    expected = trained_learner.do(episode.row["audio"], tracks).path[[0, -1], 1:]
    for role in "trajector", "landmark":
        tracks[episode.meaning[role]][0, 1] += offset_m
    assert trained_learner.do(episode.row["audio"], tracks).path[[0, -1], 1:] == pytest.approx(
        expected, abs=0.03
    )


def test_a_held_object_without_a_size_is_put_down_on_the_landmark(trained_learner, episode, tracks):
    expected = trained_learner.do(episode.row["audio"], tracks).path[-1, 1:]
    tracks[episode.meaning["trajector"]][:, 3] += 0.15
    assert trained_learner.do(episode.row["audio"], tracks).path[-1, 1:] == pytest.approx(expected, abs=0.015)


def test_a_faulty_episode_gives_a_warning_and_changes_no_motion(trained_learner, episode, tracks, tmp_path):
    def collect_motion_paths():
        return {concept.id: concept.path for concept in trained_learner.inspect().concepts if concept.path}

    expected = collect_motion_paths()
    rows = [(t, name, x, y, -z) for name, track in tracks.items() for t, x, y, z in track.tolist()]
    result = teach_episodes(
        trained_learner, [episode.row | {"tracks": write_tracks(tmp_path / "t.csv", rows)}]
    )
    assert "Its scene is not used. The tracks' up axis seems to be -z" in result.warnings[0]
    np.testing.assert_equal(collect_motion_paths(), expected)
