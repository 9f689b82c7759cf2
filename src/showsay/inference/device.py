"""Whether networks run on an NVIDIA GPU."""

import logging
import os
from functools import cache
from pathlib import Path

from showsay.utils.import_lock import IMPORT_LOCK

_VISIBLE_DEVICES_VARIABLE = "CUDA_VISIBLE_DEVICES"
_DRIVER_PATHS = "/dev/nvidiactl", "/dev/dxg"  # of Linux and WSL; without one, torch is not worth importing


@cache
def has_gpu() -> bool:
    """Return whether torch can allocate on a CUDA device. The result is cached."""
    if os.environ.get(_VISIBLE_DEVICES_VARIABLE) == "" or not any(
        Path(driver).exists() for driver in _DRIVER_PATHS
    ):
        return False
    with IMPORT_LOCK:
        import torch
    if not torch.cuda.is_available():
        return False
    try:
        torch.ones(1, device="cuda").sum().item()
    except RuntimeError as error:  # as when the card is full, or too old for this build of torch
        logging.getLogger(__name__).warning("The GPU cannot be used, so the CPU is. %s", error)
        return False
    return True


def disable_gpu() -> None:
    """Hide the GPU from this process. In a short command, initializing CUDA takes longer than the work."""
    os.environ[_VISIBLE_DEVICES_VARIABLE] = ""
