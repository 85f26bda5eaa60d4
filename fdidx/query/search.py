"""One search, as a generator that yields requests and is sent their replies.

That lets the same steps run alone, or in step with many others through `_msearch`.
"""

import hashlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fdidx.cluster.layout import Layout
from fdidx.cluster.scan import values
from fdidx.embed import load_embedder
from fdidx.errors import FdidxError
from fdidx.query import clauses
from fdidx.query.filters import compile_filter
from fdidx.query.hits import Hit, SearchResult
from fdidx.query.options import DEEPEST, PLAIN, Mode, SearchOptions
from fdidx.records import Json, Vector, chunk_id

LONGEST_QUERY = 10_000

Key = tuple[str, str]


@dataclass(slots=True)
class _Candidate:
    key: Key
    hit: Hit
    source: Json | None
    fd_rescaled: float


def checked_vector(layout: Layout, vector: ArrayLike) -> Vector:
    dimension = clauses.vector_field(layout.profile).dimension
    try:
        array = np.ascontiguousarray(vector, dtype=np.float32)
    except (TypeError, ValueError):
        array = np.zeros(0, np.float32)
    if array.shape != (dimension,) or not np.isfinite(array).all() or not array.any():
        raise FdidxError(f"The query vector must be {dimension} finite numbers, not all zero.")
    return array


def embed_queries(layout: Layout, texts: Sequence[str]) -> Vector:
    clauses.vector_field(layout.profile)
    if not layout.profile.embedder:
        raise FdidxError(
            f"{layout.name} does not record its embedder. Pass `vector`, use `mode='bm25-fd'`, or name the "
            "model once with `enrich(model=...)`."
        )
    return load_embedder(layout.profile.embedder).embed(texts, query=True)


def chosen_mode(layout: Layout, options: SearchOptions, has_vector: bool) -> Mode:
    return options.mode or ("fd" if has_vector or layout.profile.embedder else "bm25-fd")


