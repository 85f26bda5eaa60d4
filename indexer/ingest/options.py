"""Ingest's options, and whether an index that exists allows them."""

from collections.abc import Mapping
from dataclasses import dataclass

from fdidx.cluster.bulk import check_rate
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import DEFAULT_CHUNKING
from fdidx.embed import model_name
from fdidx.errors import FdidxError
from fdidx.indexer.readers.roles import ReadOptions
from fdidx.indexer.scoring import check_bins
from fdidx.query.options import check_authority

_FEWEST_CHUNK_WORDS = 20


@dataclass(frozen=True, kw_only=True)
class IngestOptions:
    """See `Index.ingest`."""

    reading: ReadOptions
    model: str | None
    shards: int | None
    bins: int | None
    chunk_words: int | None
    replace: bool
    mirror: bool
    infer_source: bool | None
    authority: Mapping[str, float] | None
    rate: float | None
    dry_run: bool

    def __post_init__(self) -> None:
        check_bins(self.bins)
        check_rate(self.rate)
        check_authority({} if self.authority is None else self.authority)
        if self.shards is not None and not 1 <= self.shards <= 1024:
            raise FdidxError("`shards` must be from 1 to 1,024.")
        if self.chunk_words is not None and self.chunk_words < _FEWEST_CHUNK_WORDS:
            raise FdidxError(f"`chunk_words` must be at least {_FEWEST_CHUNK_WORDS}.")

    @property
    def chunking(self) -> tuple[int, int]:
        """For a new index."""
        return (self.chunk_words, self.chunk_words) if self.chunk_words else DEFAULT_CHUNKING


def require_compatible(layout: Layout, options: IngestOptions) -> None:
    """Refuse someone else's index, and options that differ from those an index was made with."""
    if not (layout.installed and layout.profile.owned and len(layout.indexes) == 1):
        raise FdidxError(
            f"{layout.name} exists, and ingest did not create it. Choose another name, or add FD* to this "
            "one with `enrich()`."
        )
    profile = layout.profile
    fixed = {
        "model": (options.model and model_name(options.model), profile.embedder),
        "shards": (options.shards, layout.shards),
        "chunk_words": (options.chunk_words, profile.chunking[0]),
        "bins": (options.bins, len(profile.calibration.bins)),
    }
    for argument, (asked, has) in fixed.items():
        if asked and asked != has:
            other = f"run `recalibrate(bins={asked})`" if argument == "bins" else "use a new index"
            made = f"with `{argument}={has!r}`" if has else f"without `{argument}`"
            raise FdidxError(f"{layout.name} was made {made}, not {asked}. Leave it out, or {other}.")
