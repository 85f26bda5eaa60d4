"""The search modes. Each is a first pass, with or without FD* blended in."""

from dataclasses import dataclass
from typing import Literal

Mode = Literal["fd", "cosine", "bm25", "bm25-fd", "hybrid", "hybrid-fd"]


@dataclass(frozen=True)
class FirstPass:
    """How candidates are found. A pass that searches both ways fuses the two scores."""

    plain_mode: Mode
    score_name: str
    by_vector: bool
    by_words: bool

    @property
    def is_fused(self) -> bool:
        return self.by_vector and self.by_words


COSINE = FirstPass("cosine", "cosine", by_vector=True, by_words=False)
BM25 = FirstPass("bm25", "BM25", by_vector=False, by_words=True)
HYBRID = FirstPass("hybrid", "fused", by_vector=True, by_words=True)

MODES: dict[Mode, FirstPass] = {
    "fd": COSINE,
    "cosine": COSINE,
    "bm25": BM25,
    "bm25-fd": BM25,
    "hybrid": HYBRID,
    "hybrid-fd": HYBRID,
}
PLAIN: dict[Mode, Mode] = {mode: first.plain_mode for mode, first in MODES.items() if mode != first.plain_mode}
"""The modes that blend FD* in, each with its twin that does not."""
