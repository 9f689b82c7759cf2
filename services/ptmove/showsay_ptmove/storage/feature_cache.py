"""A disk cache of the features extracted from episodes. A lost or corrupt entry is recomputed."""

import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from showsay.config.versions import DERIVED_VERSION
from showsay.utils.atomic_file import write_atomically

_CHECKSUM_BYTES = 4


class FeatureCache:
    """The `derived/` directory of a home. Opening it deletes the entries of other versions."""

    def __init__(self, home: Path) -> None:
        self._directory = home / "derived" / str(DERIVED_VERSION)
        self._directory.mkdir(parents=True, exist_ok=True)
        for stale_directory in set(self._directory.parent.iterdir()) - {self._directory}:
            shutil.rmtree(stale_directory, ignore_errors=True)

    def get_or_compute(self, key: str, compute: Callable[[], bytes], *, persist: bool = True) -> bytes:
        """Return the cached value of `key`, or else the result of `compute`.

        Args:
            key: A digest of every input of `compute`, or two digests joined by a slash.
            compute: Called on a miss.
            persist: Whether to cache a computed value.
        """
        path = self._directory / key
        with suppress(FileNotFoundError):
            entry = path.read_bytes()
            checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            if checksum == _compute_checksum(content):
                return content
        content = compute()
        if persist:
            with suppress(OSError):  # a full disk must not fail the request
                path.parent.mkdir(exist_ok=True)
                with write_atomically(path) as file:
                    file.write(_compute_checksum(content) + content)
        return content

    def delete_entry(self, key: str) -> None:
        """Delete the entry of `key`, or every entry whose key starts with `key/`."""
        path = self._directory / key
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
