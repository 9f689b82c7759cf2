"""The Lexicon page: concepts, their words, and word order."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import urlencode

from nicegui import background_tasks, ui

from showsay.client.answers import Concept, Knowledge
from showsay.config.limits import MAX_NAME_LENGTH
from showsay.console.app_state import AppState, Notice, format_count
from showsay.console.components import (
    AsyncView,
    add_container,
    add_csv_button,
    add_empty_state,
    add_meaning_chips,
    add_meter,
    add_page_heading,
    add_panel,
    add_text,
    ask_confirmation,
    get_role_css_class,
    run_with_error_notice,
)
from showsay.console.figures import render_mean_path
from showsay.console.stage_objects import DEFAULT_OBJECTS
from showsay.console.widgets import AudioButton, ObjectPreview
from showsay.domain.meaning import MOTION, OBJECT
from showsay.reports import encode_data_url
from showsay.v1.review_pb2 import AmendRequest, WordOrder

_KIND_TITLES = {OBJECT: "Objects", MOTION: "Motions", "slot": "Other words"}
_MAX_WORD_ORDERS = 5
_CSV_COLUMNS = "id", "name", "kind", "episodes", "words", "heard", "known"


def build_page(state: AppState) -> None:
    """Add the page's elements, for one browser connection."""

    def build_csv_rows() -> list[list[object]]:
        return [
            [*_CSV_COLUMNS],
            *([vars(concept)[key] for key in _CSV_COLUMNS] for concept in state.learner.inspect().concepts),
        ]

    with add_container("buttons space-between"):
        with add_container("stack"):
            add_page_heading(
                "Lexicon", "The objects and motions that it has found, and what it thinks they are called."
            )
        add_csv_button("lexicon", build_csv_rows, state)
    AsyncView(
        state,
        lambda: (state.learner.inspect(), state.review.list_word_orders()),
        lambda loaded: _render_lexicon(state, *loaded),
    )


def _render_lexicon(state: AppState, knowledge: Knowledge, orders: Sequence[WordOrder]) -> None:
    if not knowledge.concepts:
        add_empty_state(
            "There is no concept yet.",
            "Teach a few episodes, and its objects, motions and words appear here.",
        )
        return
    with add_container("columns even"):
        with add_panel("Word order"):
            _add_word_orders(orders)
        with add_panel("What to teach next"):
            if knowledge.suggestion:
                add_meaning_chips(knowledge.suggestion.meaning)
                add_text(knowledge.suggestion.reason, "muted small")
            ui.link("Go to Teach", "/")
    media_containers: dict[tuple[str, str], tuple[ui.element, ui.element]] = {}
    for kind, title in _KIND_TITLES.items():
        if same_kind := [concept for concept in knowledge.concepts if concept.kind == kind]:
            add_text(title, tag="h2")
            with add_container("cards"):
                media_containers |= {
                    (kind, concept.id): _add_concept_card(state, concept, same_kind) for concept in same_kind
                }

    async def add_media() -> None:
        """Add thumbnails and clips, which load slowly, after the page has rendered."""
        with_media = await run_with_error_notice(state, lambda: state.learner.inspect(with_media=True))
        for concept in with_media.concepts if with_media else []:
            views, clips = media_containers.get((concept.kind, concept.id), (None, None))
            if views and clips and not views.is_deleted:
                with views:
                    for thumbnail in concept.pictures:
                        ui.element("img").props.update(
                            src=encode_data_url(thumbnail, "image/jpeg"), alt=concept.name
                        )
                with clips:
                    for number, wav in enumerate(concept.clips, 1):
                        AudioButton(wav, f"Play clip {number} of {concept.name}", str(number))

    background_tasks.create(add_media())


