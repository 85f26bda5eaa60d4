"""The pieces of a request. Searches, `Index.rescore` and the stored templates are all made of these.

Values are typed loosely where a template puts a parameter in their place.
"""

import math

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile, VectorField
from fdidx.errors import FdidxError
from fdidx.query.blend import Blend
from fdidx.records import Json

CANDIDATES = 100
"""k-NN's `k`. It is also HNSW's search width, so it decides how surely the window is the true top 20."""
BY_WORDS_ALONE = 50
"""How many more candidates a hybrid takes from BM25."""
WORDS_WEIGHT = 3.0
"""What ln(1 + BM25) is worth in a hybrid, in deviations of the cosine. Chosen on the benchmark's tuning half."""
_ABOVE_ANY_BM25 = 1e6
_NEXT_TO_NOTHING = 1e-14


def stored_id(name: str, part: str) -> str:
    return f"fdidx-{name}-{part}"


def _script(profile: Profile, part: str, params: Json) -> Json:
    return {"id": stored_id(profile.names[0], part), "params": params}


def _scored_by(script: Json, query: object) -> Json:
    # Unlike a script_score query, this is allowed where expensive queries are turned off.
    return {"function_score": {"query": query, "script_score": {"script": script}, "boost_mode": "replace"}}


def vector_field(profile: Profile) -> VectorField:
    if not profile.vector:
        raise FdidxError("This index has no vector field. Use `mode='bm25-fd'` or `mode='bm25'`.")
    return profile.vector


def words(profile: Profile, text: str, filter: object = None, *, summed: bool = False) -> Json:
    """BM25 over the title and the text. If they are simply `summed`, Lucene can skip most of the matches."""
    fields = [field for field in (profile.title_field, profile.text_field) if field]
    how = {"type": "most_fields"} if summed else {"tie_breaker": 0.5}
    match = {"multi_match": {"query": text, "fields": fields, **how}}
    return {"bool": {"must": match, "filter": filter}} if filter else match


def cosine_script(profile: Profile, vector: object) -> Json:
    """Returns (1 + cosine) / 2."""
    field = vector_field(profile)
    return _script(profile, "exact" if field.space == "exact" else "cosine", {"field": field.name, "vector": vector})


def by_cosine(profile: Profile, query: object, vector: object) -> Json:
    """The documents that a query matches, scored (1 + cosine) / 2."""
    return _scored_by(cosine_script(profile, vector), query)


def nearest(profile: Profile, vector: object, k: object, filter: object = None) -> Json:
    """The nearest documents, scored (1 + cosine) / 2 whatever the index's space."""
    field = vector_field(profile)
    if not field.has_graph or (filter and not field.graph_takes_filters):
        return by_cosine(profile, filter or {"match_all": {}}, vector)
    knn = {"knn": {field.name: {"vector": vector, "k": k} | ({"filter": filter} if filter else {})}}
    return knn if field.scores_cosine else by_cosine(profile, knn, vector)


def hybrid(profile: Profile, text: str, vector: object, k: object, depth: object, filter: object = None) -> Json:
    """The `query` and `rescore` of a request whose first `depth` hits score (1 + fused) / 2.

    The query only gathers them: the `k` nearest, and then the best by words. The scripts run in the rescore, so
    their cost does not grow with the index. Later hits keep their order, with scores of about 0.
    """
    if not vector_field(profile).has_graph:
        return {"query": _fused(profile, text, vector, filter), "rescore": []}
    by_vector = {"constant_score": {"filter": nearest(profile, vector, k, filter), "boost": _ABOVE_ANY_BM25}}
    either = {"bool": {"should": [by_vector, words(profile, text, filter, summed=True)]}}
    if filter and not vector_field(profile).graph_takes_filters:
        either = _fused(profile, text, vector, filter)
    fusion = {"rescore_query": _fused(profile, text, vector), "query_weight": _NEXT_TO_NOTHING}
    return {"query": either, "rescore": [{"window_size": depth, "query": fusion}]}


def _fused(profile: Profile, text: str, vector: object, filter: object = None) -> Json:
    """The logarithm makes the size of BM25's scores hardly matter, so nothing need be normalised across hits."""
    weight = WORDS_WEIGHT * profile.deviation / 2
    logarithm = {"source": "params.weight * Math.log1p(_score)", "params": {"weight": weight}}
    by_words = _scored_by(logarithm, words(profile, text, filter))
    return {"bool": {"should": [by_cosine(profile, filter or {"match_all": {}}, vector), by_words]}}


def fd_script(profile: Profile, blend: Blend, *, base: float = 0.0, weight: object = 0.5) -> Json:
    """The rescorer's script. Left at its defaults, it returns FD*_rescaled."""
    return _script(profile, "rescorer", {"base": base, "weight": weight, **blend.script_params()})


def rescore(profile: Profile, blend: Blend, *, weight: object = None, only: Json | None = None) -> Json:
    """A request's `rescore`, of the whole window or of `only` those hits in it that match a query.

    Neither form can lower a score, so hits past the window stay below it and pages do not overlap.
    Added to (1 + cosine) / 2, the score is (blend / (1 - weight) + 1) / 2: the blend plus 0.5 by default.
    """
    base, share, mode = (1.0, 1.0, "multiply") if blend.multiplies else (0.0, 0.5, "total")
    script = fd_script(profile, blend, base=base, weight=blend.weight if weight is None else weight)
    return {
        "window_size": blend.window,
        "query": {
            "rescore_query": _scored_by(script, only or {"match_all": {}}),
            "query_weight": 1.0,
            "rescore_query_weight": share,
            "score_mode": mode,
        },
    }


def shard_window(layout: Layout, window: int) -> int:
    """A `window_size`, which is per shard, that rescores about the same hits as a window over the whole index.

    It is a shard's expected share of them, and one standard deviation more. Documents spread evenly over the shards
    of an index, but not over the indexes of an alias.
    """
    share = 1 / min(index.shards for index in layout.indexes)
    return math.ceil(window * share + math.sqrt(window * share * (1 - share)))


def then_rescore(body: Json, last: Json) -> Json:
    """A request with one more rescore, after any that `hybrid` gave it."""
    return body | {"rescore": [*body["rescore"], last] if "rescore" in body else last}


def source_filter(profile: Profile, claims: bool = False) -> Json:
    """Leaves out the vector and what else is long and of no use to a reader."""
    hidden = [profile.vector.name] if profile.vector else []
    return {"excludes": [*hidden, "fd.tags", *([] if claims else ["fd.claims"])]}
