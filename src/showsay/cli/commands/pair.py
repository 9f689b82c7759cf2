"""The pair command."""

import socket
from itertools import count
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option, Typer

from showsay import defaults
from showsay.cli.options import Home, Json, LearnerName, ServerAddress
from showsay.cli.output import Output
from showsay.config.paths import resolve_home
from showsay.errors import BadInputError
from showsay.rpc.auth.pairing_file import PAIRING_SUFFIX
from showsay.utils.atomic_file import write_atomically

app = Typer()


@app.command()
def pair(
    name: Annotated[str | None, Argument(help="What to call the machine; robot-N if absent.")] = None,
    address: Annotated[
        str | None, Option(metavar="HOST[:PORT]", help="Where it will find this server.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help=f"NAME{PAIRING_SUFFIX} if absent; - prints it.")
    ] = None,
    listing: Annotated[bool, Option("--list", help="List the paired machines.")] = False,
    revoke: Annotated[str | None, Option(metavar="NAME", help="Stop accepting a machine's token.")] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """On the server: write the one file that another machine needs, to give as its --server."""
    from showsay.rpc.auth.key_store import KeyStore

    if server:
        raise BadInputError("A token cannot make or revoke tokens. Run pair on the server itself.")
    output, key_store = Output(json), KeyStore(home_directory := resolve_home(home))
    if revoke is not None:
        key_store.revoke_token(revoke)
        output.print_result({"revoked": revoke}, f"{revoke} can no longer call this server.")
        return
    if listing:
        for holder in key_store.list_holders():
            output.print_result(holder, f"{holder.name}, since {holder.since}")
        return
    used_names = {holder.name for holder in key_store.list_holders()}
    name = name or next(
        candidate for number in count(1) if (candidate := f"robot-{number}") not in used_names
    )
    out = out or Path(f"{name}{PAIRING_SUFFIX}")
    if str(out) != "-" and out.exists():
        raise BadInputError(f"{out} exists. Remove it, or name another file with --out.")
    pairing = key_store.issue_token(name, _add_default_port(address or socket.gethostname()))
    if str(out) == "-":
        output.print_result(pairing, pairing.to_json())
        return
    try:
        with write_atomically(out, durable=True) as file:
            file.write(pairing.to_json().encode())
    except OSError as error:
        key_store.revoke_token(name)
        raise BadInputError(f"{out} cannot be written ({error.strerror}).") from error
    output.print_result(
        {"name": name, "address": pairing.address, "file": out},
        f"Copy {out} to {name}, keep it private, and give it there as --server."
        f" It opens the learners in {home_directory}, when they are served at {pairing.address}.",
    )


def _add_default_port(address: str) -> str:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.netloc == address and address.isascii() and " " not in address:
            return address if parts.port else f"{address.rstrip(':')}:{defaults.PORT}"
    except ValueError:
        pass
    raise BadInputError(
        f'"{address}" is not an address. Give one such as lab-pc, 10.0.0.5:50051 or [fd00::5].'
    )
