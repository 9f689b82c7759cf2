"""A server's log: one JSON object a line, on standard error."""

import json
import logging
import os
from datetime import UTC, datetime

from showsay.errors import BadInputError
from showsay.rpc.request_context import current_request

_LEVELS = "debug", "info", "warning", "error"


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if request_context := current_request.get():
            entry["request_id"] = request_context.request_id
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def configure_logging(service: str) -> None:
    """Log as `service`, at the level in SHOWSAY_LOG. An unknown level raises `BadInputError`.

    Libraries stay at the warning level, because their debug lines may hold tokens.
    """
    if (level := os.environ.get("SHOWSAY_LOG", "").lower() or "warning") not in _LEVELS:
        raise BadInputError(f"SHOWSAY_LOG must be one of {', '.join(_LEVELS)}, but is {level!r}.")
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("showsay").setLevel(level.upper())
