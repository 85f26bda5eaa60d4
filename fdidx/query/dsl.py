"""A search as a request that any client can send."""

from dataclasses import replace

import orjson

from fdidx.cluster.client import dumps
from fdidx.query import clauses, requests
from fdidx.query.plan import SearchPlan
from fdidx.query.queries import Query
from fdidx.query.search import ranked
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
    window = None
    if plan.blend and not plan.rescores_on_server:  # The server would take another window, so name the true one.
        (candidates,) = ranked(plan, [query])
        window = [candidate.id for candidate in candidates[: plan.window_end(candidates)]]
    k = max(plan.k, options.offset + options.size, len(window or ()))
    (first_pass,) = requests.first_pass_queries(plan, query, k)
    body = requests.documents_body(plan, first_pass, options.size) | {"from": options.offset}
    if plan.blend:
        blend = replace(plan.blend, window=max(options.window, len(window or ())))
        body["rescore"] = clauses.rescore(
            plan.profile, blend, only=None if window is None else {"ids": {"values": window}}
        )
    return body
