"""The requests that a plan makes for a query."""

import hashlib

import numpy as np

from fdidx.query import clauses
from fdidx.query.candidates import ID_FIELDS, RANKING_FIELDS
from fdidx.query.options import DEEPEST
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.records import Json


def first_pass(plan: SearchPlan, query: Query, k: int) -> Json:
    """The part of a request that finds and scores the candidates."""
    profile = plan.profile
    if plan.first_pass.is_fused:
        depth = min(k + clauses.BY_WORDS_ALONE, DEEPEST)
        return clauses.hybrid(profile, query.text, query.vector, k, depth, plan.filter)
    if plan.first_pass.by_vector:
        return {"query": clauses.nearest(profile, query.vector, k, plan.filter)}
    return {"query": clauses.words(profile, query.text, plan.filter)}


def documents(plan: SearchPlan, size: int) -> Json:
    """The part of a request that asks for hits with their documents."""
    source = clauses.source_filter(plan.profile, claims=plan.options.explain)
    return {"size": size, "track_total_hits": size, "_source": source}


def documents_with_cosines(plan: SearchPlan, query: Query, size: int) -> Json:
    """The same, with each hit's cosine where its score does not tell that."""
    if not plan.first_pass.is_fused:
        return documents(plan, size)
    cosine = {"script": clauses.cosine_script(plan.profile, query.vector)}
    return documents(plan, size) | {"script_fields": {"fd_cosine": cosine}}


def ranking_only(plan: SearchPlan, size: int, *, with_ids: bool) -> Json:
    """The part that asks for hits without their documents. Without ids too, no stored block is unpacked."""
    fields = RANKING_FIELDS + (ID_FIELDS if plan.profile.owned else [])
    if plan.profile.parent_field:
        fields = [*fields, "fd.document"]
    body = {"size": size, "track_total_hits": size, "_source": False, "docvalue_fields": fields}
    return body if with_ids else body | {"stored_fields": "_none_"}


def without_doc_values(body: Json) -> Json:
    """The same fields out of `_source`, for a copy in which OpenSearch has mapped them as text."""
    kept = {key: value for key, value in body.items() if key not in ("docvalue_fields", "stored_fields")}
    return kept | {"fields": body["docvalue_fields"]}


def url_params(plan: SearchPlan, query: Query) -> dict[str, str]:
    # Replicas differ in their graphs and tie order, so every page of a query must ask the same ones.
    key = np.asarray(query.vector).tobytes() if plan.first_pass.by_vector else query.text.encode()
    params = {"preference": hashlib.md5(key, usedforsecurity=False).hexdigest()[:8]}
    if plan.first_pass.by_words and plan.shards > 1:
        params["search_type"] = "dfs_query_then_fetch"  # So that BM25 has the whole index's statistics.
    return params
