import pytest

from testing.real_lesson import BOWL_MEANING, run_held_out_view


@pytest.mark.thorough
def test_a_real_lesson_generalizes_to_another_camera(data, learner, tmp_path):
    description, plans = run_held_out_view(learner, "honnotate/bowl-sub3", tmp_path)
    assert description.meaning == BOWL_MEANING
    assert all(is_correct for _, is_correct in plans)
