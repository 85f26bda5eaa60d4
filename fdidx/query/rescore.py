"""Adding FD* to a request that the user wrote."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from numpy.typing import ArrayLike

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.errors import FdidxError
from fdidx.query import clauses
from fdidx.query.blend import Blend
from fdidx.query.modes import BM25, COSINE
from fdidx.query.options import SearchOptions
from fdidx.query.queries import checked_vector
from fdidx.records import Json

_REFUSED = {
    "collapse": "OpenSearch cannot rescore with `collapse`. Drop it, and collapse the hits afterwards",
    "search_after": "OpenSearch cannot rescore with `search_after`. Page with `from`",
    "rescore": "it has a `rescore` already, whose scores are on an unknown scale. Keep one of the two",
}
_BY_SCORE = ("_score", {"_score": "desc"}, {"_score": {"order": "desc"}})
_VECTOR_QUERIES = ("knn", "neural")
_NEURAL_K = 10


class _VectorSearch(NamedTuple):
    field: str
    params: Json
    is_script: bool


def rescored(layout: Layout, request: Json, vector: ArrayLike | None, options: SearchOptions) -> Json:
    """A copy of a k-NN, neural, BM25 or hybrid request, with the rescorer."""
    body = copy.deepcopy(request)
    _refuse_unsound(body)
    body.pop("sort", None)
    query, is_hybrid = body["query"], "hybrid" in body["query"]
    if search := _vector_search(query):
        first_pass = COSINE
        _score_by_cosine(layout.profile, body, search, vector)
    elif not is_hybrid and any(_vector_clauses(query)):
        raise _unsound(_why_not_cosine(query))
    elif options.rescale == "minmax" or vector is not None:
        raise _unsound("its scores are multiplied, whatever their scale, so neither `vector` nor minmax applies")
    else:
        first_pass = BM25  # A hybrid query has each of its own rescored in this way, before they are fused.
    for search in filter(None, map(_vector_search, query["hybrid"].get("queries", ()) if is_hybrid else [query])):
        _reach(search, options.window)
    blend = Blend.of(layout.profile, replace(options, window=clauses.shard_window(layout, options.window)), first_pass)
    return body | {"rescore": clauses.rescore(layout.profile, blend)}


def _why_not_cosine(query: Json) -> str:
    if _only_scoring_clause(query)[0] == "nested":
        return "its vectors are in a nested field, and FD* is of whole documents. Index each passage as a document"
    return "it mixes a vector score with others. Use the mode hybrid-fd or a hybrid query, or make them filters"


def _reach(search: _VectorSearch, window: int) -> None:
    """Have a vector search find a whole window, unless it goes by distance."""
    if not search.is_script and search.params.keys().isdisjoint(("min_score", "max_distance")):
        search.params["k"] = max(int(search.params.get("k", _NEURAL_K)), window)


def _refuse_unsound(body: Json) -> None:
    query = body.get("query")
    if not isinstance(query, dict) or not query:
        raise _unsound("it has no `query`, so there is no ranking to blend with")
    for key, why in _REFUSED.items():
        if key in body:
            raise _unsound(why)
    sort = body.get("sort", [])
    if any(order not in _BY_SCORE for order in (sort if isinstance(sort, list) else [sort])):
        raise _unsound("OpenSearch cannot rescore with a `sort`. Drop it")


def _vector_search(query: Json) -> _VectorSearch | None:
    """The vector search that alone scores a query, if one does."""
    kind, clause = _only_scoring_clause(query)
    if kind in _VECTOR_QUERIES:
        ((field, params),) = clause.items()
        return _VectorSearch(field, params, is_script=False)
    if kind == "script_score" and clause["script"].get("source") == "knn_score":
        params = clause["script"]["params"]
        return _VectorSearch(params["field"], params, is_script=True)
    return None


def _score_by_cosine(profile: Profile, body: Json, search: _VectorSearch, vector: ArrayLike | None) -> None:
    """Change a request so that its hits are scored (1 + cosine) / 2."""
    field = clauses.vector_field(profile)
    if search.field != field.name:
        raise _unsound(
            f"it searches {search.field}, and FD* is set up for {field.name}. Run `enrich(vector_field=...)`"
        )
    boosted = any(node.get("boost", 1) != 1 for node in _objects(body["query"]))
    if field.scores_cosine and not search.is_script and not boosted:
        return
    if vector is None:
        vector = search.params.get("vector", search.params.get("query_value"))
    if vector is None:
        raise _unsound("its score is not the cosine, and it holds no vector to compute that. Pass `vector`")
    if "min_score" in body:
        raise _unsound("its `min_score` would apply to the cosine. Move it into the k-NN clause")
    body["query"] = clauses.by_cosine(profile, body["query"], checked_vector(profile, vector).tolist())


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
