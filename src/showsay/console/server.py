"""The console as a web server."""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from nicegui import app, ui
from starlette.requests import ClientDisconnect
from starlette.responses import PlainTextResponse, Response

from showsay.client.learner import Learner
from showsay.console.app_state import AppState
from showsay.console.auth_middleware import AuthMiddleware
from showsay.console.layout import create_page_handler
from showsay.console.pages import command, episodes, lexicon, progress, teach
from showsay.console.uploads import UploadStore
from showsay.errors import BadInputError, ShowsayError
from showsay.rpc.auth.key_store import KeyStore
from showsay.rpc.server.service_process import ListenOptions

_PAGES = {
    "/": ("Teach", teach.build_page),
    "/command": ("Command", command.build_page),
    "/lexicon": ("Lexicon", lexicon.build_page),
    "/episodes": ("Episodes", episodes.build_page),
    "/progress": ("Progress", progress.build_page),
}
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<path d="M6 3h20a4 4 0 0 1 4 4v13a4 4 0 0 1-4 4H15l-7 6v-6H6a4 4 0 0 1-4-4V7a4 4 0 0 1 4-4"'
    ' fill="#1f62d0"/>'
    '<circle cx="16" cy="13.5" r="5.5" fill="#fff"/></svg>'
)


def serve(
    learner: Learner,
    listen_options: ListenOptions,
    key_store: KeyStore | None,
    certificate: Path | None,
    robot: str | None,
    on_ready: Callable[[str], None],
) -> None:
    """Serve the console until SIGINT or SIGTERM.

    Args:
        learner: The learner to show and teach.
        listen_options: The host and port.
        key_store: If given, browsers need TLS and one of its tokens.
        certificate: A PEM file to use instead of the key store's identity.
        robot: "sim" or a robot file, if moves are offered.
        on_ready: Called with the console's URL once it is listening.

    Raises:
        ShowsayError: The port cannot be bound.
        BadInputError: `certificate` is invalid.
    """
    try:
        family = socket.AF_INET6 if ":" in listen_options.host else socket.AF_INET
        listener = socket.create_server((listen_options.host, listen_options.port), family=family)
    except OSError as error:
        requested_address, cause = (
            listen_options.format_address(listen_options.port),
            os.strerror(error.errno or 0),
        )
        raise ShowsayError(
            f"The console cannot listen on {requested_address}: {cause}. Give another --port."
        ) from error
    address = listen_options.format_address(listener.getsockname()[1], for_client=True)
    with listener, closing(AppState(learner, UploadStore(), robot)) as state:
        app.on_startup(lambda: on_ready(f"{'https' if key_store else 'http'}://{address}"))
        config = uvicorn.Config(
            AuthMiddleware(
                _create_app(state), listen_options.host, key_store.is_valid_token if key_store else None
            ),
            ssl_certfile=(certificate or key_store.identity_file) if key_store else None,
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        try:
            config.load()
        except OSError as error:
            raise BadInputError(f"{certificate} is not a PEM file with a certificate and its key.") from error
        # Once it has stopped, uvicorn raises the signal again, which would end the process with no clean-up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _create_app(state: AppState) -> FastAPI:
    web_app = FastAPI(openapi_url=None)

    @web_app.put("/uploads/{batch}")
    async def receive_upload(batch: str, name: str, request: Request) -> Response:
        try:
            await state.uploads.receive(batch, name, request.stream())
        except (BadInputError, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400)
        return Response(status_code=204)

    titles = {path: title for path, (title, _) in _PAGES.items()}
    for path, (title, build_page) in _PAGES.items():
        ui.page(path, title=f"{title} · showsay")(create_page_handler(state, titles, path, build_page))
    ui.add_css(Path(__file__).with_name("style.css"), shared=True)
    app.colors(primary="#1f62d0", positive="#17693a", negative="#b3261e", warning="#8a5a00")
    ui.button.default_props("unelevated no-caps")
    for field in ui.input, ui.select:
        field.default_props("outlined dense")
    ui.run_with(
        web_app,
        favicon=_ICON,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return web_app
