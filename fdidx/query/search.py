"""The read path's steps, in order. Each takes a batch of queries, and makes one round trip for them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

from fdidx.query.blend import authority_weights
from fdidx.query.candidates import Candidate
from fdidx.query.corrections import correct
from fdidx.query.fetch import fetched
from fdidx.query.hits import Hit, SearchResult
from fdidx.query.options import DEEPEST
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.query.retrieve import retrieve


def search(plan: SearchPlan, queries: Sequence[Query]) -> list[SearchResult]:
    """Each prepared query's page of hits."""
    start, end = plan.options.offset, plan.options.offset + plan.options.size
    found = pages(plan, queries, ranked, lambda ranking: plan.hits_among(ranking)[start:end])
    return [_result(plan, page, ranking) for page, ranking in found]


def pages(
    plan: SearchPlan,
    queries: Sequence[Query],
    rank: Callable[[SearchPlan, Sequence[Query]], list[list[Candidate]]],
    choose: Callable[[list[Candidate]], list[Candidate]],
) -> list[tuple[list[Candidate], list[Candidate]]]:
    """For each query, the candidates that are chosen from its ranking, with their documents; and that ranking.

    If one of them turns out to be retracted or edited, its query is ranked again, with the whole window checked.
    """
    rankings = rank(plan, queries)
    found = list(zip(fetched(plan, queries, list(map(choose, rankings))), rankings, strict=True))
    for place, (page, _) in enumerate(found):
        corrected = [each for each in page if correct(each, plan.profile)]
        if corrected and plan.blend and not plan.checks_window:
            (found[place],) = pages(replace(plan, checks_window=True), [queries[place]], rank, choose)
    return found


def ranked(plan: SearchPlan, queries: Sequence[Query]) -> list[list[Candidate]]:
    """Each query's blended chunks, as far as the end of its page or further."""
    options = plan.options
    depth = hits = options.offset + options.size
    if plan.blend and (options.explain or not plan.rescores_on_server):
        depth = max(depth, options.window)
    if plan.counts_parents:
        hits = max(hits, options.window + 1) if plan.blend else hits  # One more shows where the window ends.
        depth = max(hits, plan.k)
    rankings = _deep_enough(plan, queries, depth, hits)
    if not plan.blend:
        return rankings
    if plan.checks_window:
        windows = [candidates[: plan.window_end(candidates)] for candidates in rankings]
        for candidate in chain(*fetched(replace(plan, with_documents=True), queries, windows)):
            correct(candidate, plan.profile)
    return [plan.blend.rerank(candidates, plan.window_end(candidates)) for candidates in rankings]


def _deep_enough(plan: SearchPlan, queries: Sequence[Query], depth: int, hits: int) -> list[list[Candidate]]:
    """Each query's first pass, from deep enough to give so many hits."""
    lists = retrieve(plan, queries, depth)
    short = [n for n, each in enumerate(lists) if len(each) >= depth and len(plan.hits_among(each)) < hits]
    if short and depth < DEEPEST:
        deeper = _deep_enough(plan, [queries[n] for n in short], min(depth * 3, DEEPEST), hits)
        for n, candidates in zip(short, deeper, strict=True):
            lists[n] = candidates
    return lists


def _result(plan: SearchPlan, page: list[Candidate], ranking: list[Candidate]) -> SearchResult:
    options, blend = plan.options, plan.blend
    authority = authority_weights(plan.profile, options.authority)
    hits = [
        Hit.of(candidate, rank, plan.profile, authority, options)
        for rank, candidate in enumerate(page, options.offset + 1)
    ]
    if options.explain:
        key = attrgetter("key" if options.chunks else "parent_key")
        unblended = plan.hits_among(sorted(ranking, key=lambda candidate: -candidate.base_score))
        base_ranks = {key(candidate): rank for rank, candidate in enumerate(unblended, 1)}
        for hit, candidate in zip(hits, page, strict=True):
            hit.base_rank = base_ranks[key(candidate)]
    scale = blend.scale if blend and not blend.minmax else None
    return SearchResult(hits, plan.mode, options.weight, options.window, scale, blend)
