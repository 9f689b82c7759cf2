"""Authentication, admission control, error mapping, metrics and logging around every incoming call."""

import errno
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from prometheus_client import Counter, Histogram

from showsay.errors import DISK_FULL_MESSAGE, OverloadedError, ShowsayError, UnpairedError
from showsay.rpc.auth.model_allowlist import ModelAllowlist
from showsay.rpc.error_mapping import error_to_status
from showsay.rpc.methods import TRAINING_METHODS
from showsay.rpc.request_context import REQUEST_ID_KEY, RequestContext, current_request
from showsay.rpc.server.thread_pools import ServicePools

# Labels come from the contracts alone: a method that has no handler is never counted.
_CALL_COUNT = Counter("showsay_rpc", "Calls answered.", ["service", "method", "code"])
_CALL_DURATION = Histogram(
    "showsay_rpc_seconds",
    "Time taken to answer, queueing included.",
    ["service", "method", "lane"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600),
)
_HANDLER_FACTORIES: dict[str, Callable[..., Any]] = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}
_UNPAIRED_MESSAGE = (
    "The token is missing, wrong or revoked. Get a pairing file with `showsay pair` on the server."
)
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Call:
    service: str
    method: str
    pool_name: str
    request_context: RequestContext
    arrived_s: float


@dataclass(frozen=True)
class ServiceInterceptor(grpc.ServerInterceptor):
    """Wraps every handler of the service `name`."""

    name: str
    pools: ServicePools
    allowlist: ModelAllowlist | None = None  # None allows any
    is_valid_token: Callable[[str], bool] | None = None  # None requires no token

    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Any],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        if (handler := continuation(handler_call_details)) is None:
            return None
        service, _, method = handler_call_details.method.removeprefix("/").partition("/")
        metadata = dict(handler_call_details.invocation_metadata)
        token = str(metadata.get("authorization", "")).removeprefix("Bearer ")
        request_context = RequestContext.from_metadata(
            metadata, training=(service, method) in TRAINING_METHODS
        )
        pool = self.pools.select_pool(service, method, for_training=request_context.for_training)
        call = _Call(service, method, pool.name, request_context, time.perf_counter())
        if self.is_valid_token and not self.is_valid_token(token):
            return _build_rejection_handler(call, UnpairedError(_UNPAIRED_MESSAGE))
        if not service.startswith("showsay."):
            return handler
        if pool.is_full:
            advice = "Try again soon" + ("." if self.name == "ptmove" else ", or add replicas.")
            return _build_rejection_handler(
                call, OverloadedError(f"The {self.name} service is overloaded. {advice}")
            )
        kind = next(kind for kind in _HANDLER_FACTORIES if getattr(handler, kind))
        behavior = getattr(handler, kind)

        def require_valid_token(message: Any) -> Any:
            if self.is_valid_token and not self.is_valid_token(token):
                raise UnpairedError(_UNPAIRED_MESSAGE)
            return message

        def validate_models(request: Any) -> Any:
            if self.allowlist:
                self.allowlist.validate_message(request)
            return request

        def invoke_handler(request: Any, context: grpc.ServicerContext) -> Any:
            requests = (
                map(validate_models, map(require_valid_token, request))
                if handler.request_streaming
                else validate_models(request)
            )
            return behavior(requests, context)

        def handle_unary(request: Any, context: grpc.ServicerContext) -> Any:
            with _observe_call(call, context):
                return invoke_handler(request, context)

        def handle_stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with _observe_call(call, context):
                yield from map(require_valid_token, invoke_handler(request, context))

        wrapped: Any = handle_stream if handler.response_streaming else handle_unary
        wrapped.experimental_thread_pool = pool  # as gRPC's own health service picks its threads
        return _HANDLER_FACTORIES[kind](wrapped, handler.request_deserializer, handler.response_serializer)


def _build_rejection_handler(call: _Call, error: ShowsayError) -> Any:
    """Return a handler that raises `error`. It takes the request as a stream, so that none of it is read."""

    def reject_call(_: object, context: grpc.ServicerContext) -> Any:
        with _observe_call(call, context):
            raise error

    return grpc.stream_unary_rpc_method_handler(reject_call)


@contextmanager
def _observe_call(call: _Call, context: grpc.ServicerContext) -> Iterator[None]:
    code, details = grpc.StatusCode.CANCELLED, ""
    current_request.set(call.request_context)
    context.set_trailing_metadata(((REQUEST_ID_KEY, call.request_context.request_id),))
    try:
        yield
        code = grpc.StatusCode.OK
    except Exception as error:
        if not context.is_active():
            context.abort(code, "The caller left.")
        code, details = error_to_status(_to_showsay_error(error, call.method))
        context.abort(code, details)
    finally:
        duration_s = time.perf_counter() - call.arrived_s
        _CALL_COUNT.labels(call.service, call.method, code.name).inc()
        _CALL_DURATION.labels(call.service, call.method, call.pool_name).observe(duration_s)
        fields = {"method": call.method, "code": code.name, "seconds": round(duration_s, 4)}
        _logger.info("%s", details or "answered", extra={"fields": fields})


def _to_showsay_error(error: Exception, method: str) -> ShowsayError:
    if isinstance(error, ShowsayError):
        return error
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}:
        return ShowsayError(DISK_FULL_MESSAGE)
    _logger.error("%s failed", method, exc_info=error)
    return ShowsayError(f"{method} failed: {error!r}")
