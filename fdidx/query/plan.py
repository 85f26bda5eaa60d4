"""What is settled about a search before any request is sent."""

from dataclasses import dataclass

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.query.blend import Blend
from fdidx.query.candidates import Candidate
from fdidx.query.clauses import CANDIDATES
from fdidx.query.modes import FirstPass, Mode
from fdidx.query.options import SearchOptions
from fdidx.query.parents import chunks_in, first_of_each_parent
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
    checks_window: bool = False
    """Whether every document in the window is fetched, and its figures checked, before the blend."""

    @property
    def k(self) -> int:
        return max(CANDIDATES, self.options.window)

    @property
    def counts_parents(self) -> bool:
        """Whether the window is one of documents, however many chunks they have in it."""
        return bool(self.profile.parent_field or self.profile.has_chunks) and not self.options.chunks

    @property
    def rescores_on_server(self) -> bool:
        """A rescorer's window is of chunks and per shard, so only in the plainest case is it the true top 20."""
        is_plain = self.shards == 1 and not self.counts_parents
        # Only with a document can its first score be worked out again, since that says whether it is retracted.
        return self.blend is not None and is_plain and self.with_documents and not self.checks_window

    def window_end(self, candidates: list[Candidate]) -> int:
        """How many of a first pass's candidates are in the window."""
        return chunks_in(candidates, self.options.window) if self.counts_parents else self.options.window

    def hits_among(self, candidates: list[Candidate]) -> list[Candidate]:
        """One for each parent, unless every chunk is wanted."""
        return candidates if self.options.chunks else first_of_each_parent(candidates)
