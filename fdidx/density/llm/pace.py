"""How many calls a model's server gets at once, and when."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fdidx.errors import FdidxError

log = logging.getLogger(__name__)


class Pace:
    """Shared by the workers of one run."""

    def __init__(self, most_open: int) -> None:
        self._most_open, self._open = most_open, 0
        self._resume_at = 0.0
        self._changed = threading.Condition()
        self._is_stopped = False

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Wait until a call may go out. Gives the number that may be open at once."""
        with self._changed:
            while not self._is_stopped:
                pause = self._resume_at - time.monotonic()
                if pause <= 0 and self._open < self._most_open:
                    break
                self._changed.wait(pause if pause > 0 else None)
            if self._is_stopped:
                raise FdidxError("Stopped.")
            self._open += 1
            most_open = self._most_open
        try:
            yield most_open
        finally:
            with self._changed:
                self._open -= 1
                self._changed.notify_all()

    def slow_down(self, too_many: int, why: str) -> None:
        """Allow half of a number of calls that the server could not take."""
        with self._changed:
            if too_many // 2 < self._most_open:
                self._most_open = too_many // 2
                log.info("Sending %d at a time from now on: %s", self._most_open, why)

    def hold_all(self, seconds: float) -> None:
        with self._changed:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def hold_this(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_stopped, seconds)

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
