"""Runs atomic work as a call that streams its progress."""

from collections.abc import Callable, Iterator

import grpc

from showsay.rpc.progress_stream import stream_job
from showsay.rpc.retry import retry_once_if_unreachable
from showsay.v1.ptmove_pb2 import Progress
from showsay_ptmove.domain.progress import ProgressCallback


def stream_atomic_job[Response](
    work: Callable[[ProgressCallback], Response],
    response_class: Callable[..., Response],
    context: grpc.ServicerContext,
) -> Iterator[Response]:
    """Yield a response for each progress report of `work`, and then its result.

    Args:
        work: Changes nothing if it fails. It is repeated once if a worker is lost.
        response_class: A message with a `progress` field.
        context: The call. Once it ends, reporting progress raises.
    """

    def run_job(send: Callable[[Response], None]) -> Response:
        return retry_once_if_unreachable(lambda: work(create_progress_sender(send, response_class)))

    return stream_job(run_job, context)


def create_progress_sender[Response](
    send: Callable[[Response], None], response_class: Callable[..., Response]
) -> ProgressCallback:
    """Return a callback that passes `send` a `response_class` with its `progress` field set."""
    return lambda stage, fraction: send(response_class(progress=Progress(stage=stage, done=fraction)))
