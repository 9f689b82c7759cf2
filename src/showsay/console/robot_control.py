"""Robot execution from the console, as a separate step after the user has seen the plan."""

import asyncio
import threading

from nicegui import ui

from showsay.client.answers import Plan
from showsay.console.app_state import AppState, Notice
from showsay.console.components import add_container, add_text, ask_confirmation, run_with_error_notice
from showsay.edge.live import Live
from showsay.edge.moving import SIMULATED, carry_out


def add_move_button(state: AppState, plan: Plan, *, live: bool) -> None:
    """Add a button that executes `plan` at most once, if a robot may do so.

    Args:
        state: Names the robot, and receives the outcome.
        plan: An understood command with a path.
        live: Whether `plan` is from the lab camera's scene, which a real arm requires.
    """
    if not (robot := state.robot) or not (live or robot == SIMULATED):
        return
    client = ui.context.client

    async def execute_plan() -> None:
        button.disable()
        loop, stop = asyncio.get_running_loop(), threading.Event()
        client.on_disconnect(stop.set)
        with (
            client.layout,
            ui.dialog().props("persistent") as stop_dialog,
            ui.card().classes("dialog"),
            add_container("stack"),
        ):
            add_text("The robot is moving", tag="h2")
            ui.button("Stop", icon="front_hand", color="negative", on_click=stop.set).props(
                "size=xl autofocus"
            )

        async def ask_user(description: str) -> bool:
            with client:
                if is_confirmed := await ask_confirmation(
                    "Move the robot?", f"Stand clear. It will do this: {description}.", "Move"
                ):
                    stop_dialog.open()
            return is_confirmed

        def confirm(description: str) -> bool:
            return (
                asyncio.run_coroutine_threadsafe(ask_user(description), loop).result() and not stop.is_set()
            )

        outcome = await run_with_error_notice(
            state,
            lambda: carry_out(
                plan, robot, confirm=confirm, stop=stop, live=Live(state.learner) if live else None
            ),
        )
        stop_dialog.delete()
        if outcome:
            state.add_notice(Notice(outcome.words, failed=outcome.result in {"refused", "stopped", "failed"}))
            button.set_enabled(outcome.result == "declined")

    button = ui.button(
        "Move the robot…", icon="precision_manufacturing", color="warning", on_click=execute_plan
    )
