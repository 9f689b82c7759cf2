"""All services as local processes, kept running."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from showsay.errors import ShowsayError
from showsay.rpc import WORKERS
from showsay.rpc.server.service_process import (
    INHERIT_CONTEXT_FLAGS,
    LOOPBACK,
    ListenOptions,
    get_address_variable,
    install_stop_handler,
)

_GRACE_S = 5
_logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Replica:
    """One process of a service. Once started it keeps its ports, so callers find it again after a crash."""

    service: str
    home: Path
    environment: Mapping[str, str]
    listen_options: ListenOptions

    @property
    def address(self) -> str:
        return self.listen_options.format_address(self.listen_options.port, for_client=True)

    def start(self) -> None:
        listen_options = self.listen_options
        options = {
            "host": listen_options.host,
            "port": listen_options.port,
            "metrics-port": listen_options.metrics_port,
            "home": self.home,
        }
        command = ["serve", self.service, *(f"--{name}={value}" for name, value in options.items())]
        command += [f"--grace={_GRACE_S}", "--until-input-ends", *(["--tls"] if listen_options.tls else [])]
        self.process = subprocess.Popen(
            [sys.executable, "-P", *INHERIT_CONTEXT_FLAGS, "-m", "showsay", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict(self.environment),
            process_group=0,  # Ctrl-C reaches only the parent, which stops services in order
        )

    def wait_until_ready(self) -> None:
        """Wait until the service takes calls, and record its ports. If it exits, raise `ShowsayError`."""
        assert self.process.stdout
        with self.process.stdout as output:
            line = output.readline()
        if not line:
            raise ShowsayError(f"The {self.service} service did not start.")
        self.listen_options = replace(self.listen_options, **json.loads(line))


def run_all_services(
    home: Path,
    options: ListenOptions,
    replica_counts: Mapping[str, int],
    on_ready: Callable[[list[Replica]], None],
) -> None:
    """Run every service, and restart any that exits, until SIGINT or SIGTERM.

    Args:
        home: The store's directory.
        options: Where ptmove listens. Workers and metrics stay on loopback.
        replica_counts: By worker; 1 for any that is absent.
        on_ready: Takes the replicas, with ptmove last, once all have started.
    """
    stop_event = install_stop_handler()
    replicas: list[Replica] = []

    def launch_replicas(new_replicas: list[Replica]) -> None:
        for replica in new_replicas:
            metrics_port = options.metrics_port + len(replicas) if options.metrics_port else 0
            replica.listen_options = replace(replica.listen_options, metrics_port=metrics_port)
            replica.start()
            replicas.append(replica)
        for replica in new_replicas:
            replica.wait_until_ready()

    try:
        launch_replicas(
            [
                Replica(worker, home, {}, ListenOptions(LOOPBACK))
                for worker in WORKERS
                for _ in range(replica_counts.get(worker, 1))
            ]
        )
        addresses = {
            get_address_variable(worker): "ipv4:"
            + ",".join(replica.address for replica in replicas if replica.service == worker)
            for worker in WORKERS
        }
        launch_replicas([Replica("ptmove", home, addresses, options)])
        on_ready(replicas)
        while not stop_event.wait(0.5):
            for replica in replicas:
                _restart_if_exited(replica)
    finally:
        _stop_replicas([replica for replica in replicas if replica.service not in WORKERS])
        _stop_replicas([replica for replica in replicas if replica.service in WORKERS])


def _stop_replicas(replicas: Sequence[Replica]) -> None:
    for replica in replicas:
        assert replica.process.stdin
        replica.process.stdin.close()
    for replica in replicas:
        try:
            replica.process.wait(_GRACE_S + 3)
        except subprocess.TimeoutExpired:
            replica.process.kill()
            replica.process.wait()


def _restart_if_exited(replica: Replica) -> None:
    if (status := replica.process.poll()) is None:
        return
    _logger.warning("%s ended with status %d; starting it again", replica.service, status)
    _stop_replicas([replica])
    replica.start()
    try:
        replica.wait_until_ready()
    except ShowsayError as error:
        _logger.error("%s", error)
