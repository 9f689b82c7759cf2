"""The Command page: speak a command, inspect its interpretation, and correct it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from nicegui import ui

from showsay.client.answers import Alternative, Answer, Concept, Plan
from showsay.console import stage_objects
from showsay.console.app_state import AppState, Notice
from showsay.console.components import (
    add_container,
    add_empty_state,
    add_meaning_chips,
    add_meaning_fields,
    add_meter,
    add_page_heading,
    add_panel,
    add_text,
    ask_confirmation,
    run_with_error_notice,
    watch_value,
)
from showsay.console.live_camera import LabCamera
from showsay.console.review_client import ProgressCallback
from showsay.console.robot_control import add_move_button
from showsay.console.uploads import UploadBatch
from showsay.console.widgets import AudioButton, Dropzone, Recorder, Stage, Waveform
from showsay.domain.meaning import MOTION, OBJECT, Meaning, Status
from showsay.edge.live import Live
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import Row
from showsay.v1.review_pb2 import Playback

_MAX_ALTERNATIVES = 3
_STATUS_LABELS = {
    Status.UNDERSTOOD: "Understood",
    Status.UNSURE: "Unsure",
    Status.NOT_UNDERSTOOD: "Not understood",
}


@dataclass(frozen=True, eq=False)
class _CommandResult:
    files: Sequence[UploadBatch | None]  # referenced so that their temporary directories are not deleted
    audio_row: Row
    scene: Row | None
    source: str
    answer: Answer
    alternatives: Sequence[Alternative]
    speech: Playback


def build_page(state: AppState) -> None:
    """Add the page's elements, for one browser connection."""
    add_page_heading("Command", "Say what the robot should do, and see how it understood you.")
    body = add_container("stack")

    def render_page() -> None:
        with body.clear():
            if any(concept.words for concept in _get_concepts(state)):
                _CommandPage(state)
            else:
                add_empty_state("The learner knows no word yet.", "Teach it some episodes with speech first.")

    watch_value(lambda: any(concept.words for concept in _get_concepts(state)), render_page)


def _get_concepts(state: AppState) -> list[Concept]:
    return state.knowledge.concepts if state.knowledge else []


