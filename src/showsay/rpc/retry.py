"""Application-level retries. gRPC's own policy, in `channel.py`, retries only short calls, briefly."""

from collections.abc import Callable

from showsay.errors import UnreachableError


def retry_while_unreachable[Result](
    work: Callable[[], Result], should_retry: Callable[[UnreachableError, int], bool]
) -> Result:
    """Return the result of `work`, and repeat it while it raises `UnreachableError`.

    Args:
        work: Must be safe to repeat.
        should_retry: Takes the error and the number of failed attempts. It does any waiting.

    Raises:
        UnreachableError: `should_retry` returned False.
    """
    failure_count = 0
    while True:
        try:
            return work()
        except UnreachableError as error:
            failure_count += 1
            if not should_retry(error, failure_count):
                raise


def retry_once_if_unreachable[Result](work: Callable[[], Result]) -> Result:
    """Return the result of `work`, which is atomic, and is repeated once if it loses a replica."""
    return retry_while_unreachable(work, lambda _, failure_count: failure_count == 1)
