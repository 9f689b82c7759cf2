"""Long work as a stream of progress messages. It stops when the call is canceled."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol

import grpc

if TYPE_CHECKING:
    from showsay.v1.ptmove_pb2 import Progress


def stream_job[Response](
    work: Callable[[Callable[[Response], None]], Response], context: grpc.ServicerContext
) -> Iterator[Response]:
    """Run `work` in a thread, and yield the updates that it sends and then its result.

    Args:
        work: Takes a function that sends an update, and that raises once the call has ended.
        context: The call.
    """
    updates: SimpleQueue[Response | None] = SimpleQueue()

    def send_update(update: Response) -> None:
        if not context.is_active():
            raise CancelledError
        updates.put(update)

    pool = ThreadPoolExecutor(1, thread_name_prefix="job")
    result = pool.submit(copy_context().run, work, send_update)
    pool.shutdown(wait=False)
    result.add_done_callback(lambda _: updates.put(None))
    while (update := updates.get()) is not None:
        yield update
    yield result.result()


def iter_responses[Response](call: grpc._CallIterator[Response]) -> Generator[Response]:
    """Yield the messages of `call`. Leaving early, as on Ctrl-C, cancels it."""
    try:
        yield from call
    finally:
        call.cancel()


class _ProgressResponse(Protocol):
    @property
    def progress(self) -> Progress: ...


def wait_for_result[Response: _ProgressResponse](
    call: grpc._CallIterator[Response], on_progress: Callable[[str, float], None] | None
) -> Response:
    """Return the last message of one of ptmove's jobs. `on_progress` takes each stage and its fraction."""
    for response in iter_responses(call):
        if on_progress and response.progress.stage:
            on_progress(response.progress.stage, response.progress.done)
    return response
