"""The errors that every interface shares, with their exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager

DISK_FULL_MESSAGE = "The disk is full, so nothing was changed. Free some space, and try again."


class ShowsayError(Exception):
    """Something failed; the message says what, where and what to do."""

    exit_status = 1


class BadInputError(ShowsayError):
    """The input is invalid, so a retry cannot help."""

    exit_status = 2


class UntaughtError(BadInputError):
    """The learner has not been taught what the call needs."""


class MissingContentError(ShowsayError):
    """A model or file was named by its digest, and the server does not have it."""


class UnreachableError(ShowsayError):
    """A server did not answer. The same call may succeed later."""

    exit_status = 3


class OverloadedError(UnreachableError):
    """A server's queue of waiting calls is full."""


class UnpairedError(ShowsayError):
    """A server requires a token, and the call had none that it accepts."""


@contextmanager
def error_context(location: str, separator: str = ": ") -> Iterator[None]:
    """Prefix the message of any `BadInputError` but an `UntaughtError` with a location.

    Args:
        location: A row or a file, for example. If it is empty, errors pass unchanged.
        separator: Goes between `location` and the message.
    """
    try:
        yield
    except UntaughtError:
        raise
    except BadInputError as error:
        if not location:
            raise
        raise BadInputError(f"{location}{separator}{error}") from error
