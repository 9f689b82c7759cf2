"""Unbuffered keyboard input, with the space bar as the push-to-talk button."""

import os
import select
import termios
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from queue import Empty, SimpleQueue

# A terminal reports no key release, so a held key is detected by its auto-repeat.
_MAX_REPEAT_DELAY_S = 0.75  # from a press to its first repeat
_REPEAT_TIMEOUT_S = 0.12


class Keyboard:
    """A key queue and a `Button`: hold the space bar to talk, or press it before and after."""

    def __init__(self) -> None:
        self.pressed = threading.Event()  # set by any key
        self._keys: SimpleQueue[str] = SimpleQueue()
        self._is_down = self._is_repeating = False
        self._press_time_s = self._repeat_time_s = -inf

    def is_down(self) -> bool:
        """Return whether the space bar is held or toggled on."""
        return self._is_down and not (
            self._is_repeating and time.monotonic() > self._repeat_time_s + _REPEAT_TIMEOUT_S
        )

    def read_key(self, timeout_s: float = 0) -> str | None:
        """Return the next key other than space, in lowercase, or None after `timeout_s`."""
        try:
            return self._keys.get(timeout=timeout_s)
        except Empty:
            return None

    def clear(self) -> None:
        """Discard all input so far, so that it cannot answer a later prompt."""
        self._is_down = False
        self.pressed.clear()
        while self.read_key():
            pass

    def press(self, key: str) -> None:
        """Register one press or auto-repeat of `key`."""
        self.pressed.set()
        if key != " ":
            self._keys.put(key.lower())
            return
        now_s = time.monotonic()
        if not self.is_down():
            self._is_down, self._is_repeating, self._press_time_s = True, False, now_s
        elif self._is_repeating or now_s < self._press_time_s + _MAX_REPEAT_DELAY_S:
            self._repeat_time_s, self._is_repeating = now_s, True
        else:
            self._is_down = False


@contextmanager
def open_keyboard(descriptor: int = 0) -> Iterator[Keyboard]:
    """Yield a keyboard that a thread feeds from `descriptor`. A terminal is in cbreak mode meanwhile."""
    keyboard, closed = Keyboard(), threading.Event()

    def read_keys() -> None:
        while not closed.is_set():
            if select.select([descriptor], [], [], 0.1)[0]:
                if not (key_byte := os.read(descriptor, 1)):
                    return
                keyboard.press(chr(key_byte[0]))

    with ExitStack() as resources:
        if os.isatty(descriptor):
            resources.callback(termios.tcsetattr, descriptor, termios.TCSAFLUSH, tty.setcbreak(descriptor))
        resources.callback(closed.set)
        threading.Thread(target=read_keys, name="keys", daemon=True).start()
        yield keyboard
