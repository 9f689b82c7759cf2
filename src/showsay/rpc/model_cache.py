"""A worker's cache of parsed models, which callers name by digest."""

import hashlib
import threading
from collections.abc import Callable

from cachetools import LRUCache
from prometheus_client import Counter

from showsay.errors import BadInputError, MissingContentError
from showsay.v1.common_pb2 import Model

_MAX_CACHE_BYTES = 512 * 2**20
_CACHE_MISSES = Counter("showsay_model_cache_misses", "Calls that named a model this replica did not have.")


class ModelCache[Parsed]:
    """An LRU cache of what `parse` returns for a model's content, bounded by the content's size."""

    def __init__(self, parse: Callable[[bytes], Parsed]) -> None:
        self._parse = parse
        self._models: LRUCache[str, tuple[Parsed, int]] = LRUCache(_MAX_CACHE_BYTES, lambda entry: entry[1])
        self._lock = threading.Lock()

    def get(self, model: Model) -> Parsed:
        """Return the parsed `model`.

        Raises:
            MissingContentError: It is not cached, and the message has no content. The caller then sends it.
            BadInputError: The content does not match the digest.
        """
        with self._lock:
            if entry := self._models.get(model.sha256):
                return entry[0]
        if not (content := model.content):
            _CACHE_MISSES.inc()
            raise MissingContentError(f"This replica does not have the model {model.sha256}.")
        if hashlib.sha256(content).hexdigest() != model.sha256:
            raise BadInputError(f"The model's content does not match its digest {model.sha256!r:.70}.")
        parsed = self._parse(content)
        with self._lock:
            self._models[model.sha256] = parsed, len(content)
        return parsed
