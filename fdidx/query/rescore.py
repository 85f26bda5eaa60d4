"""Adding FD* to a request that the user wrote."""

import copy
from collections.abc import Iterator

from numpy.typing import ArrayLike

from fdidx.cluster.layout import Layout
from fdidx.errors import FdidxError
from fdidx.query import clauses
from fdidx.query.options import SearchOptions
from fdidx.query.search import checked_vector
from fdidx.records import Json

_REFUSED = {
    "collapse": "OpenSearch cannot rescore with `collapse`. Drop it, and collapse the hits afterwards",
    "search_after": "OpenSearch cannot rescore with `search_after`. Page with `from`",
    "rescore": "it has a `rescore` already, whose scores are on an unknown scale. Keep one of the two",
    "query.hybrid": "`hybrid` rescores each list before fusing them. Use the mode hybrid-fd",
}
_BY_SCORE = ("_score", {"_score": "desc"}, {"_score": {"order": "desc"}})
_VECTOR_QUERIES = ("knn", "neural")


def rescored(layout: Layout, request: Json, vector: ArrayLike | None, options: SearchOptions) -> Json:
    profile = layout.profile
    # A client may hold its vector as an array, which is copied with the rest.
    body = copy.deepcopy(request)
    query = body.get("query")
    if not isinstance(query, dict) or not query:
        raise _unsound("it has no `query`, so there is no ranking to blend with")
    for key, why in _REFUSED.items():
        if key in body or key.removeprefix("query.") in query:
            raise _unsound(why)
    sort = body.pop("sort", [])
    if any(order not in _BY_SCORE for order in (sort if isinstance(sort, list) else [sort])):
        raise _unsound("OpenSearch cannot rescore with a `sort`. Drop it")

    kind, clause = _only_scoring_clause(query)
    is_script = kind == "script_score" and clause["script"].get("source") == "knn_score"
    if kind not in _VECTOR_QUERIES and not is_script:
        if any(_vector_clauses(query)):
            raise _unsound("it mixes a vector score with others. Use the mode hybrid-fd, or make them filters")
        if options.rescale == "minmax":
            raise _unsound("minmax applies only to vector queries")
        return body | {"rescore": clauses.rescore(profile, options, multiply=True)}

    if is_script:
        name, search = clause["script"]["params"]["field"], clause["script"]["params"]
    else:
        ((name, search),) = clause.items()
    field = clauses.vector_field(profile)
    if name != field.name:
        raise _unsound(f"it searches {name}, and FD* is set up for {field.name}. Run `enrich(vector_field=...)`")
    if "k" in search:
        search["k"] = max(search["k"], options.window)
    boosted = any(node.get("boost", 1) != 1 for node in _objects(query))
    if is_script or boosted or not field.scores_cosine:
        vector = search.get("vector", search.get("query_value")) if vector is None else vector
        if vector is None:
            raise _unsound("its score is not the cosine, and it holds no vector to compute that. Pass `vector`")
        if "min_score" in body:
            raise _unsound("its `min_score` would apply to the cosine. Move it into the k-NN clause")
        body["query"] = clauses.by_cosine(profile, query, checked_vector(layout, vector).tolist())
    return body | {"rescore": clauses.rescore(profile, options, multiply=False)}


def _unsound(why: str) -> FdidxError:
    return FdidxError(f"Cannot add FD* to this request: {why}.")


def _only_scoring_clause(query: Json) -> tuple[str, Json]:
    """The query, or what a `bool` around it scores by if that is a single clause."""
    kind, clause = next(iter(query.items()))
    if kind == "bool":
        parts = (clause.get(key, []) for key in ("must", "should"))
        scoring = [each for part in parts for each in (part if isinstance(part, list) else [part])]
        if len(scoring) == 1:
            return _only_scoring_clause(scoring[0])
    return kind, clause


def _objects(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(item)


def _vector_clauses(query: Json) -> Iterator[Json]:
    for node in _objects(query):
        source = node.get("source")
        scripted = isinstance(source, str) and any(
            name in source for name in ("knn_score", "cosineSimilarity", "l2Squared", "l1Norm")
        )
        if scripted or any(isinstance(node.get(kind), dict) for kind in (*_VECTOR_QUERIES, "hybrid")):
            yield node
