"""A search as a request that any client can send."""

import orjson

from fdidx.cluster.client import dumps
from fdidx.query import clauses, requests
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.query.retrieve import retrieve
from fdidx.records import Json


def request(plan: SearchPlan, query: Query) -> Json:
    """One request that ranks as the search does. A hybrid, which is fused here, gives its two."""
    if plan.first_pass.is_fused:
        queries = requests.first_pass_queries(plan, query, plan.k)
        body = {"fused_by_the_client": [requests.ranking_body(plan, each, plan.k, with_ids=True) for each in queries]}
    else:
        body = _rescored_body(plan, query)
    return dict(orjson.loads(dumps(body)))  # With no arrays in it.


def _rescored_body(plan: SearchPlan, query: Query) -> Json:
    options = plan.options
    (first_pass,) = requests.first_pass_queries(plan, query, max(plan.k, options.offset + options.size))
    body = requests.documents_body(plan, first_pass, options.size) | {"from": options.offset}
    if plan.blend:
        window = None
        if not plan.rescores_on_server:  # Each shard would take a window of its own, so name the true one.
            (candidates,) = retrieve(plan, [query], options.window)
            window = {"ids": {"values": [candidate.id for candidate in candidates]}}
        body["rescore"] = clauses.rescore(plan.profile, plan.blend, only=window)
    return body
