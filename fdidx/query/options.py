"""What a search can ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from fdidx.errors import FdidxError
from fdidx.records import Json

Mode = Literal["fd", "cosine", "bm25", "bm25-fd", "hybrid", "hybrid-fd"]
Rescale = Literal["calibrated", "minmax"]
Filter = str | Json | Sequence[str | Json]

MODES: tuple[Mode, ...] = get_args(Mode)
PLAIN: dict[Mode, Mode] = {"fd": "cosine", "bm25-fd": "bm25", "hybrid-fd": "hybrid"}
DEEPEST = 10_000
WIDEST = 1_000


@dataclass(frozen=True)
class SearchOptions:
    mode: Mode | None = None
    """`fd`, or `bm25-fd` where there is no vector to search with."""
    size: int = 10
    offset: int = 0
    weight: float = 0.5
    window: int = 20
    rescale: Rescale = "calibrated"
    authority: bool = True
    scale: float | None = None
    """In place of the index's own."""
    filter: Filter = ()
    explain: bool = False

    def __post_init__(self) -> None:
        checks = {
            f"`mode` must be one of {', '.join(MODES)}": self.mode is None or self.mode in MODES,
            "`rescale` must be calibrated or minmax": self.rescale in get_args(Rescale),
            "`weight` must be at least 0 and less than 1": 0 <= self.weight < 1,
            f"`window` must be from 1 to {WIDEST:,}": 1 <= self.window <= WIDEST,
            "`size` must be at least 1, and `offset` at least 0": self.size >= 1 and self.offset >= 0,
            f"`offset` plus `size` must be at most {DEEPEST:,}": self.offset + self.size <= DEEPEST,
            "`scale` must be from 0 to 10": self.scale is None or 0 <= self.scale <= 10,
        }
        for message, holds in checks.items():
            if not holds:
                raise FdidxError(message + ".")