def _add_word_orders(orders: Sequence[WordOrder]) -> None:
    if not orders:
        add_text("No sentence has been heard yet. Teach episodes with speech.", "muted")
    for order in orders[:_MAX_WORD_ORDERS]:
        with add_container("buttons"):
            with add_container("chips compact"):
                for role in order.roles:
                    add_text(role, f"chip {get_role_css_class(role)}")
            motion_note = f", with {', '.join(order.motions)}" if order.motions else ""
            add_text(format_count(order.times, "time") + motion_note, "muted small")


def _add_concept_card(
    state: AppState, concept: Concept, same_kind: Sequence[Concept]
) -> tuple[ui.element, ui.element]:
    with add_container("panel concept", "article") as card:
        card.props["aria-label"] = concept.name
        with add_container("buttons space-between nowrap"):
            with add_container("grow"):
                add_text(concept.name, tag="h3")
                if concept.id != concept.name:
                    add_text(concept.id, "muted small")
            with add_container("buttons tight nowrap"):
                for verb, icon, action in (
                    ("Rename", "edit", _rename_concept),
                    ("Merge", "merge", _merge_concept),
                    ("Forget", "delete", _forget_concept),
                ):
                    button = ui.button(
                        icon=icon, on_click=partial(action, state, concept, same_kind), color="grey-8"
                    ).props("flat round dense size=sm")
                    button.props.update({"aria-label": f"{verb} {concept.name}", "title": verb})
                    button.set_enabled(verb != "Merge" or len(same_kind) > 1)
        with add_container("thumbnails") as views:
            if concept.path:
                ui.html(render_mean_path(concept), sanitize=False).classes("paths")
            for default in DEFAULT_OBJECTS:
                if (concept.kind, concept.id) == (OBJECT, default.id):
                    ObjectPreview(default)
        clips = add_container("buttons clips")
        add_meter(concept.known, "How well its word is known")
        with add_container("buttons space-between small"):
            ui.link(
                format_count(concept.episodes, "episode"), f"/episodes?{urlencode({'concept': concept.name})}"
            )
            words = f"{format_count(concept.words, 'word')}, heard {format_count(concept.heard, 'time')}"
            add_text(words if concept.words else "no word yet", "muted")
    return views, clips


async def _rename_concept(state: AppState, concept: Concept, _: Sequence[Concept]) -> None:
    fields: list[ui.input] = []

    def add_fields() -> None:
        fields.append(ui.input("Name", value=concept.name).props(f"autofocus maxlength={MAX_NAME_LENGTH}"))

    if await ask_confirmation(
        f"Rename {concept.name}", "Answers will use the new name.", "Rename", add_fields
    ):

        def rename_concept(_: object) -> Notice:
            renamed = state.learner.rename(concept.id, fields[0].value or "", kind=concept.kind)
            return Notice(f"{concept.name} is now called {renamed.name}.")

        state.submit_job("Renaming", rename_concept)


async def _merge_concept(state: AppState, concept: Concept, same_kind: Sequence[Concept]) -> None:
    others, fields = {other.id: other.name for other in same_kind if other.id != concept.id}, []

    def add_fields() -> None:
        fields.append(ui.select(others, label="Into", value=next(iter(others))).props("autofocus"))

    description = "They become one concept, and their words become synonyms."
    if await ask_confirmation(f"Merge {concept.name}", description, "Merge", add_fields):
        merge_change = AmendRequest.Merging(kind=concept.kind, concept=concept.id, into=fields[0].value)
        state.amend(
            "Merging",
            f"{concept.name} is now part of {others[merge_change.into]}.",
            AmendRequest(merge=merge_change),
        )


async def _forget_concept(state: AppState, concept: Concept, _: Sequence[Concept]) -> None:
    episodes = format_count(concept.episodes, "episode")
    if await ask_confirmation(
        f"Forget {concept.name}?", f"This deletes the {episodes} in which it has a role.", "Forget"
    ):
        forget_change = AmendRequest.Forgetting(targets=[concept.id], kind=concept.kind)
        state.amend(
            "Forgetting", f"Forgot {concept.name} and its {episodes}.", AmendRequest(forget=forget_change)
        )
