"""What is settled about a search before any request is sent."""

from dataclasses import dataclass
from typing import Self

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.query.blend import Blend
from fdidx.query.clauses import CANDIDATES
from fdidx.query.filters import compile_filter
from fdidx.query.modes import MODES, PLAIN, FirstPass, Mode
from fdidx.query.options import SearchOptions
from fdidx.records import Json


@dataclass(frozen=True)
class SearchPlan:
    """One plan serves any number of queries."""

    index: IndexClient
    profile: Profile
    shards: int
    options: SearchOptions
    mode: Mode
    first_pass: FirstPass
    blend: Blend | None
    filter: Json | None
    with_documents: bool
    """If not, hits have only their ids, scores, sources and Z."""

    @classmethod
    def of(cls, index: IndexClient, layout: Layout, options: SearchOptions, mode: Mode, with_documents: bool) -> Self:
        first_pass = MODES[mode]
        blend = Blend.of(layout.profile, options, first_pass) if mode in PLAIN else None
        filter = compile_filter(layout, options.filter)
        return cls(index, layout.profile, layout.shards, options, mode, first_pass, blend, filter, with_documents)

    @property
    def k(self) -> int:
        return max(CANDIDATES, self.options.window)

    @property
    def rescores_on_server(self) -> bool:
        """A rescorer's window is per shard, so only on one shard is it the true top 20."""
        return self.blend is not None and self.shards == 1 and not self.first_pass.is_fused
