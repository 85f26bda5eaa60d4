"""The last step: getting the documents that the first pass left behind."""

from collections.abc import Sequence

from fdidx.cluster.index_client import Request
from fdidx.query import requests
from fdidx.query.candidates import Candidate
from fdidx.query.options import DEEPEST
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query


def fetch(plan: SearchPlan, queries: Sequence[Query], lists: Sequence[list[Candidate]]) -> None:
    """Give each query's candidates their documents, if the plan wants those, in at most one round trip."""
    if not plan.with_documents:
        return
    asked, wanted = [], []
    for query, candidates in zip(queries, lists, strict=True):
        if lacking := {each.key: each for each in candidates if each.source is None}:
            ids = {"ids": {"values": [name for _, name in lacking]}}
            size = min(len(lacking) * plan.shards, DEEPEST)  # Indexes behind one alias can share an id.
            body = {"query": ids} | requests.documents_with_cosines(plan, query, size)
            asked.append(Request(body, requests.url_params(plan, query)))
            wanted.append(lacking)
    for lacking, hits in zip(wanted, plan.index.search_all(asked), strict=True):
        for fetched in (Candidate.of(hit, 0.0) for hit in hits):
            if candidate := lacking.get(fetched.key):
                candidate.source, candidate.fd = fetched.source, fetched.fd
                candidate.cosine = candidate.cosine if fetched.cosine is None else fetched.cosine
