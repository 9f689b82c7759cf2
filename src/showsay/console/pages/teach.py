"""The Teach page: record on a virtual table or through a camera, or upload files."""

import numpy as np
from nicegui import ui

from showsay.console import stage_objects
from showsay.console.app_state import AppState
from showsay.console.components import (
    add_container,
    add_meaning_chips,
    add_page_heading,
    add_panel,
    add_text,
    watch_value,
)
from showsay.console.live_camera import LabCamera
from showsay.console.uploads import UploadBatch
from showsay.console.widgets import Dropzone, Recorder, Stage

_RECOMMENDED_EPISODE_COUNT = 30  # with this many, most commands are understood


def build_page(state: AppState) -> None:
    """Add the page's elements, for one browser connection."""
    add_page_heading("Teach", "Move an object, and say what you do, in any language. Nothing needs typing.")
    with add_container("columns"):
        with add_panel():
            with ui.tabs().props("no-caps align=left inline-label active-color=primary") as tabs:
                ui.tab("table", "Virtual table", "table_restaurant")
                ui.tab("camera", "My camera", "videocam")
                ui.tab("lab", "Lab camera", "precision_manufacturing")
                ui.tab("files", "Files", "folder")
            with ui.tab_panels(tabs, value="table"):
                with ui.tab_panel("table"):
                    _add_virtual_table(state)
                with ui.tab_panel("camera"):
                    add_text(
                        "Point the camera at a table, keep it still, and record one movement at a time.",
                        "muted",
                    )
                    Recorder(state, "Record an episode", state.teach, camera=True)
                with ui.tab_panel("lab"):
                    LabCamera(state, lambda: tabs.value == "lab")
                with ui.tab_panel("files"):
                    Dropzone(state, "Choose files", state.teach, allow_directories=True)
                    add_text(
                        "A lesson's folder, or videos with sound. Files of one name make one episode:"
                        " cup.wav with cup.csv, or cup.mp4 with cup-depth.mkv.",
                        "muted small",
                    )
        with add_container("stack"):
            with add_panel("What to show next"):
                advice = add_container("stack")
            with add_panel("Good teaching"), add_container(tag="ul"):
                for tip in (
                    "One movement and one sentence to an episode.",
                    "Name the object, what you do, and the other object if there is one.",
                    "Keep to the same words, and mix the objects.",
                ):
                    add_text(tip, tag="li")
    watch_value(lambda: state.version, lambda: _render_advice(state, advice))


def _add_virtual_table(state: AppState) -> None:
    rng = np.random.default_rng()

    def place_objects() -> list[stage_objects.StageObject]:
        return stage_objects.place_randomly(
            stage_objects.build_default_objects(state.knowledge.concepts if state.knowledge else []), rng
        )

    def teach_batch(batch: UploadBatch) -> None:
        state.teach(batch)
        table.show(place_objects())

    table = Stage(place_objects(), editable=True)
    with add_container("buttons space-between"):
        Recorder(state, "Record an episode", teach_batch, table=table)
        ui.button("Shuffle", icon="shuffle", on_click=lambda: table.show(place_objects())).props("flat")
    add_text(
        "Drag an object, or Tab to it and use the arrow keys. It climbs over others by itself."
        " To lift it, drag its handle or hold Shift.",
        "muted small",
    )


def _render_advice(state: AppState, advice: ui.element) -> None:
    knowledge = state.knowledge
    with advice.clear():
        if not knowledge or not knowledge.episodes:
            add_text("Press Record, put the ball on the box while you say so, and press Stop.")
            return
        if knowledge.suggestion:
            add_meaning_chips(knowledge.suggestion.meaning)
            add_text(knowledge.suggestion.reason, "muted small")
        if knowledge.episodes < _RECOMMENDED_EPISODE_COUNT:
            ui.linear_progress(knowledge.episodes / _RECOMMENDED_EPISODE_COUNT, show_value=False).props(
                "rounded aria-label=Episodes"
            )
            add_text(
                f"{knowledge.episodes} of the {_RECOMMENDED_EPISODE_COUNT} episodes"
                " that a small language usually needs.",
                "muted small",
            )
        ui.link("Try a command", "/command")
