"""The pieces of a request. Searches, `Index.rescore` and the stored templates are all made of these.

Values are typed loosely where a template puts a parameter in their place.
"""

from fdidx.cluster.profile import Profile, VectorField
from fdidx.errors import FdidxError
from fdidx.query.options import Mode, SearchOptions
from fdidx.records import Json

CANDIDATES = 100
"""k-NN's `k`. It is also HNSW's search width, so it decides how surely the window is the true top 20."""
# Both chosen on the tuning half of the benchmark's queries.
BM25_GAIN = 0.6
HYBRID_SCALE = 0.075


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


def unit_of_z(profile: Profile, plain: Mode) -> float:
    """What a unit of Z is worth beside the scores of a plain mode."""
    return {"bm25": BM25_GAIN / 6 * profile.contrast, "hybrid": HYBRID_SCALE * profile.contrast}.get(
        plain, profile.scale
    )


def fd_script(
    profile: Profile, options: SearchOptions, plain: Mode, *, base: float = 0.0, weight: object = 0.5
) -> Json:
    """The rescorer. Left at its defaults, it returns FD*_rescaled."""
    authority = profile.authority if options.authority else {}
    params: Json = {"base": base, "weight": weight, "authority": authority}
    if options.rescale == "minmax":
        ends = [z * authority.get(source, 1.0) for source, pair in profile.z_ranges.items() for z in pair]
        params |= {"low": min(ends, default=0.0), "high": max(ends, default=0.0)}
    else:
        params["scale"] = unit_of_z(profile, plain) if options.scale is None else options.scale
    return _script(profile, "rescorer", params)


def rescore(
    profile: Profile, options: SearchOptions, *, multiply: bool, weight: object = None, only: Json | None = None
) -> Json:
    """Neither form can lower a score, so hits past the window stay below it and pages do not overlap.

    Added to (1 + cosine) / 2, the score is (blend / (1 - weight) + 1) / 2: the blend plus 0.5 by default.
    BM25 is multiplied, since the size of its scores changes with the query and the version.
    """
    weight = options.weight if weight is None else weight
    if multiply:
        script = fd_script(profile, options, "bm25", base=1.0, weight=weight)
    else:
        script = fd_script(profile, options, "cosine", weight=weight)
    return {
        "window_size": options.window,
        "query": {
            "rescore_query": _scored_by(script, only or {"match_all": {}}),
            "query_weight": 1.0,
            "rescore_query_weight": 1.0 if multiply else 0.5,
            "score_mode": "multiply" if multiply else "total",
        },
    }


def source_filter(profile: Profile, claims: bool = False) -> Json:
    hidden = [profile.vector.name] if profile.vector else []
    return {"excludes": [*hidden, "fd.tags", *([] if claims else ["fd.claims"])]}
