"""The request that a thread is serving. It propagates with calls, so every service logs the same id."""

import re
import secrets
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import grpc

REQUEST_ID_KEY = "x-request-id"
_FOR_TRAINING_KEY = "showsay-for-training"


@dataclass(frozen=True)
class RequestContext:
    """A request's id, and whether it is part of a training job."""

    request_id: str
    for_training: bool

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str | bytes], *, training: bool) -> Self:
        """Read an incoming call's `metadata`. A missing or malformed id is replaced with a random one."""
        supplied_id = str(metadata.get(REQUEST_ID_KEY, ""))
        request_id = (
            supplied_id if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", supplied_id) else secrets.token_hex(8)
        )
        return cls(request_id, training or _FOR_TRAINING_KEY in metadata)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """The entries that propagate this context in an outgoing call."""
        request_id = REQUEST_ID_KEY, self.request_id
        return (request_id, (_FOR_TRAINING_KEY, "1")) if self.for_training else (request_id,)


current_request: ContextVar[RequestContext | None] = ContextVar("current_request", default=None)


class RequestContextInterceptor(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the current thread's request context to the metadata of every outgoing call."""

    def _add_metadata(self, continuation: Any, client_call_details: Any, request: Any, /) -> Any:
        if context := current_request.get():
            metadata = [*(client_call_details.metadata or ()), *context.metadata]
            client_call_details = client_call_details._replace(metadata=metadata)
        return continuation(client_call_details, request)

    intercept_unary_unary: Any = _add_metadata
    intercept_unary_stream: Any = _add_metadata
    intercept_stream_unary: Any = _add_metadata
    intercept_stream_stream: Any = _add_metadata
