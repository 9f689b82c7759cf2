"""The dialogue policy: what a reply to a request for confirmation leads to. It has no side effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from showsay.domain.meaning import (
    CONFIDENCE_THRESHOLD,
    NO,
    REPLY,
    YES,
    Interpretation,
    Meaning,
    Reading,
    Status,
    normalize_name,
)
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio
from showsay_ptmove.domain.answers import PendingQuestion, Plan, Recognition
from showsay_ptmove.inference.config import CONFIG


class Planner(Protocol):
    """See `CommandPipeline`."""

    def recognize_speech(self, audio: Audio) -> Recognition: ...

    def plan_command(
        self, readings: Sequence[Reading], scene: Scene, rejected: Sequence[Interpretation] = ()
    ) -> Plan: ...

    def plan_interpretation(self, interpretation: Interpretation, scene: Scene, reason: str = "") -> Plan: ...


@dataclass(frozen=True)
class ReplyDecision:
    """The next plan, and the state of the dialogue after a reply."""

    plan: Plan
    command: Audio  # the utterance that `plan` interprets
    rejected: Sequence[Interpretation]
    is_confirmed: bool = False  # whether the user has settled what `command` means


def decide_reply(planner: Planner, question: PendingQuestion, reply: Audio | bool) -> ReplyDecision:
    """Return what to do after `reply`.

    Args:
        planner: Recognizes speech and plans paths.
        question: The question that is answered.
        reply: Yes or no, or an utterance: a taught word for either, or the command restated.
    """
    if isinstance(reply, bool):
        return _accept_proposal(planner, question) if reply else _reject_proposal(planner, question)
    readings = planner.recognize_speech(reply).readings
    if is_keyword(readings, REPLY, YES):
        return _accept_proposal(planner, question)
    if is_keyword(readings, REPLY, NO):
        return _reject_proposal(planner, question)
    plan = planner.plan_command(readings, question.scene)
    if plan.answer.reading is None:
        plan = planner.plan_interpretation(question.proposed, question.scene, "The reply was not understood.")
        return ReplyDecision(plan, question.command, question.rejected)
    if plan.answer.status is Status.UNSURE:
        return ReplyDecision(plan, reply, question.rejected)
    is_correction = _could_mean(planner, question.command, plan.answer.reading.meaning)
    return ReplyDecision(plan, question.command, question.rejected, is_confirmed=is_correction)


def is_keyword(
    readings: Sequence[Reading], role: str, concept: str, min_probability: float = CONFIDENCE_THRESHOLD
) -> bool:
    """Return whether the best of `readings` is exactly `concept` in `role`, with `min_probability`."""
    if not readings:
        return False
    best = readings[0]
    normalized = [
        (normalize_name(best_role), normalize_name(name)) for best_role, name in best.meaning.items()
    ]
    return normalized == [(role, concept)] and best.probability >= min_probability


def _accept_proposal(planner: Planner, question: PendingQuestion) -> ReplyDecision:
    confirmed = replace(question.proposed, reading=replace(question.proposed.reading, probability=1))
    plan = planner.plan_interpretation(confirmed, question.scene)
    return ReplyDecision(plan, question.command, question.rejected, is_confirmed=True)


def _reject_proposal(planner: Planner, question: PendingQuestion) -> ReplyDecision:
    """Propose the next interpretation. It always needs confirmation, however probable it has become."""
    rejected = [*question.rejected, question.proposed]
    plan = planner.plan_command(planner.recognize_speech(question.command).readings, question.scene, rejected)
    answer = plan.answer
    if answer.status is Status.UNDERSTOOD:
        answer = replace(answer, status=Status.UNSURE, reason="This is the next likeliest reading.")
    elif answer.status is Status.NOT_UNDERSTOOD:
        answer = replace(answer, reason="No other reading is likely. Say it again.")
    return ReplyDecision(replace(plan, answer=answer), question.command, rejected)


def _could_mean(planner: Planner, command: Audio, meaning: Meaning) -> bool:
    """If not, the reply is a new command, and says nothing about what `command` meant."""
    readings = planner.recognize_speech(command).readings
    return any(
        reading.meaning == meaning
        and reading.probability >= CONFIG.min_correction_odds * readings[0].probability
        for reading in readings
    )
