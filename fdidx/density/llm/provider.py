"""What the driver needs of a model's service."""

import re
from dataclasses import dataclass
from typing import Literal, Protocol

from fdidx.density.llm.prompt import Question
from fdidx.errors import FdidxError
from fdidx.retry import TransientError, seconds_asked

TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Reply:
    end: Literal["complete", "truncated", "recited", "blocked", "refused"]
    text: str = ""
    model: str | None = None
    tokens: tuple[int, int] | None = None


class BilledError(TransientError):
    """A call that failed, but may have been charged."""


class Provider(Protocol):
    name: str
    price: tuple[float, float] | None

    def ask(self, question: Question) -> Reply:
        """Ask once. Raises TransientError, or FdidxError where no call can succeed."""


def failure(name: str, status: int, message: str, wait: str | None, *, spent: bool, key: str) -> Reply:
    """What an HTTP error means, for any service. The server's words about a key can quote it, so are left out."""
    if spent:
        raise FdidxError(f"The quota for {name} is used up. Wait for it to reset, or raise it.")
    if status in (401, 403) or "API key" in message:
        raise FdidxError(f"{name} rejected the credentials (HTTP {status}). Check {key}.")
    if status == 404:
        raise FdidxError(f"The server does not know {name}. Check the model's name, and `llm_url`.")
    if status in (408, 429) or status >= 500:
        raise TransientError(f"HTTP {status}", rate_limited=status == 429, wait=seconds_asked(wait))
    too_long = status == 413 or re.search(
        r"(?i)context (length|size|window)|token count|too (long|many tokens)", message
    )
    return Reply("truncated" if too_long else "refused", f"HTTP {status}: {message[:200]}", tokens=(0, 0))
