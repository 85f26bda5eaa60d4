"""Counting what is spent, and never passing `max_cost`."""

import threading

from fdidx.density.claims import Usage
from fdidx.errors import FdidxError

Tokens = tuple[int, int]


class Budget:
    """Each call first reserves the most that it could cost. `share` is 0.5 for the Batch API."""

    def __init__(self, price: tuple[float, float] | None, limit: float | None) -> None:
        if limit is not None and price is None:
            raise FdidxError("`max_cost` needs this model's `price`: dollars for a million tokens in, and out.")
        self._price, self._limit = price, limit
        self.usage = Usage(cost=None if price is None else 0.0)
        self._reserved, self._open = 0.0, 0
        self._changed = threading.Condition()

    def cost(self, tokens: Tokens, share: float = 1) -> float:
        return share * (tokens[0] * self._price[0] + tokens[1] * self._price[1]) / 1e6 if self._price else 0.0

    def fits(self, most: Tokens, share: float = 1) -> bool:
        return self._limit is None or (self.usage.cost or 0) + self._reserved + self.cost(most, share) <= self._limit

    def reserve(self, most: Tokens, share: float = 1) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.fits(most, share) or not self._open)
            if not self.fits(most, share):
                raise FdidxError(f"One more call could pass `max_cost={self._limit:g}`. Raise it to go on.")
            self._reserved += self.cost(most, share)
            self._open += 1

    def release(self, most: Tokens, share: float = 1) -> None:
        with self._changed:
            self._reserved -= self.cost(most, share)
            self._open -= 1
            self._changed.notify_all()

    def charge(self, used: Tokens, share: float = 1) -> None:
        with self._changed:
            self.usage.calls += 1
            self.usage.input_tokens += used[0]
            self.usage.output_tokens += used[1]
            if self.usage.cost is not None:
                self.usage.cost += self.cost(used, share)

    def wait_for_calls(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._open)
