"""Digests of JSON values, used as ids and cache keys."""

import hashlib
import json
import re


def compute_digest(*values: object) -> str:
    """Return the SHA-256 of `values` as a JSON array. Stored ids depend on this exact encoding."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def is_sha256(text: str) -> bool:
    """Return whether `text` is 64 lower-case hexadecimal digits."""
    return re.fullmatch("[0-9a-f]{64}", text) is not None
