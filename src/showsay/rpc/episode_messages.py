"""Reads the messages that episodes are made of."""

from collections.abc import Iterator
from math import inf

from google.protobuf.message import Message

from showsay.domain.time_span import Span
from showsay.errors import BadInputError
from showsay.v1 import episode_pb2


def iter_files(message: Message) -> Iterator[episode_pb2.File]:
    """Yield every file within `message`, in order of field number."""
    if isinstance(message, episode_pb2.File):
        yield message
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for child in value if field.is_repeated else [value]:
                yield from iter_files(child)


def span_from_proto(message: episode_pb2.Span) -> Span:
    """Convert `message`. A negative start, or an end that is not after it, raises `BadInputError`."""
    span = Span(message.start_s, message.end_s if message.HasField("end_s") else inf)
    if not 0 <= span.start_s < span.end_s:
        raise BadInputError(
            f"start ({span.start_s:g} s) must be at least 0 and before end ({span.end_s:g} s)"
        )
    return span
