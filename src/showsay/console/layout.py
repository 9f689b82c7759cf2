"""The layout of every page: navigation, the running job and notices."""

from collections.abc import Callable, Mapping

from nicegui import ui

from showsay.console.app_state import AppState, Notice, format_count
from showsay.console.components import add_container, add_text, watch_value


def create_page_handler(
    state: AppState, titles: Mapping[str, str], path: str, build_content: Callable[[AppState], None]
) -> Callable[[], None]:
    """Return the NiceGUI handler of one page.

    Args:
        state: The shared state.
        titles: Every page's title, by path.
        path: This page's path.
        build_content: Adds the page's own elements.
    """

    def render_page() -> None:
        with add_container("site-header", "header"):
            ui.link("showsay", "/").classes("brand")
            with add_container(tag="nav"):
                for target, title in titles.items():
                    link = ui.link(title, target)
                    link.props["aria-current"] = "page" if target == path else "false"
            summary = add_text("", "muted summary")
        error_banner = add_container("error-banner").props("role=alert")
        with add_container("page") as main:
            build_content(state)
        ui.skip_link("Skip to the page", target=main)
        with add_container("notifications"):
            notices = add_container("notices").props("role=status")
            _add_job_card(state)
        watch_value(lambda: state.version, lambda: summary.set_text(_format_summary(state)))
        watch_value(
            lambda: state.server_error, lambda: _render_error_banner(error_banner, state.server_error)
        )
        watch_value(lambda: state.notices, lambda: _render_notices(notices, state))

    return render_page


def _format_summary(state: AppState) -> str:
    if not (knowledge := state.knowledge):
        return ""
    return (
        f"{format_count(knowledge.episodes, 'episode')} · {format_count(len(knowledge.concepts), 'concept')}"
    )


def _render_error_banner(banner: ui.element, server_error: str) -> None:
    banner.set_visibility(bool(server_error))
    with banner.clear():
        if server_error:
            add_text("The server does not answer.", "strong")
            add_text(
                "Check that it runs, with showsay doctor. This page carries on by itself when it is back."
            )
            add_text(server_error, "small")


def _render_notices(tray: ui.element, state: AppState) -> None:
    def add_notice(notice: Notice) -> None:
        with add_container("notice failed" if notice.failed else "notice"):
            with add_container("grow"):
                add_text(notice.text)
                for detail in notice.details:
                    add_text(detail, "small")
            if notice.undo:
                ui.button("Undo", on_click=lambda: state.undo(notice), color=None).props(
                    "flat dense color=white"
                )
            ui.button(icon="close", on_click=lambda: state.dismiss_notice(notice), color=None).props(
                "flat dense round color=white aria-label=Dismiss"
            )

    with tray.clear():
        for notice in state.notices:
            add_notice(notice)


def _add_job_card(state: AppState) -> None:
    with add_container("notice job") as card:
        with add_container("grow"):
            title = add_text("")
            bar = ui.linear_progress(show_value=False, color=None).props(
                "rounded color=white aria-label=Progress"
            )
        ui.button("Cancel", on_click=state.cancel_jobs, color=None).props("flat dense color=white")

    def get_job_status() -> tuple[str, float]:
        if not (jobs := list(state.jobs)):
            return "", 0
        queue_note = f" ({len(jobs) - 1} more waiting)" if len(jobs) > 1 else ""
        return ": ".join(filter(None, [jobs[0].title, jobs[0].stage])) + queue_note, round(
            jobs[0].fraction_done, 2
        )

    def update_card() -> None:
        title.text, bar.value = get_job_status()
        card.set_visibility(bool(title.text))

    watch_value(get_job_status, update_card)
