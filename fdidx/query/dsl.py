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
    """One request that ranks as the search does."""
    options = plan.options
    # Where the server would take another window, the true one is named.
    window = _window_ids(plan, query) if plan.blend and not plan.rescores_on_server else None
    width = max(options.window, len(window or ()))
    first_pass = requests.first_pass(plan, query, max(plan.k, options.offset + options.size, width))
    body = first_pass | requests.documents(plan, options.size) | {"from": options.offset}
    if plan.blend:
        only = None if window is None else {"ids": {"values": window}}
        body = clauses.then_rescore(body, clauses.rescore(plan.profile, replace(plan.blend, window=width), only=only))
    return dict(orjson.loads(dumps(body)))  # With no arrays in it.


def _window_ids(plan: SearchPlan, query: Query) -> list[str]:
    """This needs neither the page nor any document."""
    bare = replace(plan, options=replace(plan.options, offset=0, size=1), with_documents=False)
    (candidates,) = ranked(bare, [query])
    return [candidate.id for candidate in candidates[: plan.window_end(candidates)]]
