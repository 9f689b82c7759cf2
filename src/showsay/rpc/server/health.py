"""gRPC's standard health service.

The library's own servicer sends to a watcher under a lock that gRPC's one polling thread needs when another
watcher leaves. The whole server then hangs, and workers' connections are renewed every few seconds.
"""

import threading
from collections.abc import Collection, Iterator
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse, HealthListResponse


class HealthServicer:
    """Reports `services` as serving until `stopping` is set."""

    def __init__(self, services: Collection[str]) -> None:
        self._services, self.stopping = {"", *services}, threading.Event()

    def Check(self, request: Any, context: grpc.ServicerContext) -> Any:
        if request.service not in self._services:
            context.abort(grpc.StatusCode.NOT_FOUND, "There is no such service here.")
        return HealthCheckResponse(status="NOT_SERVING" if self.stopping.is_set() else "SERVING")

    def List(self, request: Any, context: grpc.ServicerContext) -> Any:
        status = self.Check(HealthCheckRequest(), context)
        return HealthListResponse(statuses=dict.fromkeys(self._services, status))

    def Watch(self, request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        if not self.stopping.is_set():
            yield HealthCheckResponse(
                status="SERVING" if request.service in self._services else "SERVICE_UNKNOWN"
            )
        while context.is_active() and not self.stopping.wait(1):
            pass
        yield HealthCheckResponse(status="NOT_SERVING")
