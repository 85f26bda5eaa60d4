"""Contexts from an index: by one of fdidx's modes, or by the user's own request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fdidx.cluster.profile import Profile
from fdidx.errors import FdidxError
from fdidx.query import clauses
from fdidx.query.blend import authority_weights
from fdidx.query.candidates import Candidate
from fdidx.query.corrections import correct
from fdidx.query.hits import Hit
from fdidx.query.options import SearchOptions
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query, checked_text
from fdidx.query.search import pages, ranked
from fdidx.query.searcher import Searcher
from fdidx.quoting.chunks import MOST_TEXTS, Chunk
from fdidx.quoting.context import Context, check_words, quoted
from fdidx.records import Json

SIZE = 30
"""How many chunks a context draws on."""
_ONE_PARENTS_SHARE = 0.75


def contexts(searcher: Searcher, queries: Sequence[Query], options: SearchOptions, words: int) -> dict[str, Context]:
    """Each query's context, by its id."""
    check_words(words)
    found = retrieved(searcher, queries, options)
    return {query.id: quoted(query.text, found[query.id], words) for query in queries}


def retrieved(searcher: Searcher, queries: Sequence[Query], options: SearchOptions) -> dict[str, list[Chunk]]:
    """The chunks that each query's context draws on, the best first."""
    if options.size > MOST_TEXTS:
        raise FdidxError(f"A context's `size` must be at most {MOST_TEXTS:,}.")
    for query in queries:
        checked_text(query.text)
    has_vectors = searcher.layout.profile.vector and searcher.has_vectors(queries)
    mode = options.mode or ("hybrid-fd" if has_vectors else "bm25-fd")
    plan = searcher.plan(queries, replace(options, mode=mode, chunks=True), with_documents=True)
    return searcher.in_batches(_chunks, plan, queries)


def by_request(searcher: Searcher, question: str, request: Json, words: int) -> Context:
    """The context from the hits of a request, which is sent as it is but for the fields that it returns."""
    check_words(words)
    question, profile = checked_text(question), searcher.layout.profile
    if not isinstance(request, dict) or "query" not in request:
        raise FdidxError("`request` must be the body of a search, with a `query`.")
    body = {"size": SIZE} | request | {"_source": clauses.source_filter(profile)}
    body.pop("stored_fields", None)
    candidates = [Candidate.of(hit, 0.0) for hit in searcher.index.search_as_given(body)]
    for candidate in candidates:
        correct(candidate, profile)
    return quoted(question, _as_chunks(profile, SearchOptions(), candidates), words)


def _chunks(plan: SearchPlan, queries: Sequence[Query]) -> list[list[Chunk]]:
    size = plan.options.size
    if plan.profile.parent_field or plan.profile.owned:
        found = pages(plan, queries, _ranked_deeper, partial(_uncrowded, size=size))
    else:
        found = pages(plan, queries, ranked, lambda ranking: ranking[:size])
    return [_as_chunks(plan.profile, plan.options, page) for page, _ in found]


def _ranked_deeper(plan: SearchPlan, queries: Sequence[Query]) -> list[list[Candidate]]:
    deeper = replace(plan.options, size=max(plan.options.size, plan.k))
    return ranked(replace(plan, options=deeper, with_documents=False), queries)


def _uncrowded(ranking: list[Candidate], size: int) -> list[Candidate]:
    """The first candidates, where one long document leaves some room for others."""
    counts = Counter[tuple[str, str]]()
    first: list[Candidate] = []
    later: list[Candidate] = []
    for candidate in ranking:
        counts[candidate.parent_key] += 1
        (later if counts[candidate.parent_key] > max(_ONE_PARENTS_SHARE * size, 1) else first).append(candidate)
    return (first + later)[:size]


def _as_chunks(profile: Profile, options: SearchOptions, candidates: list[Candidate]) -> list[Chunk]:
    authority = authority_weights(profile, options.authority)
    return [
        Chunk.of_hit(Hit.of(candidate, rank, profile, authority, options), candidate.index, profile)
        for rank, candidate in enumerate(candidates, 1)
    ]
