import pytest

from showsay.domain.meaning import Interpretation, Reading, Status
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio, File
from showsay_ptmove.domain.answers import Answer, PendingQuestion, Plan, Recognition
from showsay_ptmove.inference.clarification import decide_reply

UP, DOWN, AWAY = ({"motion": motion} for motion in ("up", "down", "away"))
READINGS = {
    "command": [Reading(UP, 0.6), Reading(DOWN, 0.4)],
    "yes": [Reading({"reply": "Yes"}, 0.99)],
    "no": [Reading({"reply": "no"}, 0.99)],
    "unclear yes": [Reading({"reply": "yes"}, 0.5)],
    "down": [Reading(DOWN, 0.99)],
    "unclear down": [Reading(DOWN, 0.7), Reading(UP, 0.3)],
    "away": [Reading(AWAY, 0.99)],
    "noise": [],
}


class FakePlanner:
    """Recognizes a file by its name, and plans the best motion that was not rejected."""

    def recognize_speech(self, audio):
        return Recognition(READINGS[audio.file.name])

    def plan_command(self, readings, scene, rejected=()):
        excluded = [interpretation.reading.meaning for interpretation in rejected]
        candidates = [
            reading for reading in readings if "motion" in reading.meaning and reading.meaning not in excluded
        ]
        if not candidates:
            return Plan(Answer.from_reading(None, ""), scene.frame)
        probability = candidates[0].probability / sum(reading.probability for reading in candidates)
        return self.plan_interpretation(Interpretation(Reading(candidates[0].meaning, probability)), scene)

    def plan_interpretation(self, interpretation, scene, reason=""):
        return Plan(
            Answer.from_reading(interpretation.reading, reason), scene.frame, interpretation=interpretation
        )


def send_reply(reply, rejected=()):
    """Reply to the proposal that "command" means UP."""
    proposed = Interpretation(READINGS["command"][0])
    question = PendingQuestion("default", 0, Audio(file=File(name="command")), Scene(()), proposed, rejected)
    return decide_reply(
        FakePlanner(), question, Audio(file=File(name=reply)) if isinstance(reply, str) else reply
    )


@pytest.mark.parametrize("reply", [True, "yes"])
def test_yes_confirms_the_proposal(reply):
    decision = send_reply(reply)
    assert decision.is_confirmed
    assert decision.plan.answer == Answer(Status.UNDERSTOOD, Reading(UP, 1))


@pytest.mark.parametrize("reply", [False, "no"])
def test_no_proposes_the_next_reading_as_unsure_however_probable(reply):
    decision = send_reply(reply)
    assert not decision.is_confirmed
    assert (decision.plan.answer.status, decision.plan.answer.reading) == (Status.UNSURE, Reading(DOWN, 1))
    assert [interpretation.reading.meaning for interpretation in decision.rejected] == [UP]


def test_rejecting_the_last_reading_asks_for_the_command_again():
    answer = send_reply(False, rejected=[Interpretation(Reading(DOWN, 0.4))]).plan.answer
    assert answer == Answer(Status.NOT_UNDERSTOOD, reason="No other reading is likely. Say it again.")


def test_a_plausible_correction_labels_the_original_command():
    decision = send_reply("down")
    assert decision.is_confirmed
    assert (decision.command.file.name, decision.plan.answer.reading.meaning) == ("command", DOWN)


def test_an_unrelated_command_is_executed_without_labeling_the_original():
    decision = send_reply("away")
    assert not decision.is_confirmed
    assert decision.plan.answer == Answer(Status.UNDERSTOOD, Reading(AWAY, 1))


def test_an_unsure_correction_becomes_the_command_in_question():
    decision = send_reply("unclear down")
    assert (decision.command.file.name, decision.is_confirmed) == ("unclear down", False)


@pytest.mark.parametrize("reply", ["noise", "unclear yes"])
def test_an_unrecognized_reply_repeats_the_proposal(reply):
    decision = send_reply(reply)
    assert not decision.is_confirmed
    assert decision.plan.answer == Answer(Status.UNSURE, Reading(UP, 0.6), "The reply was not understood.")
