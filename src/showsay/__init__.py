"""Teach a robot a language by showing and saying."""

from importlib import import_module
from typing import TYPE_CHECKING

from showsay.errors import BadInputError, ShowsayError, UnreachableError, UntaughtError

if TYPE_CHECKING:
    from showsay.client.connection import connect
    from showsay.client.learner import Learner
    from showsay.client.lesson_check import check
    from showsay.client.requests.inputs import Typewriter

__all__ = [
    "BadInputError",
    "Learner",
    "ShowsayError",
    "Typewriter",
    "UnreachableError",
    "UntaughtError",
    "check",
    "connect",
]
_CLIENT_MODULES = {
    "check": "lesson_check",
    "connect": "connection",
    "Learner": "learner",
    "Typewriter": "requests.inputs",
}


def __getattr__(name: str) -> object:
    # gRPC and NumPy are imported on first use, so that `showsay --help` is fast.
    if name in _CLIENT_MODULES:
        return getattr(import_module(f"showsay.client.{_CLIENT_MODULES[name]}"), name)
    raise AttributeError(f"module 'showsay' has no attribute {name!r}")