class Search:
    """`light` leaves out the documents themselves, for callers that need only ids, scores, sources and Z."""

    def __init__(
        self, layout: Layout, text: str, vector: ArrayLike | None, options: SearchOptions, light: bool = False
    ) -> None:
        self.layout, self.profile, self.options, self.light = layout, layout.profile, options, light
        self.mode = chosen_mode(layout, options, vector is not None)
        self.base = PLAIN.get(self.mode, self.mode)
        self.blends = self.mode in PLAIN
        if not text.strip() and (vector is None or self.base != "cosine"):
            raise FdidxError("The query is empty. Give some words to search for.")
        if len(text) > LONGEST_QUERY:
            raise FdidxError(f"The query has {len(text):,} characters; the limit is {LONGEST_QUERY:,}.")
        if options.rescale == "minmax" and self.blends and self.mode != "fd":
            raise FdidxError("`rescale='minmax'` applies only to `mode='fd'`.")
        self.text = text = text.encode(errors="replace").decode()  # A shell can pass bytes that are not text.
        self._ids_are_doc_values = self.profile.owned
        self.vector = None
        if self.base != "bm25":
            self.vector = checked_vector(layout, embed_queries(layout, [text])[0] if vector is None else vector)
        self.filter = compile_filter(layout, options.filter)
        self.k = max(clauses.CANDIDATES, options.window)
        # The rescorer's window is per shard. On several, the same script scores the global window as a
        # script field, and the blend is made here: exact, and still one request.
        self.on_server = self.blends and layout.shards == 1 and self.base != "hybrid"

    @property
    def params(self) -> dict[str, str]:
        # Replicas differ in their graphs and tie order, so every page of a query must ask the same ones.
        key = self.text.encode() if self.vector is None else self.vector.tobytes()
        params = {"preference": hashlib.md5(key, usedforsecurity=False).hexdigest()[:8]}
        global_statistics = self.base != "cosine" and self.layout.shards > 1
        return params | {"search_type": "dfs_query_then_fetch"} if global_statistics else params

    def steps(self) -> Generator[list[Json], list[Json], SearchResult]:
        options = self.options
        wanted = options.offset + options.size
        depth = wanted
        if self.blends and (options.explain or not self.on_server):
            depth = max(wanted, options.window)
        while True:
            candidates = yield from self._candidates(depth)
            if self.blends and not self.on_server:
                yield from self._blend(candidates)
            page = _first_of_each_parent(candidates)
            if len(page) >= wanted or len(candidates) < depth or depth >= DEEPEST:
                break
            depth = min(depth * 3, DEEPEST)
        if options.explain:
            unblended = sorted(candidates, key=lambda candidate: -candidate.hit.base_score)
            ranks = {each.hit.id: n for n, each in enumerate(_first_of_each_parent(unblended), 1)}
            for candidate in page:
                candidate.hit.base_rank = ranks[candidate.hit.id]
        page = page[options.offset : wanted]
        if not self.light:
            yield from self._describe(page)
        for rank, candidate in enumerate(page, options.offset + 1):
            candidate.hit.rank = rank
        scale = clauses.fd_script(self.profile, options, self.base)["params"].get("scale") if self.blends else None
        return SearchResult([each.hit for each in page], self.mode, options.weight, options.window, scale)

    def request(self) -> Generator[list[Json], list[Json], Json]:
        """One request that gives this search's ranking from any client."""
        if self.base == "hybrid":
            legs = [self._body(query, self.k, whole=False) for query in self._legs(self.k)]
            return {"fused_by_the_client": legs}
        options = self.options
        body = self._body(self._legs(max(self.k, options.offset + options.size))[0], options.size, whole=True)
        body["from"] = options.offset
        if self.blends:
            window = None
            if not self.on_server:
                candidates = yield from self._candidates(options.window)
                window = {"ids": {"values": [candidate.key[1] for candidate in candidates]}}
            body["rescore"] = clauses.rescore(self.profile, options, multiply=self.base == "bm25", only=window)
        return body

    def _legs(self, k: int) -> list[Json]:
        legs = [] if self.vector is None else [clauses.nearest(self.profile, self.vector, k, self.filter)]
        return legs if self.base == "cosine" else [*legs, clauses.words(self.profile, self.text, self.filter)]

    def _body(self, query: Json, size: int, *, whole: bool) -> Json:
        body: Json = {"size": size, "query": query, "track_total_hits": size, "_source": False}
        if whole and not self.light:
            body["_source"] = clauses.source_filter(self.profile, self.options.explain)
        else:
            body["docvalue_fields"] = ["fd.source", "fd.z"] if self.light else []
            body["docvalue_fields"] += ["fd.parent", "fd.chunk"] * self.profile.owned
            if self._ids_are_doc_values:  # So no stored block is unpacked.
                body["stored_fields"] = "_none_"
        if whole and self.blends:
            script = clauses.fd_script(self.profile, self.options, self.base)
            body["script_fields"] = {"fd_rescaled": {"script": script}}
        return body

    def _candidates(self, depth: int) -> Generator[list[Json], list[Json], list[_Candidate]]:
        """The first `depth` or more, as the start of one list that does not depend on `depth`.

        A larger `k` finds neighbours that a smaller one missed, which would shift pages. So `k` grows only
        in fixed steps, and each step adds to the end of what the last one found.
        """
        found: dict[Key, _Candidate] = {}
        k = DEEPEST if self.base == "bm25" else self.k
        while True:
            size = k if self.base == "hybrid" else min(depth, k)
            bodies = [self._body(leg, size, whole=self.base != "hybrid") for leg in self._legs(k)]
            rescored = self.options.window if self.on_server and not found else 0
            if rescored:
                bodies[0]["rescore"] = clauses.rescore(self.profile, self.options, multiply=self.base == "bm25")
            legs = [reply["hits"]["hits"] for reply in (yield bodies)]
            if not all("_id" in hit or "fd.parent" in hit.get("fields", ()) for leg in legs for hit in leg):
                self._ids_are_doc_values = False  # Someone else has added a document.
                continue
            if self.base == "hybrid":
                step = _fuse([[self._candidate(hit, False) for hit in leg] for leg in legs], k)
            else:
                step = [self._candidate(hit, place < rescored) for place, hit in enumerate(legs[0])]
            for candidate in step:
                found.setdefault(candidate.key, candidate)
            if len(found) >= depth or k >= DEEPEST or max(map(len, legs)) < size:
                return list(found.values())
            k = min(k * 10, DEEPEST)

    def _candidate(self, found: Json, rescored: bool) -> _Candidate:
        fields, source = found.get("fields", {}), found.get("_source")
        name = found.get("_id") or chunk_id(fields["fd.parent"][0], fields["fd.chunk"][0])
        parent = fields.get("fd.parent", values(source, "fd.parent") or [name])[0]
        fd_rescaled = fields["fd_rescaled"][0] if "fd_rescaled" in fields else 0.0
        weight, score = self.options.weight, found["_score"]
        pull = fd_rescaled * weight / (1 - weight) if rescored else 0.0
        is_cosine = self.base == "cosine"
        base = 2 * score - 1 - pull if is_cosine else score / (1 + pull)
        hit = Hit(parent, base, base, base if is_cosine else None)
        (hit.source,), (hit.z,) = fields.get("fd.source", [None]), fields.get("fd.z", [None])
        if self.blends:
            hit.fd_rescaled = fd_rescaled if rescored else 0.0
            hit.score = (1 - weight) * (2 * score - 1) if is_cosine else score
        return _Candidate((found["_index"], name), hit, source, fd_rescaled)

    def _blend(self, candidates: list[_Candidate]) -> Generator[list[Json], list[Json], None]:
        window, weight = candidates[: self.options.window], self.options.weight
        if self.base == "hybrid":
            yield from self._fetch(window)
        for place, candidate in enumerate(candidates):
            hit = candidate.hit
            hit.fd_rescaled = candidate.fd_rescaled if place < len(window) else 0.0
            if self.base == "bm25":
                hit.score = hit.base_score * (1 + hit.fd_rescaled * weight / (1 - weight))
            else:
                hit.score = (1 - weight) * hit.base_score + weight * hit.fd_rescaled
        candidates[: len(window)] = sorted(window, key=lambda candidate: -candidate.hit.score)

    def _fetch(self, candidates: list[_Candidate]) -> Generator[list[Json], list[Json], None]:
        """Get the documents and FD* of fused hits, whose two lists were fetched without them."""
        if not candidates:
            return
        ids = {"ids": {"values": [candidate.key[1] for candidate in candidates]}}
        size = min(len(candidates) * len(self.layout.indexes), DEEPEST)
        (reply,) = yield [self._body(ids, size, whole=True)]
        fetched = {each.key: each for each in (self._candidate(hit, False) for hit in reply["hits"]["hits"])}
        for candidate in candidates:
            if copy := fetched.get(candidate.key):
                candidate.source, candidate.fd_rescaled = copy.source, copy.fd_rescaled

    def _describe(self, page: list[_Candidate]) -> Generator[list[Json], list[Json], None]:
        yield from self._fetch([candidate for candidate in page if candidate.source is None])
        for candidate in page:
            hit = candidate.hit
            hit.describe(self.profile, candidate.source or {}, self.options.explain)
            if self.options.authority:
                hit.authority = self.profile.authority.get(hit.source or "", 1.0)


def _fuse(legs: list[list[_Candidate]], k: int) -> list[_Candidate]:
    """The mean of each list's scores, stretched to 0..1. A list that ends early has nothing below it."""
    fused: dict[Key, _Candidate] = {}
    for number, leg in enumerate(legs):
        high = leg[0].hit.base_score if leg else 0.0
        low = leg[-1].hit.base_score if len(leg) >= k else 0.0
        for candidate in leg:
            own = candidate.hit.base_score
            blank = replace(candidate.hit, base_score=0.0, cosine=2 * own - 1 if number == 0 else None)
            hit = fused.setdefault(candidate.key, replace(candidate, hit=blank)).hit
            hit.score = hit.base_score = hit.base_score + ((own - low) / (high - low) if high > low else 1) / 2
    return sorted(fused.values(), key=lambda candidate: -candidate.hit.score)


def _first_of_each_parent(candidates: list[_Candidate]) -> list[_Candidate]:
    first: dict[Key, _Candidate] = {}
    for candidate in candidates:
        first.setdefault((candidate.key[0], candidate.hit.id), candidate)
    return list(first.values())
