"""Shared UI components. User text enters a page only as an element's text or property, never as HTML."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from nicegui import background_tasks, run, ui
from nicegui.elements.mixins.text_element import TextElement

from showsay.client.answers import Concept
from showsay.console.app_state import AppState, Notice
from showsay.domain.meaning import LANDMARK, NO_LANDMARK, SCENE_ROLES, Meaning, get_concept_kind
from showsay.errors import ShowsayError
from showsay.formats.csv_export import encode_spreadsheet_csv

_POLL_INTERVAL_S = 0.1


def add_container(classes: str = "", tag: str = "div") -> ui.element:
    """Add and return a `tag` element with the CSS `classes`."""
    return ui.element(tag).classes(classes)


def add_text(content: str, classes: str = "", tag: str = "div") -> TextElement:
    """Add and return a `tag` element with escaped `content` and the CSS `classes`."""
    return TextElement(tag=tag, text=content).classes(classes)


def add_page_heading(title: str, description: str) -> None:
    """Add a page's `title` and `description`."""
    add_text(title, tag="h1")
    add_text(description, "muted subtitle", "p")


@contextmanager
def add_panel(title: str = "", classes: str = "") -> Iterator[ui.element]:
    """Add a section with an optional `title`, and make it the parent within the context."""
    with add_container(f"panel {classes}", "section") as section:
        if title:
            add_text(title, tag="h2")
        yield section


def add_empty_state(title: str, hint: str, link: tuple[str, str] | None = ("Go to Teach", "/")) -> None:
    """Add a placeholder with a `title`, a `hint`, and a `link` given as (text, target)."""
    with add_container("empty"):
        add_text(title, "strong")
        add_text(hint, "muted")
        if link:
            ui.link(*link)


def sort_roles(roles: Iterable[str]) -> list[str]:
    """Return `roles` with the scene roles first, and the others in alphabetical order."""
    role_ranks = {role: rank for rank, role in enumerate(SCENE_ROLES)}
    return sorted(roles, key=lambda role: (role_ranks.get(role, len(role_ranks)), role))


def get_role_css_class(role: str) -> str:
    """Return the CSS class that colors `role`."""
    return role if role in SCENE_ROLES else "slot"


def add_meaning_chips(meaning: Meaning, classes: str = "") -> None:
    """Add a chip for each role of `meaning`, in a container with the CSS `classes`."""
    with add_container(f"chips {classes}"):
        for role in sort_roles(meaning):
            with add_container(f"chip {get_role_css_class(role)}"):
                add_text(role, "role")
                add_text(meaning[role], "name", "bdi")


def add_meter(fraction: float, label: str) -> None:
    """Add a meter that shows `fraction`, from 0 to 1, with an accessible `label`."""
    bar = ui.element("meter").props("low=0.6 high=0.9 optimum=1")
    bar.props.update({"value": fraction, "aria-label": label})


def add_meaning_fields(
    concepts: Sequence[Concept], roles: Iterable[str], meaning: Meaning
) -> Callable[[], dict[str, str]]:
    """Add a field for each role, which offers the known concepts and accepts a new name.

    Args:
        concepts: The known concepts.
        roles: The roles to edit.
        meaning: The initial values.

    Returns:
        A function that returns the nonempty values by role.
    """
    fields = {}
    for role in sort_roles(roles):
        names = [
            concept.name
            for concept in concepts
            if get_concept_kind(role) == concept.kind and (concept.kind != "slot" or role in concept.roles)
        ]
        options = dict.fromkeys([*names, *filter(None, [meaning.get(role)])], "")
        labels = {name: name for name in options} | ({NO_LANDMARK: "(none)"} if role == LANDMARK else {})
        fields[role] = ui.select(
            labels,
            label=role,
            value=meaning.get(role),
            new_value_mode="add-unique",
            clearable=True,
            key_generator=str,
        ).classes("field")
    return lambda: {role: field.value for role, field in fields.items() if field.value}


def add_csv_button(name: str, get_rows: Callable[[], Sequence[Sequence[object]]], state: AppState) -> None:
    """Add a button that downloads `get_rows()` as `name`.csv, and reports errors to `state`."""

    async def download_csv() -> None:
        if rows := await run_with_error_notice(state, get_rows):
            ui.download.content(encode_spreadsheet_csv(rows), f"{name}.csv", "text/csv")

    add_download_button("CSV", name, download_csv)


def add_download_button(file_type: str, name: str, download: Callable[[], Awaitable[None] | None]) -> None:
    """Add a button that calls `download`, labeled with the `file_type` and `name`."""
    button = ui.button(file_type, icon="download", on_click=download).props("flat dense")
    button.props["aria-label"] = f"Download {name} as {file_type}"


async def run_with_error_notice[Result](state: AppState, call: Callable[[], Result]) -> Result | None:
    """Return `call()`, run in a thread. On `ShowsayError`, add a notice to `state` and return None."""
    try:
        return await run.io_bound(call)
    except ShowsayError as error:
        state.add_notice(Notice("That did not work.", failed=True, details=(str(error),)))
        return None


async def ask_confirmation(
    title: str, consequence: str, confirm_label: str, add_fields: Callable[[], object] = lambda: None
) -> bool:
    """Show a dialog, and return whether the user confirmed it.

    The dialog belongs to the page's layout, so it stays open if the calling view reloads.

    Args:
        title: The question.
        consequence: What confirmation will do.
        confirm_label: The text of the submit button.
        add_fields: Adds inputs to the dialog.
    """
    with (
        ui.context.client.layout,
        ui.dialog() as dialog,
        ui.card().classes("dialog"),
        add_container("stack", "form") as form,
    ):
        add_text(title, tag="h2")
        add_text(consequence, "muted")
        add_fields()
        with add_container("buttons end"):
            ui.button("Cancel", on_click=dialog.close).props("flat")
            ui.button(confirm_label).props("type=submit")
    form.on("submit.prevent", lambda: dialog.submit(True))
    answer = await dialog
    dialog.delete()
    return bool(answer)


def watch_value(get_value: Callable[[], object], on_change: Callable[[], object]) -> None:
    """Call `on_change` now, and again whenever the polled result of `get_value` changes."""
    previous = get_value()
    on_change()

    def poll_value() -> None:
        nonlocal previous
        if (current := get_value()) != previous:
            previous = current
            on_change()

    ui.timer(_POLL_INTERVAL_S, poll_value)


class AsyncView[Data](ui.element):
    """Runs `load` in a thread and passes its result to `render`. With `state`, it reloads on changes."""

    def __init__(
        self, state: AppState | None, load: Callable[[], Data], render: Callable[[Data], None]
    ) -> None:
        super().__init__()
        self._load, self._render, self._generation = load, render, 0
        with self.classes("stack"):
            ui.spinner(size="2em").props("aria-label=Loading")
        watch_value(lambda: state and state.version, self.reload)

    def reload(self) -> None:
        """Load and render again, and discard the result of any load in progress."""
        self._generation += 1
        background_tasks.create(self._load_and_render(self._generation), context=self)

    async def _load_and_render(self, generation: int) -> None:
        error_message = None
        try:
            data = await run.io_bound(self._load)
        except ShowsayError as error:
            error_message = str(error)
        if generation == self._generation and not self.is_deleted:
            with self.clear():
                if error_message is None:
                    self._render(data)
                else:
                    add_empty_state("This cannot be shown just now.", error_message, None)
                    ui.button("Try again", on_click=self.reload).props("flat")
