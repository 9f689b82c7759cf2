"""Serving one service, with health and reflection."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from showsay.config.limits import MAX_MESSAGE_BYTES
from showsay.errors import ShowsayError
from showsay.rpc.auth.model_allowlist import ModelAllowlist
from showsay.rpc.channel import KEEPALIVE_MS
from showsay.rpc.server.health import HealthServicer
from showsay.rpc.server.interceptor import ServiceInterceptor
from showsay.rpc.server.thread_pools import ServicePools
from showsay.utils.import_lock import IMPORT_LOCK

if TYPE_CHECKING:
    from showsay.rpc.auth.key_store import KeyStore

_MAX_THREADS = 256  # for health, reflection and refusals, created as needed. Other calls have their own pools
_DRAIN_NOTICE_S = (
    0.5  # for callers to see that a replica is stopping. gRPC cancels calls that arrive as it stops
)
_SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server shares a busy port, and no one is told
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    ("grpc.keepalive_time_ms", 3 * KEEPALIVE_MS),  # frees the thread of a caller that vanished
    ("grpc.http2.max_pings_without_data", 0),
]
# A caller queries DNS again only when a connection ends, so this is how it finds new replicas. Calls in
# progress are not interrupted.
_MAX_CONNECTION_AGE = ("grpc.max_connection_age_ms", 5000)


@dataclass(frozen=True)
class ServiceContext:
    """What a service is given when it starts."""

    home: Path
    resolve_address: Callable[[str], str]  # a worker's name to its address


class GrpcServer:
    """Runs `showsay_<service>.servicer`, which must define `register_servicers`.

    Any address but a Unix socket may have other callers than this user, who may name only allowed models.
    With `key_store`, calls need TLS and a token.
    """

    def __init__(
        self, service: str, address: str, context: ServiceContext, key_store: KeyStore | None = None
    ) -> None:
        try:
            with IMPORT_LOCK:
                servicer = import_module(f"showsay_{service}.servicer")
        except ModuleNotFoundError as error:
            raise ShowsayError(
                f"The {service} service needs {error.name}. Install showsay with its [{service}] extra."
            ) from error
        is_networked = not address.startswith("unix:")
        self._resources = ExitStack()
        pools = self._resources.enter_context(closing(ServicePools(service)))
        allowlist = ModelAllowlist.from_environment() if is_networked else None
        self._server = grpc.server(
            ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix=service),
            interceptors=[
                ServiceInterceptor(service, pools, allowlist, key_store.is_valid_token if key_store else None)
            ],
            options=[*_SERVER_OPTIONS, _MAX_CONNECTION_AGE]
            if is_networked and service != "ptmove"
            else _SERVER_OPTIONS,
        )
        try:
            if key_store:
                credentials = grpc.ssl_server_credentials([key_store.load_identity()])
                self.port = self._server.add_secure_port(address, credentials)
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError as error:
            raise ShowsayError(f"{service} cannot listen on {address}. Is the port in use?") from error
        service_names = servicer.register_servicers(self._server, context, self._resources)
        self._health = HealthServicer(service_names)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [*service_names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self._server.start()

    def stop(self, grace_s: float = 0) -> None:
        """Reject new calls, and give those in progress `grace_s` to finish."""
        self._health.stopping.set()
        time.sleep(min(grace_s, _DRAIN_NOTICE_S))
        self._server.stop(grace_s).wait()
        self._resources.close()
