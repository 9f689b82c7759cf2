"""One service as a process of its own, under `up` or in a container."""

import json
import logging
import os
import signal
import sys
import threading
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from showsay.errors import BadInputError, ShowsayError

LOOPBACK = "127.0.0.1"
# With this, threads that a call starts know its request id.
INHERIT_CONTEXT_FLAGS = "-X", "thread_inherit_context=1"
# An interactive call releases the GIL in each NumPy call, and waits this long for a training thread's turn.
_GIL_SWITCH_INTERVAL_S = 0.0002
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListenOptions:
    """Where a service and its metrics listen. Port 0 picks a free one. A host must be an IP address."""

    host: str = LOOPBACK
    port: int = 0
    metrics_host: str = LOOPBACK
    metrics_port: int = 0
    tls: bool = False

    def __post_init__(self) -> None:
        for host in self.host, self.metrics_host:
            try:
                ip_address(host)
            except ValueError:
                raise BadInputError(
                    f'"{host}" is not an IP address. Use 0.0.0.0 to listen on every interface.'
                ) from None

    @property
    def needs_pairing(self) -> bool:
        """Whether calls require TLS and a token."""
        return self.tls or not ip_address(self.host).is_loopback

    def format_address(self, port: int, *, for_client: bool = False) -> str:
        """Return `host:port`. With `for_client`, a wildcard host becomes the loopback address."""
        host = LOOPBACK if for_client and ip_address(self.host).is_unspecified else self.host
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def run_service(
    service: str, options: ListenOptions, home: Path, grace_s: float, *, until_input_ends: bool
) -> None:
    """Run one service until SIGINT or SIGTERM. When it is ready, its ports are printed as a line of JSON.

    Args:
        service: One of `SERVICES`.
        options: Where it listens.
        home: The store's directory.
        grace_s: How long calls in progress may take to finish.
        until_input_ends: Whether it also stops when standard input is closed.

    Raises:
        ShowsayError: A port is in use, or a dependency is not installed.
    """
    if not getattr(sys.flags, "thread_inherit_context", True):
        os.execv(sys.executable, [sys.executable, *INHERIT_CONTEXT_FLAGS, *sys.orig_argv[1:]])
    from prometheus_client import start_http_server

    from showsay.rpc.server.grpc_server import GrpcServer, ServiceContext
    from showsay.rpc.server.json_logging import configure_logging

    configure_logging(service)
    sys.setswitchinterval(_GIL_SWITCH_INTERVAL_S)
    stop_event, key_store = install_stop_handler(), None
    if service == "ptmove" and options.needs_pairing:
        from showsay.rpc.auth.key_store import KeyStore

        key_store = KeyStore(home)
    server = GrpcServer(
        service,
        options.format_address(options.port),
        ServiceContext(home, _resolve_from_environment),
        key_store,
    )
    try:
        if key_store:
            key_store.write_local_pairing(options.format_address(server.port, for_client=True))
        try:
            # Metrics come last, so a health check that reaches them knows that calls are taken.
            metrics, _ = start_http_server(options.metrics_port, options.metrics_host)
        except OSError as error:
            raise ShowsayError(
                f"{service} cannot serve metrics on port {options.metrics_port}: {error.strerror}"
            ) from error
        print(json.dumps({"port": server.port, "metrics_port": metrics.server_port}), flush=True)
        # Nobody reads the pipe after that line, so later output would fill it and block.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        if until_input_ends:
            threading.Thread(target=_set_at_end_of_input, args=[stop_event], daemon=True).start()
        while not stop_event.wait(
            1
        ):  # a signal that lands on another thread is seen only when this one wakes
            pass
        _logger.info("stopping")
    finally:
        server.stop(grace_s)


def get_address_variable(worker: str) -> str:
    """Return the name of the environment variable that holds the address of `worker`."""
    return f"SHOWSAY_{worker.upper()}"


def install_stop_handler() -> threading.Event:
    """Return an event that is set on SIGINT or SIGTERM."""
    stop_event = threading.Event()
    for signal_number in signal.SIGINT, signal.SIGTERM:
        # Not set here: the handler may interrupt this very thread while it holds the event's lock.
        signal.signal(signal_number, lambda *_: threading.Thread(target=stop_event.set).start())
    return stop_event


def _resolve_from_environment(worker: str) -> str:
    if address := os.environ.get(get_address_variable(worker)):
        return address
    raise ShowsayError(
        f"ptmove has no address for {worker}. Set {get_address_variable(worker)} to its address."
    )


def _set_at_end_of_input(stop_event: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    stop_event.set()
