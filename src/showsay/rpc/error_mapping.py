"""Conversion of errors to and from gRPC statuses."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import grpc

from showsay.config.limits import MAX_MESSAGE_BYTES
from showsay.errors import (
    BadInputError,
    MissingContentError,
    OverloadedError,
    ShowsayError,
    UnpairedError,
    UnreachableError,
    UntaughtError,
)

_ERRORS_BY_CODE: dict[grpc.StatusCode, type[ShowsayError]] = {
    grpc.StatusCode.FAILED_PRECONDITION: UntaughtError,
    grpc.StatusCode.INVALID_ARGUMENT: BadInputError,
    grpc.StatusCode.NOT_FOUND: MissingContentError,
    grpc.StatusCode.UNAUTHENTICATED: UnpairedError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: OverloadedError,
    grpc.StatusCode.UNAVAILABLE: UnreachableError,
}
# Details travel percent-encoded in metadata, of which a peer may refuse more than 8 KB.
_MAX_DETAIL_BYTES = 2000


def error_to_status(error: ShowsayError) -> tuple[grpc.StatusCode, str]:
    """Return the status code of `error`, and its message truncated to fit the metadata."""
    code = next(
        (code for code, error_class in _ERRORS_BY_CODE.items() if isinstance(error, error_class)),
        grpc.StatusCode.INTERNAL,
    )
    return code, str(error).encode(errors="replace")[:_MAX_DETAIL_BYTES].decode(errors="ignore")


@contextmanager
def translate_rpc_errors(peer: str) -> Iterator[None]:
    """Raise a failed call as the matching `ShowsayError`. `peer` names the server in messages."""
    try:
        yield
    except grpc.RpcError as rpc_error:
        code, details = rpc_error.code(), rpc_error.details() or ""
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            raise UnreachableError(f"{peer} did not answer in time.") from rpc_error
        if code is grpc.StatusCode.UNAVAILABLE:
            raise UnreachableError(f"{peer} is not available: {details}") from rpc_error
        # gRPC itself gives this code to a message that is too large, which waiting cannot help.
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:
            raise BadInputError(
                f"The message is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB. Split it."
            ) from rpc_error
        raise _ERRORS_BY_CODE.get(code, ShowsayError)(details or f"{peer} failed: {code.name}") from rpc_error


@contextmanager
def capture_request_errors[Request](requests: Iterable[Request]) -> Iterator[Iterator[Request]]:
    """Yield `requests` as a stream, and raise any error from generating them here. gRPC would only log it."""
    errors = []

    def generate_requests() -> Iterator[Request]:
        try:
            yield from requests
        except Exception as error:
            errors.append(error)

    try:
        yield generate_requests()
    finally:
        if errors:
            raise errors[0]
