"""Sending a model to a worker by digest, and by content only if the worker lacks it."""

import threading
from collections.abc import Callable

from cachetools import LRUCache

from showsay.errors import MissingContentError
from showsay.v1.common_pb2 import Model
from showsay_ptmove.domain.learner_state import ModelBlob

# Replicas are called round-robin, so the retry reaches the next replica, not the one that lacked the model.
# This many later calls therefore carry the content too.
_CALLS_WITH_CONTENT = 8
_MAX_TRACKED_MODELS = 256


class ModelTransfer:
    """Tracks which models the replicas of one worker still need."""

    def __init__(self) -> None:
        self._pending_calls: LRUCache[str, int] = LRUCache(_MAX_TRACKED_MODELS)  # by digest
        self._lock = threading.Lock()

    def call[Response](self, model: ModelBlob, send: Callable[[Model], Response]) -> Response:
        """Call `send` with the digest of `model`, and again with its content after a cache miss."""
        with self._lock:
            pending_count = self._pending_calls.pop(model.sha256, 0)
            if pending_count > 1:
                self._pending_calls[model.sha256] = pending_count - 1
        if not pending_count:
            try:
                return send(Model(sha256=model.sha256))
            except MissingContentError:
                with self._lock:
                    self._pending_calls[model.sha256] = _CALLS_WITH_CONTENT
        return send(model_to_proto(model))


def model_to_proto(model: ModelBlob) -> Model:
    """Return a message with both the digest and the content of `model`."""
    return Model(sha256=model.sha256, content=model.content)
