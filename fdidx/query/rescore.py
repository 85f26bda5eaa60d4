"""Adding FD* to a request that the user wrote."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from numpy.typing import ArrayLike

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
    "query.hybrid": "`hybrid` rescores each list before fusing them. Use the mode hybrid-fd",
}
_BY_SCORE = ("_score", {"_score": "desc"}, {"_score": {"order": "desc"}})
_VECTOR_QUERIES = ("knn", "neural")


class _VectorSearch(NamedTuple):
    field: str
    params: Json
    is_script: bool


def rescored(profile: Profile, request: Json, vector: ArrayLike | None, options: SearchOptions) -> Json:
    """A copy of a k-NN, neural or BM25 request, with the rescorer."""
    body = copy.deepcopy(request)
    _refuse_unsound(body)
    body.pop("sort", None)
    if search := _vector_search(body["query"]):
        first_pass = COSINE
        _score_by_cosine(profile, body, search, vector, options.window)
    elif any(_vector_clauses(body["query"])):
        raise _unsound("it mixes a vector score with others. Use the mode hybrid-fd, or make them filters")
    elif options.rescale == "minmax" or vector is not None:
        raise _unsound("it is not a vector query, so neither `vector` nor minmax applies")
    else:
        first_pass = BM25
    return body | {"rescore": clauses.rescore(profile, Blend.of(profile, options, first_pass))}


def _refuse_unsound(body: Json) -> None:
    query = body.get("query")
    if not isinstance(query, dict) or not query:
        raise _unsound("it has no `query`, so there is no ranking to blend with")
    for key, why in _REFUSED.items():
        if key in body or key.removeprefix("query.") in query:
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


def _score_by_cosine(
    profile: Profile, body: Json, search: _VectorSearch, vector: ArrayLike | None, window: int
) -> None:
    """Change a request so that it finds a whole window, scored (1 + cosine) / 2."""
    field = clauses.vector_field(profile)
    if search.field != field.name:
        raise _unsound(
            f"it searches {search.field}, and FD* is set up for {field.name}. Run `enrich(vector_field=...)`"
        )
    if "k" in search.params:
        search.params["k"] = max(search.params["k"], window)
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
