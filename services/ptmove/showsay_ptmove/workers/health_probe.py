"""Health checks of each replica of a worker."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from showsay.errors import ShowsayError
from showsay.rpc.channel import open_channel
from showsay_ptmove.workers.connection import AddressResolver

_PROBE_TIMEOUT_S = 5


def probe_replicas(worker: str, resolve_address: AddressResolver) -> dict[str, bool]:
    """Return whether each replica of `worker` is serving, by address. It is empty if none resolves."""
    try:
        addresses = _expand_target(resolve_address(worker))
    except ShowsayError, OSError:
        return {}
    with ThreadPoolExecutor() as pool:
        return dict(zip(addresses, pool.map(_is_serving, addresses), strict=True))


def _expand_target(target: str) -> list[str]:
    if target.startswith("unix:"):
        return [target]
    if target.startswith("ipv4:"):
        return target.removeprefix("ipv4:").split(",")
    host, _, port = target.rpartition("/")[2].rpartition(":")
    ips = {str(socket_address[0]) for *_, socket_address in socket.getaddrinfo(host.strip("[]"), None)}
    return sorted(f"[{ip}]:{port}" if ":" in ip else f"{ip}:{port}" for ip in ips)


def _is_serving(address: str) -> bool:
    with suppress(grpc.RpcError), open_channel(address) as channel:
        stub = health_pb2_grpc.HealthStub(channel)
        response = stub.Check(health_pb2.HealthCheckRequest(), timeout=_PROBE_TIMEOUT_S)
        return bool(response.status == health_pb2.HealthCheckResponse.SERVING)
    return False
