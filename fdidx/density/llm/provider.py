"""What the driver needs of a model's service."""

import logging
import os
import re
from dataclasses import dataclass
from typing import Literal, Protocol

from fdidx.density.llm.prompt import Question
from fdidx.errors import FdidxError
from fdidx.retry import TransientError, seconds_asked

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 180

_SPENT = re.compile(r"spend(?:ing)? (?:cap|limit)|credits are depleted", re.IGNORECASE)
_TOO_LONG = re.compile(r"context (?:length|size|window)|token count|too (?:long|many tokens)", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    end: Literal["complete", "truncated", "recited", "blocked", "refused"]
    text: str = ""
    model: str | None = None
    tokens: tuple[int, int] | None = None
    thought_share: float = 0.0
    """How much of a truncated reply was thinking."""
    why: str = ""
    """The server's words, if it gave no answer."""


class BilledError(TransientError):
    """A call that failed, but may have been charged."""


class CrowdedError(TransientError):
    """A failure that other calls at the same time may have caused."""


class SlowError(BilledError, CrowdedError):
    """A call that timed out, perhaps in the queue of a server that takes one at a time."""


class QueueFullError(FdidxError):
    """A batch job that was refused for lack of quota."""


class Provider(Protocol):
    name: str
    price: tuple[float, float] | None
    longest_message: float
    """In bytes. A longer one is asked about in halves."""

    def ask(self, question: Question) -> Reply:
        """Ask once. Raises TransientError, or FdidxError where no call can succeed."""


def failure(name: str, status: int, message: str, wait: str | None, *, spent: bool, key: str) -> Reply:
    """What an HTTP error means, for any service. The server's words about a key can quote it, so are left out."""
    require_funds(name, message, spent)
    if status in (401, 403) or "API key" in message:
        raise FdidxError(f"{name} rejected the credentials (HTTP {status}). Check {key}.")
    if status == 404:
        raise FdidxError(f"The server does not know {name}. Check the model's name, and `llm_url`.")
    why = f"HTTP {status}: {without_keys(message)}"
    if status >= 500 and _TOO_LONG.search(message):  # llama.cpp shares one context among its calls.
        raise CrowdedError(why)
    if status == 503 and "loading" in message.lower():
        log.info("Waiting for %s (%s)", name, why)
        raise TransientError(why, rate_limited=True, wait=seconds_asked(wait))
    if status in (408, 429) or status >= 500:
        raise TransientError(why, rate_limited=status == 429, wait=seconds_asked(wait))
    return Reply("truncated" if status == 413 or _TOO_LONG.search(message) else "refused", tokens=(0, 0), why=why)


def require_funds(name: str, message: str, spent: bool = False) -> None:
    """Stop at a limit that waiting will not lift."""
    if spent or _SPENT.search(message):
        raise FdidxError(
            f"The quota for {name} is used up ({without_keys(message)}). Wait for it to reset, or raise it."
        )


def without_keys(message: str) -> str:
    """The start of a server's words, in a form that is safe to show."""
    for variable in ("GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY"):
        if len(key := os.environ.get(variable, "")) > 7:
            message = message.replace(key, "...")
    return " ".join(message.split())[:200].rstrip(".")
