import pytest

from showsay_ptmove.inference.slot_verification import explain_unverified_slots

MEANING = {"trajector": "cup", "motion": "up", "color": "red", "tone": "polite"}


@pytest.mark.parametrize(
    ("spoken_roles", "expected"),
    [
        ("color trajector motion tone", 'color "red"'),
        ("tone motion trajector color", 'color "red"'),
        ("color tone trajector motion", 'color "red" and the tone "polite"'),
        ("", 'color "red" and the tone "polite"'),
    ],
)
def test_slots_that_may_modify_a_noun_are_named(spoken_roles, expected):
    assert explain_unverified_slots(MEANING, spoken_roles.split()) == (
        f"The {expected} cannot be verified in the scene."
    )


def test_a_slot_that_is_apart_from_every_noun_needs_no_verification():
    meaning = {"trajector": "cup", "motion": "up", "tone": "polite"}
    assert not explain_unverified_slots(meaning, ["trajector", "motion", "tone"])