class _CommandPage:
    def __init__(self, state: AppState) -> None:
        self._state, self._rng = state, np.random.default_rng()
        self._scene_files: UploadBatch | None = None
        self._command: _CommandResult | None = None
        self._is_busy, self._update_count = False, 0
        with add_container("columns"):
            with add_panel():
                with ui.tabs().props("no-caps align=left inline-label active-color=primary") as self._source:
                    ui.tab("table", "Virtual table", "table_restaurant")
                    ui.tab("lab", "Lab camera", "precision_manufacturing")
                    ui.tab("files", "Scene from a file", "folder")
                with ui.tab_panels(self._source, value="table"):
                    with ui.tab_panel("table"):
                        self._table = self._add_virtual_table()
                    with ui.tab_panel("lab"):
                        LabCamera(state, lambda: self._source.value == "lab")
                        self._add_command_inputs(None)
                    with ui.tab_panel("files"):
                        Dropzone(state, "Choose a scene", self._set_scene_files)
                        self._scene_name = add_text(
                            "Tracks, a video, or an image, with its depth and camera if it has them.",
                            "muted small",
                        )
                        self._add_command_inputs(None)
                self._plan_container = add_container("stack")
            self._result_container = add_container("stack").props("aria-live=polite")
        watch_value(lambda: (self._command, self._update_count), self._render_result)

    def _add_virtual_table(self) -> Stage:
        objects = sorted(
            (concept for concept in _get_concepts(self._state) if concept.kind == OBJECT),
            key=lambda concept: -concept.episodes,
        )
        table = Stage([], editable=True, autoplay=True)

        def shuffle_objects() -> None:
            selected = [concept for concept in objects if concept.id in selector.value][
                : stage_objects.MAX_TABLE_OBJECTS
            ]
            table.show(stage_objects.place_randomly(stage_objects.build_concept_objects(selected), self._rng))

        with add_container("buttons space-between"):
            self._add_command_inputs(table)
            ui.button("Shuffle", icon="shuffle", on_click=shuffle_objects).props("flat")
        selector = ui.select(
            {concept.id: concept.name for concept in objects},
            label="On the table",
            value=[concept.id for concept in objects[: stage_objects.MAX_TABLE_OBJECTS]],
            multiple=True,
            on_change=shuffle_objects,
        ).props(f"max-values={stage_objects.MAX_TABLE_OBJECTS}")
        selector.set_visibility(len(objects) > len(stage_objects.DEFAULT_OBJECTS))
        shuffle_objects()
        return table

    def _add_command_inputs(self, table: Stage | None) -> None:
        with add_container("buttons"):
            Recorder(self._state, "Speak a command", self._handle_command, table=table)
            Dropzone(self._state, "Upload a command", self._handle_command, table=table, small=True)

    def _set_scene_files(self, batch: UploadBatch) -> None:
        self._scene_files = batch
        self._scene_name.text = (
            f"The scene is {', '.join(path.name for path in batch.list_files())}. Now give a command."
        )

    async def _handle_command(self, batch: UploadBatch) -> None:
        self._command = None
        await self._update_result(
            partial(self._interpret_command, batch, self._source.value, self._scene_files)
        )

    def _interpret_command(
        self, batch: UploadBatch, source: str, scene_files: UploadBatch | None
    ) -> _CommandResult:
        learner, row = self._state.learner, batch.build_single_row()
        if not (name := row.cells.get("audio") or row.cells.get("video")):
            raise BadInputError("A command must be an audio file, such as WAV, MP3 or M4A.")
        audio_row, scene = Row({"audio": name}, row.directory), None
        knows_motions = any(concept.kind == MOTION and concept.path for concept in _get_concepts(self._state))
        if source == "table" and knows_motions:
            scene = Row({"tracks": row.cells["tracks"]}, row.directory)
        elif source == "files" and scene_files:
            scene = scene_files.build_single_row()
        understanding = learner.understand(audio_row)
        answer: Answer = understanding
        if source == "lab":
            answer = Live(learner).plan(audio_row)
        elif scene:
            answer = learner.do(audio_row, scene)
        hypotheses = [
            Alternative(understanding.meaning or {}, understanding.confidence),
            *understanding.alternatives,
        ]
        alternatives = [
            hypothesis for hypothesis in hypotheses if hypothesis.meaning not in ({}, answer.meaning)
        ]
        return _CommandResult(
            files=[batch, scene_files],
            audio_row=audio_row,
            scene=scene,
            source=source,
            answer=answer,
            alternatives=alternatives[:_MAX_ALTERNATIVES],
            speech=self._state.review.locate_words(audio_row),
        )

    async def _update_result(self, call: Callable[[], _CommandResult]) -> None:
        self._is_busy = True
        self._render_result()
        command = await run_with_error_notice(self._state, call)
        self._command, self._is_busy = command or self._command, False
        self._update_count += 1

    async def _send_reply(self, command: _CommandResult, plan: Plan, reply: bool | UploadBatch) -> None:
        def request_reply() -> _CommandResult:
            audio_row = reply if isinstance(reply, bool) else reply.build_single_row()
            return replace(command, answer=self._state.learner.reply(plan, audio_row), alternatives=[])

        await self._update_result(request_reply)

    def _submit_correction(self, command: _CommandResult, meaning: Meaning) -> None:
        def teach_correction(progress: ProgressCallback) -> Notice:
            plan = self._state.review.correct_command(command.audio_row, meaning, command.scene, progress)
            if self._command is command:
                answer = plan or Answer(None, Status.UNDERSTOOD, dict(meaning), 1, None)
                self._command = replace(command, answer=answer, alternatives=[])
            return Notice("The correction is now an episode.")

        self._state.submit_job("Learning the correction", teach_correction)

    async def _ask_meaning(self, command: _CommandResult) -> None:
        concepts = _get_concepts(self._state)
        roles = {role for concept in concepts if concept.words for role in concept.roles}
        fields = []
        if await ask_confirmation(
            "What did you mean?",
            "The command becomes an episode with this meaning. Leave out a role that you did not name.",
            "Teach it",
            lambda: fields.append(add_meaning_fields(concepts, roles, command.answer.meaning or {})),
        ):
            self._submit_correction(command, fields[0]())

    def _render_result(self) -> None:
        self._plan_container.clear()
        with self._result_container.clear():
            if self._is_busy:
                with add_panel("Listening"):
                    ui.spinner(size="2em").props("aria-label=Listening")
                return
            if not (command := self._command):
                with add_panel("Its reading"):
                    add_empty_state(
                        "No command yet.",
                        "Speak one, or upload a recording. Nothing moves unless you say so.",
                        None,
                    )
                return
            self._render_answer(command)
            with add_panel("Where it heard each word"):
                Waveform(command.speech)
            if command.alternatives:
                with add_panel("Other readings"):
                    for alternative in command.alternatives:
                        with add_container("buttons space-between nowrap"):
                            add_meaning_chips(alternative.meaning, "compact grow")
                            add_text(_format_percent(alternative.confidence), "muted small")
                            ui.button(
                                "Meant this",
                                on_click=partial(self._submit_correction, command, alternative.meaning),
                            ).props("flat dense")
        if isinstance(plan := command.answer, Plan) and plan.path is not None:
            planned_objects = stage_objects.build_plan_objects(plan, _get_concepts(self._state))
            if command.source == "table":
                self._table.show(planned_objects)
            else:
                with self._plan_container:
                    add_text("The planned path", tag="h2")
                    Stage(planned_objects, autoplay=True)

    def _render_answer(self, command: _CommandResult) -> None:
        answer = command.answer
        with add_panel(classes="verdict"):
            with add_container("buttons space-between"):
                add_text(_STATUS_LABELS[answer.status], f"badge {answer.status}", "h2")
                if answer.meaning:
                    with add_container("buttons"):
                        add_meter(answer.confidence, "Confidence")
                        add_text(f"{_format_percent(answer.confidence)} sure", "muted")
            if answer.meaning:
                add_meaning_chips(answer.meaning)
            if answer.reason:
                add_text(answer.reason, "muted")
            if not answer.meaning:
                add_text("Say it again, tell it what you meant, or teach those words.", "muted")
            if isinstance(answer, Plan):
                if answer.wav:
                    AudioButton(answer.wav, "Hear the robot again", answer.text or "", autoplay=True)
                if answer.question:
                    add_text("Is that what you meant?", "strong")
                    with add_container("buttons"):
                        ui.button("Yes", on_click=partial(self._send_reply, command, answer, True))
                        ui.button("No", on_click=partial(self._send_reply, command, answer, False)).props(
                            "outline"
                        )
                        Recorder(
                            self._state,
                            "Answer aloud",
                            partial(self._send_reply, command, answer),
                            use_spacebar=False,
                        )
            with add_container("buttons"):
                ui.button("Correct it", icon="edit", on_click=partial(self._ask_meaning, command)).props(
                    "outline"
                )
                if (
                    isinstance(answer, Plan)
                    and answer.status is Status.UNDERSTOOD
                    and answer.path is not None
                ):
                    add_move_button(self._state, answer, live=command.source == "lab")


def _format_percent(fraction: float) -> str:
    """Format `fraction` without rounding it up to 100% or down to 0%."""
    if fraction == 1:
        return "100%"
    if fraction < 0.01:
        return "under 1%"
    return f"{min(fraction, 0.99):.0%}"
