"""What a search can ask for."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from typing import Literal, get_args

from fdidx.errors import FdidxError
from fdidx.query.conditions import Filter
from fdidx.query.modes import MODES, PLAIN, Mode
from fdidx.records import TIERS, tier

Rescale = Literal["calibrated", "minmax"]
Authority = bool | Mapping[str, float]

DEEPEST = 10_000
WIDEST = 1_000
BLEND_OPTIONS = ("weight", "window", "rescale", "scale", "authority")


@dataclass(frozen=True)
class SearchOptions:
    """See `Index.search`."""

    mode: Mode | None = None
    size: int = 10
    offset: int = 0
    filter: Filter = None
    explain: bool = False
    weight: float = 0.5
    window: int = 20
    rescale: Rescale = "calibrated"
    scale: float | None = None
    authority: Authority = True
    chunks: bool = False

    def __post_init__(self) -> None:
        if self.mode is not None and self.mode not in MODES:
            raise FdidxError(f"`mode` must be one of {', '.join(MODES)}.")
        if not (self.size >= 1 and self.offset >= 0):
            raise FdidxError("`size` must be at least 1, and `offset` at least 0.")
        if self.offset + self.size > DEEPEST:
            raise FdidxError(f"`offset` plus `size` must be at most {DEEPEST:,}.")
        if not 0 <= self.weight < 1:
            raise FdidxError("`weight` must be at least 0 and less than 1.")
        if not 1 <= self.window <= WIDEST:
            raise FdidxError(f"`window` must be from 1 to {WIDEST:,}.")
        if self.rescale not in get_args(Rescale):
            raise FdidxError("`rescale` must be calibrated or minmax.")
        if self.scale is not None and not 0 <= self.scale <= 10:
            raise FdidxError("`scale` must be from 0 to 10.")
        if self.scale is not None and self.rescale == "minmax":
            raise FdidxError("`scale` does not apply with `rescale='minmax'`. Leave one of them out.")
        if not isinstance(self.authority, bool):
            check_authority(self.authority)

    def refuse_unused(self, modes: Collection[Mode], used_anyway: Collection[str] = ()) -> None:
        """Refuse an option that is set, if none of these modes would use it."""
        if self.rescale == "minmax" and "fd" not in modes:
            raise FdidxError("`rescale='minmax'` applies only to `mode='fd'`.")
        if PLAIN.keys().isdisjoint(modes):
            for name in BLEND_OPTIONS:
                if name not in used_anyway and getattr(self, name) != getattr(SearchOptions, name):
                    raise FdidxError(f"`{name}` applies only to modes with FD*, and not to {' or '.join(modes)}.")


def check_authority(weights: object) -> None:
    """Refuse anything but a weight for each of some sources."""
    if not isinstance(weights, Mapping) or not all(
        isinstance(source, str) and isinstance(weight, Real) and 0 <= float(weight) <= 10
        for source, weight in weights.items()
    ):
        raise FdidxError("`authority` must give each source a weight from 0 to 10.")
    check_tiers(weights)


def check_tiers(names: Iterable[str]) -> None:
    """A tier may have any name, but one that is nearly ours is a slip."""
    for source in map(tier, names):
        if source not in TIERS and (meant := get_close_matches(source.upper(), TIERS, n=1, cutoff=0.9)):
            raise FdidxError(f"There is no tier {source}. Write {meant[0]}.")


def with_weights(authority: Mapping[str, float], weights: Mapping[str, float]) -> dict[str, float]:
    """Authority weights with some replaced."""
    return {**authority, **{tier(source): float(weight) for source, weight in weights.items()}}
