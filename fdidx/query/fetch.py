"""The last step: getting the documents that the first pass left behind."""

import logging
from collections.abc import Sequence

from fdidx.cluster.index_client import Request
from fdidx.query import requests
from fdidx.query.candidates import Candidate
from fdidx.query.mapped_fields import all_of
from fdidx.query.options import DEEPEST
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query

log = logging.getLogger(__name__)

# On OpenSearch 2, a role that hides `fd` leaves it in the mapping, so the two causes look alike.
_NO_FIGURES = "This user cannot see fd.z in any document of %s. Run `enrich()`, or let its role read the fd fields."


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
    lacks_figures = any(lists) and not any(each.fd for candidates in lists for each in candidates)
    if plan.blend and lacks_figures and _are_hidden(plan, [each.id for candidates in lists for each in candidates]):
        log.warning(_NO_FIGURES, plan.index.name)
    return [[each for each in candidates if each.source is not None] for candidates in lists]


def _are_hidden(plan: SearchPlan, ids: list[str]) -> bool:
    """Whether hits that show no figures have them in the index, or no document has."""
    has_figures = {"exists": {"field": "fd.token_count"}}
    return not plan.index.has_any(has_figures) or plan.index.has_any(all_of(has_figures, {"ids": {"values": ids}}))


def _request(plan: SearchPlan, query: Query, ids: list[str]) -> Request:
    """An id can be on several shards, by routing or behind an alias, and be another tenant's there."""
    wanted = all_of({"ids": {"values": ids}}, *([plan.filter] if plan.filter else []))
    size = min(len(ids) * plan.shards, DEEPEST)
    body = {"query": wanted} | requests.documents_with_cosines(plan, query, size)
    return Request(body, requests.url_params(plan, query))
