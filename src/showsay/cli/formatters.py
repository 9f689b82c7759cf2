"""Answers as text for people, and as JSON records for programs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from showsay.cli.output import format_meaning

if TYPE_CHECKING:
    from showsay.client.answers import Answer, Plan


def format_answer(answer: Answer, default_name: str = "reply") -> str:
    """Return one line with the status and meaning of `answer`, headed by its file or else `default_name`."""
    summary = f"{answer.file or default_name}: {answer.status.replace('_', ' ')}"
    if answer.meaning is not None:
        summary += f" ({answer.confidence:.2f}): {format_meaning(answer.meaning)}"
    return f"{summary}. {answer.reason}" if answer.reason else summary


def build_answer_record(answer: Answer) -> dict[str, object]:
    """Return the fields of `answer`, without its audio or the scene that a plan keeps for a robot."""
    excluded_keys = {"wav", "scene"} if hasattr(answer, "path") else {"wav"}
    return {key: value for key, value in vars(answer).items() if key not in excluded_keys}


def format_path_notes(plan: Plan) -> list[str]:
    """Return a line with the start, end and duration of the path of `plan`, if it has one."""
    if plan.path is None:
        return []
    start, end = (format_point(row[1:].tolist()) for row in plan.path[[0, -1]])
    return [f"from {start} to {end} in {plan.path[-1, 0]:.1f} s ({plan.frame} frame)"]


def format_point(position: Sequence[float]) -> str:
    """Return `position` to three decimals, in parentheses."""
    return f"({', '.join(f'{value:.3f}' for value in position)})"
