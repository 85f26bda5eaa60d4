"""Length bins, and Z within them."""

import hashlib
from bisect import bisect_left
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

MIN_BIN = 5
_MIN_DEVIATION = 1e-7
_GROWTH = 10
_SMALL = 100
_DRIFT_SAMPLE = 30


class Bin(BaseModel, frozen=True):
    name: str
    count: int
    mean: float
    deviation: float


class Calibration(BaseModel, frozen=True):
    """`edges` are the token counts at which each bin but the last ends, inclusive."""

    edges: tuple[int, ...]
    bins: tuple[Bin, ...]

    @classmethod
    def fit(cls, token_counts: ArrayLike, raws: ArrayLike, bins: int = 3) -> Self:
        """Equal-count bins. One that is tiny or has no deviation borrows the whole corpus's figures."""
        tokens, raw = np.asarray(token_counts), np.asarray(raws, dtype=float)
        cuts = np.arange(1, bins) / bins
        edges = np.quantile(tokens, cuts, method="lower").astype(int) if raw.size else np.zeros(bins - 1, int)
        member = np.searchsorted(edges, tokens)
        names = ["short", "medium", "long"] if bins == 3 else [f"{n + 1:02}" for n in range(bins)]
        fitted = []
        for number, name in enumerate(names):
            own = raw[member == number]
            # Sorted, so that the order of the documents cannot change the last digit, and with it the id.
            values = np.sort(own if own.size >= MIN_BIN and own.std() > _MIN_DEVIATION else raw)
            mean, deviation = (values.mean(), values.std()) if values.size else (0.0, 0.0)
            fitted.append(Bin(name=name, count=own.size, mean=mean, deviation=deviation))
        return cls(edges=tuple(edges.tolist()), bins=tuple(fitted))

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    @property
    def count(self) -> int:
        return sum(bin.count for bin in self.bins)

    def place(self, token_count: int, raw: float) -> tuple[str, float]:
        """A document's bin and Z. Z is 0 where the whole corpus has no deviation."""
        bin = self.bins[bisect_left(self.edges, token_count)]
        return bin.name, round((raw - bin.mean) / bin.deviation, 6) if bin.deviation > _MIN_DEVIATION else 0.0

    def drift(self, count: int, mean: float, deviation: float) -> str | None:
        """Why this no longer fits an index whose Z has these statistics, if it does not."""
        if count and count >= self.count * (2 if self.count < _SMALL else _GROWTH):
            return f"it was fitted on {self.count:,} documents and the index now has {count:,}"
        varies = all(bin.deviation > _MIN_DEVIATION for bin in self.bins)
        if varies and count >= _DRIFT_SAMPLE and (abs(mean) > 0.25 or not 0.75 < deviation < 1.33):
            return f"Z now has mean {mean:.2f} and deviation {deviation:.2f}, in place of 0 and 1"
        return None
