"""All services inside the caller's process, each started when it is first needed."""

import tempfile
import threading
from pathlib import Path

from showsay.rpc import SERVICES
from showsay.rpc.server.grpc_server import GrpcServer, ServiceContext


class EmbeddedServices:
    """The services of one `home`, on Unix sockets in a private directory."""

    def __init__(self, home: Path) -> None:
        # Only this user may enter the directory, so no one else can reach the sockets. Their paths are
        # limited to about 100 bytes, which a long TMPDIR would exceed.
        is_short = len(tempfile.gettempdir()) < 60
        self._socket_directory = tempfile.TemporaryDirectory(
            prefix="showsay-", dir=None if is_short else "/tmp"
        )
        self._context = ServiceContext(home, self.resolve_address)
        self._servers: dict[str, GrpcServer] = {}
        self._start_locks = {service: threading.Lock() for service in SERVICES}

    def resolve_address(self, service: str) -> str:
        """Return the address of `service`, which is started on first use."""
        address = f"unix:{self._socket_directory.name}/{service}"
        with self._start_locks[service]:
            if service not in self._servers:
                self._servers[service] = GrpcServer(service, address, self._context)
        return address

    def close(self) -> None:
        for server in list(self._servers.values()):
            server.stop()
        self._socket_directory.cleanup()
