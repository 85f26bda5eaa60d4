"""Queries, checked and embedded."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from numpy.typing import ArrayLike

from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.embed import Embedder, batching, embed
from fdidx.errors import FdidxError
from fdidx.query.clauses import vector_field
from fdidx.query.modes import FirstPass
from fdidx.records import Vector, as_vector
from fdidx.streams import batched, in_threads

LONGEST_QUERY = 10_000


class Query(NamedTuple):
    """A question as words, as a vector, or as both. Each mode uses the forms that it needs."""

    id: str
    text: str
    vector: ArrayLike | None = None
    evidence: tuple[str, ...] = ()
    """Passages that answer it, for `eval`."""


def prepared(
    queries: Sequence[Query], first_passes: Collection[FirstPass], layout: Layout, embedder: Embedder | None
) -> list[Query]:
    """The queries in the forms that these passes need."""
    needs_words = any(each.by_words for each in first_passes)
    queries = [
        query._replace(text=checked_text(query.text, may_be_empty=query.vector is not None and not needs_words))
        for query in queries
    ]
    if not any(each.by_vector for each in first_passes):
        return queries
    vector_field(layout.profile)
    made = iter(_embedded([query.text for query in queries if query.vector is None], layout, embedder))
    vectors = (next(made) if query.vector is None else query.vector for query in queries)
    return [
        query._replace(vector=checked_vector(layout.profile, vector))
        for query, vector in zip(queries, vectors, strict=True)
    ]


def checked_vector(profile: Profile, value: ArrayLike) -> Vector:
    """A vector that the index can be searched with."""
    dimension = vector_field(profile).dimension
    vector = as_vector(value)
    if vector is None or len(vector) != dimension:
        raise FdidxError(f"The query vector must be {dimension} finite numbers, not all zero. Check what embeds it.")
    return vector


def checked_text(text: str, may_be_empty: bool = False) -> str:
    """Words that can be searched for."""
    if not isinstance(text, str):
        raise FdidxError(f"The query must be text, not {type(text).__name__}.")
    if not (text.strip() or may_be_empty):
        raise FdidxError("The query is empty. Give some words to search for.")
    if len(text) > LONGEST_QUERY:
        raise FdidxError(f"The query has {len(text):,} characters; the limit is {LONGEST_QUERY:,}.")
    return text.encode(errors="replace").decode()  # A shell can pass bytes that are not text.


def _embedded(texts: list[str], layout: Layout, embedder: Embedder | None) -> list[Vector]:
    if not texts:
        return []
    if embedder is None:
        raise FdidxError(
            f"{layout.name} does not record its embedder. Pass `vector`, use `mode='bm25-fd'`, or name the "
            "model once with `enrich(model=...)`. all-MiniLM-L6-v2 needs nothing installed."
        )
    workers, size = batching(embedder)
    if len(texts) <= size:
        return embed(embedder, texts, query=True)
    batches = in_threads(partial(embed, embedder, query=True), batched(texts, size), workers)
    return [vector for batch in batches for vector in batch]
