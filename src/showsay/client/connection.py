"""Reaching a learner: on a server, or through services started in this process."""

from contextlib import ExitStack, closing

from showsay.client.learner import Learner
from showsay.client.requests.inputs import StrPath
from showsay.config.paths import resolve_home, resolve_server
from showsay.errors import ShowsayError
from showsay.rpc.auth.pairing_file import Pairing, resolve_pairing
from showsay.rpc.channel import open_channel


def connect(
    server: StrPath | None = None, *, home: StrPath | None = None, learner: str | None = None
) -> Learner:
    """Return a learner on a server or, without one, run the services in this process.

    With neither `server` nor `home`, SHOWSAY_SERVER and then SHOWSAY_HOME decide.

    Args:
        server: An address or a pairing file.
        home: The store of the services in this process.
        learner: Its name; "default" if omitted.

    Raises:
        BadInputError: The pairing file is invalid.
        ShowsayError: There is no server, and the services are not installed.
    """
    server = resolve_server(server, home)
    with ExitStack() as resources:
        address: str | Pairing
        if server:
            pairing = resolve_pairing(server)
            address = pairing or server
            peer = f"The server at {pairing.address if pairing else server}"
            if not pairing and not server.startswith(("127.", "localhost", "[::1]", "unix:")):
                peer += ", which takes only calls through a pairing file,"
        else:
            try:
                from showsay.rpc.server.embedded import EmbeddedServices
            except ModuleNotFoundError as error:
                raise ShowsayError(
                    "This installation is only a client. Give a server address, or install showsay with its"
                    " [all] extra."
                ) from error
            address, peer = (
                resources.enter_context(closing(EmbeddedServices(resolve_home(home)))).resolve_address(
                    "ptmove"
                ),
                "ptmove",
            )
        channel = resources.enter_context(open_channel(address))
        return Learner(learner or "", channel, peer, resources.pop_all())
