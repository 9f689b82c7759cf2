"""Access control: same-origin checks on loopback, and token authentication on other interfaces."""

from collections.abc import Callable
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from showsay.reports import render_template

SIGN_IN_PATH = "/sign-in"
_COOKIE_NAME = "__Host-showsay"
_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
_MAX_FORM_BYTES = 4096
_SECURITY_HEADERS = {
    # NiceGUI's pages hold inline scripts, and Vue compiles templates.
    "Content-Security-Policy": "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline';"
    " script-src 'self' 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class AuthMiddleware:
    """Rejects cross-origin and unauthenticated requests, and adds security headers.

    Args:
        app: The application to protect.
        host: A Host header that is allowed besides the loopback names.
        is_valid_token: If given, sign-in is required. Any Host is then allowed, because browsers send the
            cookie only to the host that set it.
    """

    def __init__(self, app: ASGIApp, host: str, is_valid_token: Callable[[str], bool] | None) -> None:
        self._app, self._allowed_hosts, self._is_valid_token = app, _LOOPBACK_NAMES | {host}, is_valid_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        async def receive_while_authorized() -> Message:
            """Disconnect an open WebSocket once its token is revoked."""
            message = await receive()
            if scope["type"] == "websocket" and not self._is_signed_in(connection):
                return {"type": "websocket.disconnect", "code": 1008}
            return message

        app: ASGIApp = self._app
        if self._is_cross_origin(connection):
            app = PlainTextResponse("Open the console at the address that it printed.", 403)
        elif self._is_valid_token and scope["type"] == "http" and scope["path"] == SIGN_IN_PATH:
            app = await _sign_in(Request(scope, receive), self._is_valid_token)
        elif not self._is_signed_in(connection):
            app = RedirectResponse(SIGN_IN_PATH, 303)
        if app is not self._app and scope["type"] == "websocket":
            app = WebSocketClose(1008)
        return await app(scope, receive_while_authorized, send_with_headers)

    def _is_cross_origin(self, connection: HTTPConnection) -> bool:
        host = connection.headers.get("host", "")
        hostname = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        expected_origin = f"{'https' if self._is_valid_token else 'http'}://{host}"
        if not self._is_valid_token and hostname.lower() not in self._allowed_hosts:
            return True
        return connection.headers.get("origin", expected_origin) != expected_origin

    def _is_signed_in(self, connection: HTTPConnection) -> bool:
        return not self._is_valid_token or self._is_valid_token(connection.cookies.get(_COOKIE_NAME, ""))


async def _sign_in(request: Request, is_valid_token: Callable[[str], bool]) -> Response:
    if request.method != "POST":
        return HTMLResponse(render_template("sign_in.html", refused=False))
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_FORM_BYTES:
            break
    token = parse_qs(body.decode(errors="replace")).get("token", [""])[0].strip()
    if not is_valid_token(token):
        return HTMLResponse(render_template("sign_in.html", refused=True), 401)
    response = RedirectResponse("/", 303)
    response.set_cookie(_COOKIE_NAME, token, secure=True, httponly=True, samesite="strict")
    return response
