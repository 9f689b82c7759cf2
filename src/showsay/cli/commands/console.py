"""The console command."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import showsay
from showsay.cli.options import Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output
from showsay.config.paths import resolve_home
from showsay.rpc.server.service_process import LOOPBACK, ListenOptions

app = Typer()


@app.command()
def console(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8080,
    host: Annotated[
        str, Option(help="Where to listen. Beyond loopback, it needs TLS and a token.")
    ] = LOOPBACK,
    tls: Annotated[bool, Option("--tls", help="Need TLS and a token on loopback too.")] = False,
    certificate: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A PEM file with your own certificate and its key."),
    ] = None,
    robot: Annotated[
        str | None, Option(help="Offer to move this robot: sim, or a file from calibrate.")
    ] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Teach, command and look inside the learner from a browser, until Ctrl-C."""
    output, listen_options = Output(json), ListenOptions(host, port, tls=tls or bool(certificate))
    from showsay.console.server import serve
    from showsay.edge.moving import check_robot
    from showsay.rpc.auth.key_store import KeyStore

    if robot:
        check_robot(robot)
    key_store = KeyStore(resolve_home(home)) if listen_options.needs_pairing else None
    token = {"token": key_store.ensure_console_token()} if key_store else {}

    def print_ready(address: str) -> None:
        sign_in = "".join(f", sign in with the token in {file}" for file in token.values())
        output.print_result(
            {"address": address, **token},
            f"The console is ready. Open {address}{sign_in}, and stop it with Ctrl-C.",
        )

    with showsay.connect(server, home=home, learner=learner) as client:
        serve(client, listen_options, key_store, certificate, robot, print_ready)
