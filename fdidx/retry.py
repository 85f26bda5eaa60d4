"""The one retry policy, for OpenSearch, PubMed and model servers."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from fdidx.errors import FdidxError

log = logging.getLogger(__name__)

T = TypeVar("T")

QUICK = 4
"""Tries that span under two seconds, for a request that someone is waiting on."""
PATIENT = 9
"""Tries that span about a minute, for a step of a long run."""

_FIRST_WAIT = 0.2
_LONGEST_WAIT = 60


class TransientError(FdidxError):
    """A failure that another try may not meet. `wait` is how many seconds the server asked for, if it did."""

    def __init__(self, message: str, *, wait: float | None = None, rate_limited: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.rate_limited = rate_limited


def retried(
    call: Callable[[], T],
    tries: int,
    *,
    rate_limited_tries: int | None = None,
    pause: Callable[[TransientError, float], object] = lambda error, seconds: time.sleep(seconds),
) -> T:
    """Call until it raises no TransientError, or has done so `tries` times.

    Waits double, with jitter, unless the server names one. With `rate_limited_tries`, rate limits have that count
    to themselves.
    """
    failures = limits = 0
    while True:
        try:
            return call()
        except TransientError as error:
            if error.rate_limited and rate_limited_tries:
                limits += 1
            else:
                failures += 1
            if failures == tries or limits == rate_limited_tries:
                raise
            seconds = _backoff(failures + limits) if error.wait is None else error.wait
            log.debug("Trying again in %.1f s: %s", seconds, error)
            pause(error, seconds)


def seconds_asked(retry_after: str | None) -> float | None:
    """The wait in a Retry-After header, or in a delay such as "12s"."""
    try:
        seconds = float((retry_after or "").removesuffix("s"))
    except ValueError:
        return None
    return seconds if seconds >= 0 else None


def _backoff(failures: int) -> float:
    return min(_FIRST_WAIT * 2.0 ** (failures - 1), _LONGEST_WAIT) * random.uniform(1, 1.3)
