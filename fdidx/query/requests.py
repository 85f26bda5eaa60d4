"""The requests that a plan makes for a query."""

import hashlib

import numpy as np

from fdidx.query import clauses
from fdidx.query.candidates import ID_FIELDS, RANKING_FIELDS
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.records import Json


def first_pass_queries(plan: SearchPlan, query: Query, k: int) -> list[Json]:
    """The k-NN query, the BM25 query, or both in that order."""
    queries = []
    if plan.first_pass.by_vector:
        queries.append(clauses.nearest(plan.profile, query.vector, k, plan.filter))
    if plan.first_pass.by_words:
        queries.append(clauses.words(plan.profile, query.text, plan.filter))
    return queries


def documents_body(plan: SearchPlan, query: Json, size: int) -> Json:
    """A request for hits with their documents."""
    source = clauses.source_filter(plan.profile, claims=plan.options.explain)
    return {"size": size, "query": query, "track_total_hits": size, "_source": source}


def ranking_body(plan: SearchPlan, query: Json, size: int, *, with_ids: bool) -> Json:
    """A request for hits without their documents. Without ids too, no stored block is unpacked."""
    fields = ID_FIELDS if plan.profile.owned else []
    if plan.profile.parent_field:
        fields = [*fields, "fd.document"]
    if not plan.with_documents or plan.counts_parents:  # No later step will bring these for the whole window.
        fields = fields + RANKING_FIELDS
    body = {"size": size, "query": query, "track_total_hits": size, "_source": False, "docvalue_fields": fields}
    return body if with_ids else body | {"stored_fields": "_none_"}


def url_params(plan: SearchPlan, query: Query) -> dict[str, str]:
    # Replicas differ in their graphs and tie order, so every page of a query must ask the same ones.
    key = np.asarray(query.vector).tobytes() if plan.first_pass.by_vector else query.text.encode()
    params = {"preference": hashlib.md5(key, usedforsecurity=False).hexdigest()[:8]}
    if plan.first_pass.by_words and plan.shards > 1:
        params["search_type"] = "dfs_query_then_fetch"  # So that BM25 has the whole index's statistics.
    return params
