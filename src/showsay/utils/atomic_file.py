"""Atomic file writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def write_atomically(path: Path, *, durable: bool = False) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces `path` if the block succeeds. Only its owner can read it.

    Args:
        path: The destination, whose directory must exist.
        durable: Whether to fsync the file and its directory, so that it survives a power failure.
    """
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".partial", delete_on_close=False) as file:
        yield file
        file.close()
        if durable:
            fsync_path(Path(file.name))
        Path(file.name).replace(path)
    if durable:
        fsync_path(path.parent)


def fsync_path(path: Path) -> None:
    """Flush the file or directory at `path` to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
