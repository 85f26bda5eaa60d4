"""The read path's steps, in order. Each takes a batch of queries, and makes one round trip for them all."""

from collections.abc import Sequence

from fdidx.query.blend import authority_weights
from fdidx.query.candidates import Candidate
from fdidx.query.fetch import fetch
from fdidx.query.hits import Hit, SearchResult
from fdidx.query.options import DEEPEST
from fdidx.query.parents import first_of_each_parent
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.query.retrieve import retrieve


def search(plan: SearchPlan, queries: Sequence[Query]) -> list[SearchResult]:
    """Each prepared query's page of hits."""
    options = plan.options
    depth = page_end = options.offset + options.size
    if plan.blend and (options.explain or not plan.rescores_on_server):
        depth = max(depth, options.window)
    rankings = _rankings(plan, queries, depth, page_end)
    pages = [first_of_each_parent(ranking)[options.offset : page_end] for ranking in rankings]
    fetch(plan, queries, pages)
    return [_result(plan, page, ranking) for page, ranking in zip(pages, rankings, strict=True)]


def _rankings(plan: SearchPlan, queries: Sequence[Query], depth: int, parents: int) -> list[list[Candidate]]:
    """Each query's blended candidates, from deep enough to come from so many parents."""
    rankings = retrieve(plan, queries, depth)
    if plan.blend:
        fetch(plan, queries, [candidates[: plan.blend.window] for candidates in rankings])
        rankings = [plan.blend.rerank(candidates) for candidates in rankings]
    short = [n for n, each in enumerate(rankings) if len(each) >= depth and len(first_of_each_parent(each)) < parents]
    if short and depth < DEEPEST:
        deeper = _rankings(plan, [queries[n] for n in short], min(depth * 3, DEEPEST), parents)
        for n, ranking in zip(short, deeper, strict=True):
            rankings[n] = ranking
    return rankings


def _result(plan: SearchPlan, page: list[Candidate], ranking: list[Candidate]) -> SearchResult:
    options, blend = plan.options, plan.blend
    authority = authority_weights(plan.profile, options.authority)
    hits = [
        Hit.of(candidate, rank, plan.profile, authority, with_claims=options.explain)
        for rank, candidate in enumerate(page, options.offset + 1)
    ]
    if options.explain:
        unblended = first_of_each_parent(sorted(ranking, key=lambda candidate: -candidate.base_score))
        base_ranks = {(candidate.index, candidate.parent): rank for rank, candidate in enumerate(unblended, 1)}
        for hit, candidate in zip(hits, page, strict=True):
            hit.base_rank = base_ranks[candidate.index, hit.id]
    scale = blend.scale if blend and not blend.minmax else None
    return SearchResult(hits, plan.mode, options.weight, options.window, scale, blend)
