"""Polling and ports for tests that start processes."""

import socket
import time
from contextlib import suppress


def wait_until(condition, *errors, timeout_s=90):
    """Return the first truthy result of `condition`, ignoring `errors` until `timeout_s` has passed."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(*errors):
            if result := condition():
                return result
        time.sleep(0.2)
    result = condition()
    assert result, f"The condition was still false after {timeout_s} s."
    return result


def find_free_port():
    """Return a loopback port that is free now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
