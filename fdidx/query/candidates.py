"""A document on its way from OpenSearch's reply to a `Hit`."""

from dataclasses import dataclass
from typing import Self

from fdidx.records import Json, chunk_id

RANKING_FIELDS = ["fd.z", "fd.source", "fd.inferred_source", "fd.status"]
"""The doc values that FD* is worked out from."""
ID_FIELDS = ["fd.parent", "fd.chunk"]
"""The doc values that make up the `_id` in an index of our own."""


def ranking_tier(fd: Json) -> str | None:
    """The tier whose authority a document gets: the one that it was given, else the one that its text shows."""
    tier: str | None = fd.get("source") or fd.get("inferred_source")
    return tier


def cosine_of(score: float) -> float:
    """The cosine, or the fused score, that the score of a search by vector stands for."""
    return 2 * score - 1


@dataclass(slots=True)
class Candidate:
    index: str
    id: str
    fd: Json
    """As much of its `fd` object as has been read."""
    source: Json | None
    """Its `_source`, once that is fetched."""
    score: float
    base_score: float
    cosine: float | None = None
    fd_rescaled: float | None = None

    @classmethod
    def of(cls, hit: Json, score: float) -> Self:
        """From a hit that has its `_source`, or some `fd` fields as doc values."""
        source, fields = hit.get("_source"), hit.get("fields", {})
        if source is None:
            fd = {name[3:]: values[0] for name, values in fields.items() if name.startswith("fd.")}
        else:
            fd = source["fd"] if isinstance(source.get("fd"), dict) else {}
        name = hit.get("_id") or chunk_id(fd["parent"], fd["chunk"])
        cosine = cosine_of(fields["fd_cosine"][0]) if "fd_cosine" in fields else None
        return cls(hit["_index"], name, fd, source, score, score, cosine)

    @property
    def key(self) -> tuple[str, str]:
        return self.index, self.id

    @property
    def parent(self) -> str:
        """The id of the document that this is, or is a chunk of."""
        return str(self.fd.get("document") or self.fd.get("parent", self.id))

    @property
    def parent_key(self) -> tuple[str, str]:
        return self.index, self.parent
