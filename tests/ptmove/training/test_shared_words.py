import pytest

from testing.many_motions import MOTION_SETS, build_motion_episodes
from testing.teaching import open_rows, run_commands, teach_episodes

PHRASES = [
    f"{verb} the {{0}} to the {side} of the {{1}}" for verb in ("slide", "toss") for side in ("left", "right")
]


@pytest.mark.thorough
def test_motions_whose_words_are_shared_and_surround_a_noun_are_learned(learner, tmp_path):
    specs = [spec for spec in MOTION_SETS["sides"] if spec.phrase in PHRASES]
    episodes = build_motion_episodes(tmp_path, "sides", specs, seed=0, repetition_count=6)
    teach_episodes(learner, episodes[:20])
    assert [concept.episodes for concept in learner.inspect().concepts if concept.kind == "motion"] == 4 * [5]
    assert [is_correct for _, is_correct in run_commands(learner, episodes[20:])] == 4 * [True]


def test_a_word_whose_episodes_disagree_asks_for_a_demonstration(learner, track_lesson):
    ups, circles = (
        [episode for episode in episodes if episode.meaning["motion"] in {"up", "circle"}][:6]
        for episodes in (track_lesson.training_episodes, track_lesson.circle_episodes)
    )
    teach_episodes(learner, [episode.row | episode.meaning | {"motion": "move"} for episode in ups + circles])
    with open_rows(learner, [ups[0].row]) as (row,):
        plan = learner.do(row)
    assert plan.status == "unsure"
    assert "The episodes of move do not settle what its word means. Demonstrate it again" in plan.reason
