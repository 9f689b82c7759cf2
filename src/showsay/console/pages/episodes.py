"""The Episodes page: playback, labeling and deletion."""

import math
from collections.abc import Iterator
from functools import partial

from nicegui import ui

from showsay.console import stage_objects
from showsay.console.app_state import AppState, format_count
from showsay.console.components import (
    AsyncView,
    add_container,
    add_csv_button,
    add_empty_state,
    add_meaning_chips,
    add_meaning_fields,
    add_page_heading,
    add_panel,
    add_text,
    sort_roles,
)
from showsay.console.widgets import Stage, VideoPlayer, Waveform
from showsay.domain.meaning import OBJECT, SCENE_ROLES
from showsay.rpc import converters
from showsay.v1.review_pb2 import AmendRequest, RankedEpisode, RankEpisodesResponse, ShowEpisodeResponse

_PAGE_SIZE = 10


def build_page(state: AppState) -> None:
    """Add the page's elements, for one browser connection."""
    add_page_heading(
        "Episodes", "All that it was shown and told. Doubtful episodes come first, then the newest."
    )
    _EpisodesPage(state, ui.context.client.request.query_params.get("concept", ""))


class _EpisodesPage:
    def __init__(self, state: AppState, concept: str) -> None:
        self._state, self._concept, self._page, self._selected_id = state, concept, 1, ""
        self._rows: dict[str, ui.element] = {}
        self._detail: AsyncView[ShowEpisodeResponse] | None = None
        self._list = AsyncView(state, self._load_page, self._render_episodes)

    def _load_page(self) -> RankEpisodesResponse:
        ranked = self._state.review.rank_episodes((self._page - 1) * _PAGE_SIZE, _PAGE_SIZE, self._concept)
        if ranked.total and not ranked.episodes:
            self._page = 1
            return self._load_page()
        return ranked

    def _render_episodes(self, ranked: RankEpisodesResponse) -> None:
        if not ranked.total:
            if self._concept:
                add_empty_state(
                    f"No episode has {self._concept}.", "It may have been renamed.", ("Show all", "/episodes")
                )
            else:
                add_empty_state(
                    "There is no episode yet.", "Record one on the virtual table, or drop in a lesson."
                )
            return
        if self._selected_id not in {episode.id for episode in ranked.episodes}:
            self._selected_id = ranked.episodes[0].id
        with add_container("columns even"):
            with add_panel():
                with add_container("buttons space-between"):
                    filter_note = f" with {self._concept}" if self._concept else ""
                    add_text(
                        f"{format_count(ranked.total, 'episode')}{filter_note}, {ranked.doubtful:,} in doubt",
                        tag="h2",
                    )
                    if self._concept:
                        ui.link("Show all", "/episodes")
                    add_csv_button("episodes", lambda: list(self._iter_csv_rows()), self._state)
                with add_container("rows"):
                    self._rows = {episode.id: self._add_episode_row(episode) for episode in ranked.episodes}
                if ranked.total > _PAGE_SIZE:
                    pages = ui.pagination(
                        1, math.ceil(ranked.total / _PAGE_SIZE), direction_links=True, value=self._page
                    )
                    pages.props("max-pages=7").on_value_change(lambda event: self._set_page(event.value or 1))
            with add_panel(classes="detail"):
                self._detail = AsyncView(
                    None, lambda: self._state.review.get_episode(self._selected_id), self._render_details
                )

    def _add_episode_row(self, episode: RankedEpisode) -> ui.element:
        with add_container("list-row", "button").on(
            "click", partial(self._select_episode, episode.id)
        ) as row:
            row.props["aria-current"] = str(episode.id == self._selected_id).lower()
            with add_container("buttons space-between"):
                add_meaning_chips(episode.meaning, "compact")
                add_text(_format_title(episode), "muted small origin")
            for doubt in episode.doubts:
                add_text(f"In doubt: {doubt}.", "warning-text small")
        return row

    def _select_episode(self, episode_id: str) -> None:
        self._selected_id = episode_id
        for row_id, row in self._rows.items():
            row.props["aria-current"] = str(row_id == episode_id).lower()
        if self._detail:
            self._detail.reload()

    def _set_page(self, page: int) -> None:
        self._page = page
        self._list.reload()

    def _render_details(self, details: ShowEpisodeResponse) -> None:
        episode, concepts = details.episode, self._state.knowledge.concepts if self._state.knowledge else []
        add_text(_format_title(episode), tag="h2")
        if details.HasField("scene"):
            objects = stage_objects.build_scene_objects(
                converters.scene_from_proto(details.scene), details.cast, concepts
            )
            if details.glimpses:
                VideoPlayer(details, objects)
            else:
                Stage(objects, autoplay=True)
        if details.HasField("speech"):
            Waveform(details.speech)
        if details.text:
            add_text(details.text)
        roles = {*episode.meaning, *episode.labels}
        if details.HasField("scene") and not roles - {*SCENE_ROLES}:
            roles |= {OBJECT} if len(details.glimpses) == 1 else {*SCENE_ROLES}
        with add_container("fields"):
            get_labels = add_meaning_fields(concepts, roles, {**episode.meaning, **episode.labels})

        def save_labels() -> None:
            label_change = AmendRequest.Labelling(episode=episode.id, labels=get_labels())
            self._state.amend(
                "Labelling", f"Labelled {_format_title(episode)}.", AmendRequest(label=label_change)
            )

        def delete_episode() -> None:
            delete_button.disable()
            forget_change = AmendRequest.Forgetting(targets=[episode.id])
            self._state.amend(
                "Deleting", f"Deleted {_format_title(episode)}.", AmendRequest(forget=forget_change)
            )

        with add_container("buttons space-between"):
            ui.button("Save labels", on_click=save_labels).set_visibility(bool(roles))
            delete_button = ui.button(
                "Delete", icon="delete", color="negative", on_click=delete_episode
            ).props("flat")

    def _iter_csv_rows(self) -> Iterator[list[str]]:
        episodes = self._state.review.rank_episodes(concept=self._concept).episodes
        roles = sort_roles({role for episode in episodes for role in episode.meaning})
        yield ["id", "origin", *roles, "doubts"]
        for episode in episodes:
            yield [
                episode.id,
                episode.origin,
                *(episode.meaning.get(role, "") for role in roles),
                "; ".join(episode.doubts),
            ]


def _format_title(episode: RankedEpisode) -> str:
    """Return the last two components of the episode's origin."""
    return "/".join(episode.origin.split("/")[-2:])
