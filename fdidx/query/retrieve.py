"""The first step: finding candidates by k-NN, BM25 or both."""

from collections.abc import Sequence
from typing import NamedTuple

from fdidx.cluster.errors import ClusterError
from fdidx.cluster.index_client import Request
from fdidx.query import clauses, requests
from fdidx.query.candidates import Candidate, cosine_of
from fdidx.query.modes import COSINE
from fdidx.query.options import DEEPEST
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.records import Json


class _Round(NamedTuple):
    """What one value of `k` found."""

    candidates: list[Candidate]
    may_have_more: bool


def retrieve(plan: SearchPlan, queries: Sequence[Query], depth: int) -> list[list[Candidate]]:
    """For each query the first `depth` candidates or more, as the start of a list that does not depend on `depth`.

    A larger `k` finds neighbours that a smaller one missed, which would shift pages. So `k` grows only
    in fixed steps, and each step adds to the end of what the last one found.
    """
    first_k = plan.k if plan.first_pass.by_vector else DEEPEST
    lists = []
    for query, last in zip(queries, _round(plan, queries, first_k, depth, plan.rescores_on_server), strict=True):
        found = {candidate.key: candidate for candidate in last.candidates}
        k = first_k
        while len(found) < depth and last.may_have_more and k < DEEPEST:
            k = min(k * 10, DEEPEST)
            (last,) = _round(plan, [query], k, depth, rescore=False)
            lowest = min(candidate.base_score for candidate in found.values())
            for candidate in last.candidates:
                if plan.first_pass.is_fused:  # Good at neither alone, it may beat some that came before it.
                    candidate.score = candidate.base_score = min(candidate.base_score, lowest)
                found.setdefault(candidate.key, candidate)
        lists.append(list(found.values()))
    return lists


def _round(plan: SearchPlan, queries: Sequence[Query], k: int, depth: int, rescore: bool) -> list[_Round]:
    size = min(depth, k)
    lists = _search(plan, queries, k, size, rescore)
    return [_Round(_candidates(plan, hits, rescore), len(hits) == size) for hits in lists]


def _search(
    plan: SearchPlan, queries: Sequence[Query], k: int, size: int, rescore: bool, with_ids: bool = False
) -> list[list[Json]]:
    """The hits of each query, in one round trip."""
    with_ids = with_ids or not plan.profile.owned
    asked = [
        Request(_body(plan, each, k, size, rescore, with_ids), requests.url_params(plan, each)) for each in queries
    ]
    try:
        lists = plan.index.search_all(asked)
    except ClusterError as error:
        if "fielddata" not in str(error) or "docvalue_fields" not in asked[0].body:
            raise
        lists = plan.index.search_all([Request(requests.without_doc_values(body), params) for body, params in asked])
    if all("_id" in hit or "fd.parent" in hit.get("fields", ()) for hits in lists for hit in hits):
        return lists
    return _search(plan, queries, k, size, rescore, with_ids=True)  # Someone else has added a document.


def _body(plan: SearchPlan, query: Query, k: int, size: int, rescore: bool, with_ids: bool) -> Json:
    body = requests.first_pass(plan, query, k)
    if plan.with_documents and not plan.counts_parents:
        body |= requests.documents_with_cosines(plan, query, size)
    else:  # Most of a parent's chunks are never shown, so their documents wait for the last step.
        body |= requests.ranking_only(plan, size, with_ids=with_ids)
    if plan.blend and rescore:
        return clauses.then_rescore(body, clauses.rescore(plan.profile, plan.blend))
    if plan.blend:
        # On several shards the same script runs over the merged hits: the true window, and still one request.
        body.setdefault("script_fields", {})["fd_rescaled"] = {"script": clauses.fd_script(plan.profile, plan.blend)}
    return body


def _candidates(plan: SearchPlan, hits: list[Json], rescored: bool) -> list[Candidate]:
    candidates = []
    for place, hit in enumerate(hits):
        score = cosine_of(hit["_score"]) if plan.first_pass.by_vector else hit["_score"]
        candidate = Candidate.of(hit, score)
        if plan.blend and rescored and place < plan.blend.window:
            candidate.fd_rescaled = plan.blend.fd_rescaled(candidate.fd)
            candidate.base_score = plan.blend.without_fd(score, candidate.fd_rescaled)
        elif "fd_rescaled" in hit.get("fields", ()):
            (candidate.fd_rescaled,) = hit["fields"]["fd_rescaled"]
        if plan.first_pass is COSINE:
            candidate.cosine = candidate.base_score
        candidates.append(candidate)
    return candidates
