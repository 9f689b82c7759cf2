"""The locations of the store and of cached pretrained models."""

import hashlib
import os
from os import PathLike
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def resolve_home(home: str | PathLike[str] | None) -> Path:
    """Return the absolute path of `home`, or else of SHOWSAY_HOME, or else of the user's data directory."""
    return Path(home or os.environ.get("SHOWSAY_HOME") or user_data_path("showsay")).expanduser().absolute()


def resolve_server(server: str | PathLike[str] | None, home: str | PathLike[str] | None) -> str | None:
    """Return `server`, an address or a pairing file, or else SHOWSAY_SERVER unless `home` is given."""
    if server:
        return os.fspath(server)
    return None if home else os.environ.get("SHOWSAY_SERVER")


def get_encoder_directory() -> Path:
    """Return the directory of converted encoders, under SHOWSAY_CACHE or the user's cache directory."""
    return Path(os.environ.get("SHOWSAY_CACHE") or user_cache_path("showsay")) / "encoders"


def get_converted_model_path(source: str, recipe: str, suffix: str) -> Path:
    """Return the cache path, ending in `suffix`, of the model `source` after the conversion `recipe`."""
    return get_encoder_directory() / f"{recipe}-{hashlib.sha256(source.encode()).hexdigest()[:16]}{suffix}"
