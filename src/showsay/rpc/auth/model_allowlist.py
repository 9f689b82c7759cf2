"""Which pretrained models a caller may name, so that no request makes a server open a path of its choice."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath
from typing import Any, Self

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from showsay import defaults
from showsay.config.word_discovery import LISTENER_MODEL
from showsay.errors import BadInputError

ALLOWLIST_VARIABLE = "SHOWSAY_MODELS"
_DEFAULT_MODELS = (
    "",
    "mfcc",
    defaults.SPEECH_ENCODER,
    defaults.IMAGE_ENCODER,
    defaults.WHISPER,
    LISTENER_MODEL,
)


class ModelAllowlist:
    """The default models, and the operator's hub names and directories.

    A directory allows its direct children.
    """

    def __init__(self, extra_names: Iterable[str]) -> None:
        self._names = {*_DEFAULT_MODELS, *(name.strip().rstrip("/") for name in extra_names)}
        self._directories = {PurePosixPath(name) for name in self._names if name.startswith("/")}

    @classmethod
    def from_environment(cls) -> Self:
        """Return the allowlist with the comma-separated names in SHOWSAY_MODELS."""
        return cls(os.environ.get(ALLOWLIST_VARIABLE, "").split(","))

    def validate_message(self, message: Message) -> None:
        """Raise `BadInputError` if `message` names a model that is not allowed.

        Only names are compared, so a refusal reveals nothing about the disk.
        """
        for field in _find_model_fields(message.DESCRIPTOR):
            value = getattr(message, field.name)
            for element in value if field.is_repeated else [value]:
                if field.message_type:
                    self.validate_message(element)
                elif not self._is_allowed(element):
                    raise BadInputError(
                        f'The model "{element}" is not allowed here. Use a default one, or have it added to'
                        f" {ALLOWLIST_VARIABLE} where the services run."
                    )

    def _is_allowed(self, name: str) -> bool:
        path = PurePosixPath(name)
        return name in self._names or (path.parent in self._directories and path.name != "..")


@cache
def _find_model_fields(descriptor: Any) -> list[FieldDescriptor]:
    """Return the string fields that end in `model` or `encoder`, and the message fields that contain any."""
    return [
        field
        for field in descriptor.fields
        if (field.type == FieldDescriptor.TYPE_STRING and field.name.endswith(("encoder", "model")))
        or (field.message_type and _find_model_fields(field.message_type))
    ]
