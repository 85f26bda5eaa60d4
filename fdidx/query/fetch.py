"""The last step: getting the documents that the first pass left behind."""

from collections.abc import Sequence

from fdidx.cluster.index_client import Request
from fdidx.errors import FdidxError
from fdidx.query import requests
from fdidx.query.candidates import Candidate
from fdidx.query.modes import FirstPass
from fdidx.query.options import DEEPEST
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query


def fetched(plan: SearchPlan, queries: Sequence[Query], lists: Sequence[list[Candidate]]) -> list[list[Candidate]]:
    """Each query's candidates with their documents, if the plan wants those, in at most one round trip.

    One that has been deleted since the first pass, or no longer passes the filter, is left out.
    """
    if not plan.with_documents:
        return list(lists)
    asked, wanted = [], []
    for query, candidates in zip(queries, lists, strict=True):
        if lacking := {each.key: each for each in candidates if each.source is None}:
            asked.append(_request(plan, query, [name for _, name in lacking]))
            wanted.append(lacking)
    for lacking, hits in zip(wanted, plan.index.search_all(asked), strict=True):
        for whole in (Candidate.of(hit, 0.0) for hit in hits):
            if candidate := lacking.get(whole.key):
                candidate.source, candidate.fd = whole.source, whole.fd
                candidate.cosine = candidate.cosine if whole.cosine is None else whole.cosine
    if plan.blend and any(lists) and not any(each.fd for candidates in lists for each in candidates):
        _refuse_if_hidden(plan)
    return [[each for each in candidates if each.source is not None] for candidates in lists]


def hidden_figures(index: str, first_pass: FirstPass) -> FdidxError:
    return FdidxError(
        f"This user cannot see fd.z in {index}, so FD* would do nothing. Add fd and fd.* to the fields that its role "
        f"may read, or use `mode='{first_pass.plain_mode}'`."
    )


def _refuse_if_hidden(plan: SearchPlan) -> None:
    """A role can take `fd` out of `_source`, and leave it in the mapping."""
    body = {"size": 1, "query": {"exists": {"field": "fd.z"}}, "_source": ["fd.z"], "track_total_hits": 1}
    if any("fd" not in hit["_source"] for hit in plan.index.search(body)["hits"]["hits"]):
        raise hidden_figures(plan.index.name, plan.first_pass)


def _request(plan: SearchPlan, query: Query, ids: list[str]) -> Request:
    """An id can be on several shards, by routing or behind an alias, and be another tenant's there."""
    wanted = {"bool": {"filter": [{"ids": {"values": ids}}, *([plan.filter] if plan.filter else [])]}}
    size = min(len(ids) * plan.shards, DEEPEST)
    body = {"query": wanted} | requests.documents_with_cosines(plan, query, size)
    return Request(body, requests.url_params(plan, query))
