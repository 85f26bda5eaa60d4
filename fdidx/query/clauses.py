"""The pieces of a request. Searches, `Index.rescore` and the stored templates are all made of these.

Values are typed loosely where a template puts a parameter in their place.
"""

from fdidx.cluster.profile import Profile, VectorField
from fdidx.errors import FdidxError
from fdidx.query.blend import Blend
from fdidx.records import Json

CANDIDATES = 100
"""k-NN's `k`. It is also HNSW's search width, so it decides how surely the window is the true top 20."""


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


def words(profile: Profile, text: str, filter: object = None) -> Json:
    """BM25 over the title and the text."""
    fields = [field for field in (profile.title_field, profile.text_field) if field]
    match = {"multi_match": {"query": text, "fields": fields, "tie_breaker": 0.5}}
    return {"bool": {"must": match, "filter": filter}} if filter else match


def by_cosine(profile: Profile, query: object, vector: object) -> Json:
    """The documents that a query matches, scored (1 + cosine) / 2."""
    field = vector_field(profile)
    part = "exact" if field.space == "exact" else "cosine"
    return _scored_by(_script(profile, part, {"field": field.name, "vector": vector}), query)


def nearest(profile: Profile, vector: object, k: object, filter: object = None) -> Json:
    """The nearest documents, scored (1 + cosine) / 2 whatever the index's space."""
    field = vector_field(profile)
    if field.space == "exact":
        return by_cosine(profile, filter or {"match_all": {}}, vector)
    knn = {"knn": {field.name: {"vector": vector, "k": k} | ({"filter": filter} if filter else {})}}
    return knn if field.scores_cosine else by_cosine(profile, knn, vector)


def cosine_of(score: float) -> float:
    """The cosine that a score of `nearest` or `by_cosine` stands for."""
    return 2 * score - 1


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


def source_filter(profile: Profile, claims: bool = False) -> Json:
    """Leaves out the vector and what else is long and of no use to a reader."""
    hidden = [profile.vector.name] if profile.vector else []
    return {"excludes": [*hidden, "fd.tags", *([] if claims else ["fd.claims"])]}
