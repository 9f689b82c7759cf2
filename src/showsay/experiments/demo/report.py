"""Writes the demo's report as one self-contained page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from showsay.client.answers import Knowledge, Plan, Taught
from showsay.domain.meaning import Meaning
from showsay.reports import write_page


@dataclass(frozen=True)
class Card:
    """One utterance with its animation. `problem` says why a command's `plan` was not executed."""

    text: str
    wav: bytes
    webp: bytes
    meaning: Meaning | None
    plan: Plan | None = None
    problem: str | None = None


def write_report(
    path: Path,
    language: str,
    taught: Taught,
    knowledge: Knowledge,
    examples: Sequence[Card],
    commands: Sequence[Card],
    descriptions: Sequence[Card],
    correct_description_count: int,
) -> None:
    """Write the demo's page to `path`.

    Args:
        path: The HTML file.
        language: The teacher's language code.
        taught: The result of training.
        knowledge: The learner's concepts, with media.
        examples: Sample training episodes.
        commands: The test commands, with their plans.
        descriptions: The learner's spoken descriptions of test videos.
        correct_description_count: How many test videos were described exactly.
    """
    write_page(
        path,
        "demo.html",
        language=language,
        taught=taught,
        knowledge=knowledge,
        examples=examples,
        commands=commands,
        descriptions=descriptions,
        correct_description_count=correct_description_count,
    )
