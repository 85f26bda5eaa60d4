"""The way into the read path, for one query or many."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from fdidx.cluster.errors import ClusterError
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.embed import Embedder
from fdidx.errors import FdidxError
from fdidx.query import dsl
from fdidx.query.blend import Blend
from fdidx.query.conditions import Filter
from fdidx.query.filters import Filters
from fdidx.query.hits import SearchResult
from fdidx.query.modes import MODES, PLAIN, Mode
from fdidx.query.options import SearchOptions
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query, prepared
from fdidx.query.search import search
from fdidx.query.tagged_fields import TaggedFields
from fdidx.records import Json
from fdidx.streams import CORES, batched, in_threads

T = TypeVar("T")

_BATCH = 25


@dataclass(frozen=True)
class Searcher:
    index: IndexClient
    layout: Layout
    embedder: Embedder | None

    def search(self, query: Query, options: SearchOptions) -> SearchResult:
        plan = self.plan([query], options, with_documents=True)
        return search(plan, self.prepared([query], [plan.mode]))[0]

    def search_many(
        self, queries: Sequence[Query], options: SearchOptions, *, with_documents: bool
    ) -> dict[str, SearchResult]:
        """Results by query id, from several batches at once."""
        if options.explain and not with_documents:
            raise FdidxError("`explain` does not apply to a run of ids and scores. Leave it out.")
        plan = self.plan(queries, options, with_documents)
        return self.in_batches(search, plan, queries)

    def in_batches(
        self, step: Callable[[SearchPlan, list[Query]], list[T]], plan: SearchPlan, queries: Sequence[Query]
    ) -> dict[str, T]:
        """Prepare the queries and run a step on several batches at once. Returns its results by query id."""
        batches = batched(self.prepared(queries, [plan.mode]), _BATCH)
        work = partial(step, plan)
        done = in_threads(work, batches, CORES + 1) if len(queries) > _BATCH else map(work, batches)
        results = (result for batch in done for result in batch)
        return {query.id: result for query, result in zip(queries, results, strict=True)}

    def request(self, query: Query, options: SearchOptions) -> Json:
        plan = self.plan([query], options, with_documents=True)
        return dsl.request(plan, self.prepared([query], [plan.mode])[0])

    def prepared(self, queries: Sequence[Query], modes: Collection[Mode]) -> list[Query]:
        """The queries, checked and embedded once for searches in all these modes."""
        return prepared(queries, [MODES[mode] for mode in modes], self.layout, self.embedder)

    def has_vectors(self, queries: Sequence[Query]) -> bool:
        """Whether these queries can be searched by vector."""
        return self.embedder is not None or all(query.vector is not None for query in queries)

    def _default_mode(self, queries: Sequence[Query]) -> Mode:
        """The mode that `tune` has saved, if the queries come in the forms that it needs."""
        has_vectors = self.has_vectors(queries)
        has_words = all(query.text.strip() for query in queries)
        for mode, first_pass in MODES.items():
            is_possible = (has_vectors or not first_pass.by_vector) and (has_words or not first_pass.by_words)
            if mode == self.layout.profile.mode and is_possible:
                return mode
        return "fd" if has_vectors else "bm25-fd"

    def plan(self, queries: Sequence[Query], options: SearchOptions, with_documents: bool) -> SearchPlan:
        """Settle the mode, the blend and the filter for these queries."""
        mode = options.mode or self._default_mode(queries)
        options.refuse_unused([mode])
        profile, first_pass = self.layout.profile, MODES[mode]
        blend = Blend.of(profile, options, first_pass) if mode in PLAIN else None
        if blend and "fd.z" not in self.layout.fields:
            raise FdidxError(
                f"This user cannot see fd.z in {self.layout.name}, so FD* would do nothing. Add fd.* to the fields "
                f"that its role may read, or use `mode='{first_pass.plain_mode}'`."
            )
        filter = self._filter_query(options.filter)
        return SearchPlan(
            self.index, profile, self.layout.shards, options, mode, first_pass, blend, filter, with_documents
        )

    def _filter_query(self, filter: Filter) -> Json | None:
        try:
            return self._filters.query(filter)
        except ClusterError:
            raise
        except FdidxError:  # Its field may be newer than the layout.
            return Filters(self.index.layout(), TaggedFields(self.index)).query(filter)

    @cached_property
    def _filters(self) -> Filters:
        return Filters(self.layout, TaggedFields(self.index))
