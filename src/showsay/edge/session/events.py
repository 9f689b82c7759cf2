"""The interface through which sessions report to a user or a program."""

from collections.abc import Mapping
from typing import Protocol

from showsay.client.answers import Plan


class EventReporter(Protocol):
    def emit_event(self, event: str, message: str, fields: Mapping[str, object] | None = None) -> None:
        """Report an event. This may be called from any thread.

        Args:
            event: Its type, as listed in docs/robot.md.
            message: Text for the user.
            fields: Additional keys of the JSON output.
        """

    def report_plan(self, plan: Plan, latency_s: float) -> None:
        """Report `plan`, which was ready `latency_s` after the end of the utterance."""

    def report_level(self, level_db: float, state: str) -> None:
        """Display the microphone's `level_db` and the session's `state`."""
