"""The Progress page: held-out accuracy and service health."""

from collections.abc import Sequence

from nicegui import ui

from showsay.console import figures
from showsay.console.app_state import AppState, Notice, format_count
from showsay.console.components import (
    AsyncView,
    add_container,
    add_csv_button,
    add_download_button,
    add_empty_state,
    add_page_heading,
    add_panel,
    add_text,
)
from showsay.console.review_client import ProgressCallback
from showsay.v1.review_pb2 import Assessment
from showsay.v1.upkeep_pb2 import DescribeServerResponse

_HEALTH_POLL_INTERVAL_S = 5


def build_page(state: AppState) -> None:
    """Add the page's elements, for one browser connection."""
    add_page_heading(
        "Progress", "How well it understands speech that it was not taught, and how its services are."
    )
    AsyncView(state, state.review.get_assessment, lambda assessment: _render_assessment(state, assessment))
    with add_panel("Services"):
        health = AsyncView(None, state.learner.upkeep.describe, _render_health)

        def build_csv_rows() -> list[list[object]]:
            replicas = state.learner.upkeep.describe().replicas
            return [
                ["service", "address", "up"],
                *([replica.worker, replica.address, replica.serving] for replica in replicas),
            ]

        with add_container("buttons"):
            add_csv_button("services", build_csv_rows, state)
    ui.timer(_HEALTH_POLL_INTERVAL_S, health.reload, immediate=False)


def _render_assessment(state: AppState, assessment: Assessment | None) -> None:
    def run_assessment(progress: ProgressCallback) -> Notice:
        state.review.assess(progress)
        return Notice("The learning curve is on the Progress page.")

    if not assessment:
        with add_panel():
            if not (state.knowledge and state.knowledge.episodes):
                add_empty_state(
                    "There is nothing to measure yet.", "Teach ten episodes or more, and come back."
                )
                return
            with add_container("empty"):
                add_text("The learner has not been measured since it last changed.", "strong")
                add_text(
                    "Measuring takes about twice as long as teaching all its episodes, and changes nothing.",
                    "muted",
                )
                ui.button(
                    "Measure",
                    icon="show_chart",
                    on_click=lambda: state.submit_job("Measuring", run_assessment),
                )
        return
    with add_container("columns even"):
        description = f"On {format_count(assessment.held_out, 'utterance')} held out from teaching."
        _add_figure(
            state,
            "Learning curve",
            description,
            figures.render_learning_curve(assessment),
            figures.build_curve_table(assessment),
        )
        description = "What those utterances' episodes mean, and what was heard, at the curve's last point."
        table = figures.build_confusion_table(assessment)
        _add_figure(state, "Confusion matrix", description, figures.render_confusion_matrix(table), table)


def _add_figure(
    state: AppState, title: str, description: str, svg: str, table: Sequence[Sequence[object]]
) -> None:
    name = title.lower().replace(" ", "-")
    with add_panel():
        with add_container("buttons space-between"):
            add_text(title, tag="h2")
            with add_container("buttons"):
                add_download_button(
                    "SVG", name, lambda: ui.download.content(svg.encode(), f"{name}.svg", "image/svg+xml")
                )
                add_csv_button(name, lambda: table, state)
        add_text(description, "muted small")
        ui.html(svg, sanitize=False).classes("figure")


def _render_health(server: DescribeServerResponse) -> None:
    with add_container("cards services"):
        _add_service_card("ptmove", True, f"version {server.version}")
        for worker, serving in sorted(server.workers.items()):
            replicas = [replica for replica in server.replicas if replica.worker == worker]
            down_addresses = [replica.address for replica in replicas if not replica.serving]
            detail = f"{len(replicas) - len(down_addresses)} of {format_count(len(replicas), 'replica')} up"
            _add_service_card(worker, serving and not down_addresses, detail, down_addresses)
    if not all([*server.workers.values(), *(replica.serving for replica in server.replicas)]):
        add_text(
            "A replica is down. Run showsay status on the server, and read that service's log.", "error-text"
        )


def _add_service_card(name: str, is_healthy: bool, detail: str, down_addresses: Sequence[str] = ()) -> None:
    with add_container("service"):
        with add_container("buttons tight"):
            ui.icon(
                "check_circle" if is_healthy else "error",
                color="positive" if is_healthy else "negative",
                size="1.2em",
            )
            add_text(name, "strong")
        add_text(detail, "muted small")
        for address in down_addresses:
            add_text(f"{address} is down", "error-text small")
