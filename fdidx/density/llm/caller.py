"""One question put to a model: within the budget, at the server's pace, and again after a passing failure."""

import logging
import time
from dataclasses import dataclass

from fdidx.density.llm.budget import Budget
from fdidx.density.llm.pace import Pace
from fdidx.density.llm.prompt import Question
from fdidx.density.llm.provider import BilledError, CrowdedError, Provider, Reply
from fdidx.errors import FdidxError
from fdidx.retry import TransientError, retried

log = logging.getLogger(__name__)

_TRIES = 5
_RATE_LIMITED_TRIES = 20
_LONGEST_WAIT = 3600


@dataclass(frozen=True)
class Caller:
    provider: Provider
    budget: Budget
    pace: Pace

    def call(self, question: Question) -> Reply:
        """Raises TransientError if every try failed."""
        return retried(lambda: self._call(question), _TRIES, rate_limited_tries=_RATE_LIMITED_TRIES, pause=self._pause)

    def _call(self, question: Question) -> Reply:
        """A server that runs out of room or time may manage fewer calls at once. If not, the text is too long."""
        while True:
            with self.pace.turn() as most_open:
                try:
                    return self._call_once(question)
                except CrowdedError as error:
                    if most_open > 1:
                        self.pace.slow_down(most_open, str(error))
                    elif isinstance(error, BilledError):
                        raise
                    else:
                        return Reply("truncated", why=str(error))

    def _call_once(self, question: Question) -> Reply:
        most = question.most_tokens
        self.budget.reserve(most)
        try:
            began = time.perf_counter()
            reply = self.provider.ask(question)
            log.debug("%s: %s in %.2f s", self.provider.name, reply.end, time.perf_counter() - began)
            self.budget.charge(reply.tokens or most)
            return reply
        except TransientError as error:
            self.budget.charge(most if isinstance(error, BilledError) else (0, 0))
            raise
        finally:
            self.budget.release(most)

    def _pause(self, error: TransientError, wait: float) -> None:
        """A rate limit, or a wait that the server names, holds every worker. A stray error holds only one."""
        if wait > _LONGEST_WAIT:
            raise FdidxError(f"{self.provider.name} asks for a wait of {wait / 3600:.1f} hours. Run this again then.")
        if error.rate_limited or error.wait is not None:
            self.pace.hold_all(wait)
        else:
            self.pace.hold_this(wait)
