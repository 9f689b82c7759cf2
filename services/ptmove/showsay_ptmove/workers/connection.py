"""A lazily opened channel to the replicas of one worker."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import grpc
from google.protobuf.message import Message

from showsay.errors import UnreachableError
from showsay.rpc.channel import open_channel
from showsay.rpc.error_mapping import translate_rpc_errors
from showsay.rpc.request_context import RequestContextInterceptor
from showsay.v1.common_pb2 import Model
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.workers.model_transfer import ModelTransfer

type AddressResolver = Callable[[str], str]  # a worker's name to its gRPC target

_MIN_RECONNECT_INTERVAL_S = 2


@dataclass(eq=False)
class _OpenChannel[Stub]:
    channel: grpc.Channel
    stub: Stub
    active_calls: int = 0
    opened_at_s: float = field(default_factory=time.monotonic)


class WorkerConnection[Stub]:
    """Gives out a stub whose calls carry the request id, and raise `ShowsayError`s."""

    def __init__(
        self, worker: str, stub_class: Callable[[grpc.Channel], Stub], resolve_address: AddressResolver
    ) -> None:
        self._worker = worker
        self._stub_class = stub_class
        self._resolve_address = resolve_address
        self._current: _OpenChannel[Stub] | None = None
        self._lock = threading.Lock()
        self._model_transfer = ModelTransfer()

    @contextmanager
    def open_stub(self) -> Iterator[Stub]:
        """Yield the stub. The channel is replaced after it has been unavailable."""
        with self._lock:
            if self._current is None:
                channel = open_channel(self._resolve_address(self._worker), replicated=True)
                stub = self._stub_class(grpc.intercept_channel(channel, RequestContextInterceptor()))
                self._current = _OpenChannel(channel, stub)
            opened = self._current
            opened.active_calls += 1
        is_unavailable = False
        try:
            with translate_rpc_errors(f"The {self._worker} service"):
                yield opened.stub
        except UnreachableError as error:
            # While a name has no address, gRPC backs off its DNS lookups for up to two minutes.
            cause = error.__cause__
            is_unavailable = isinstance(cause, grpc.RpcError) and cause.code() is grpc.StatusCode.UNAVAILABLE
            raise
        finally:
            with self._lock:
                opened.active_calls -= 1
                may_reconnect = time.monotonic() > opened.opened_at_s + _MIN_RECONNECT_INTERVAL_S
                if is_unavailable and may_reconnect and opened is self._current:
                    self._current = None
                if opened is not self._current and not opened.active_calls:
                    opened.channel.close()

    def call_with_model[Response](
        self, model: ModelBlob | None, call: Callable[[Stub, Model | None], Response]
    ) -> Response:
        """Return `call(stub, model_message)`, which is repeated if the worker has not cached `model`."""

        def send_request(message: Model | None) -> Response:
            with self.open_stub() as stub:
                return call(stub, message)

        return self.retry_with_model(model, send_request)

    def retry_with_model[Response](
        self, model: ModelBlob | None, send: Callable[[Model | None], Response]
    ) -> Response:
        """Like `call_with_model`, for a `send` that opens the stub itself."""
        return self._model_transfer.call(model, send) if model else send(None)

    def close(self) -> None:
        if opened := self._current:
            opened.channel.close()


def merge_header[Request: Message](header: Request, requests: Iterable[Request]) -> Iterator[Request]:
    """Yield `requests`, of which there is at least one, with the options of `header` in the first."""
    iterator = iter(requests)
    header.MergeFrom(next(iterator))
    yield header
    yield from iterator
