"""Search results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from fdidx.cluster.profile import Profile
from fdidx.cluster.source import text_of
from fdidx.density.claims import Claim, decoded_claims
from fdidx.density.offline import OfflineScorer, score_text
from fdidx.query.blend import Blend
from fdidx.query.candidates import Candidate, ranking_tier
from fdidx.query.modes import Mode
from fdidx.query.options import SearchOptions
from fdidx.records import Json


@dataclass(slots=True)
class Hit:
    """A document that a search found, by its best chunk. Or, with `chunks`, one chunk."""

    id: str
    score: float
    base_score: float
    """The cosine, BM25 or fused score, before FD*."""
    cosine: float | None
    fd_rescaled: float | None
    """0 past the window, where hits are not rescored. None in plain modes."""
    rank: int
    base_rank: int | None
    """Its rank before FD*, with `explain`."""
    title: str
    text: str
    source: str | None
    source_inferred: bool
    """Whether `source` was read from the text, and not given. Then it affects only the ranking."""
    status: str
    """As in `fd.status`, `missing` if it has not been enriched yet, or `stale` if its text has changed since."""
    z: float | None
    bin: str | None
    raw: float | None
    claim_count: int | None
    token_count: int | None
    authority: float
    parent: str
    """The id of its document."""
    chunk_id: str
    """The `_id` of the chunk that `text` is from."""
    chunk: int | None
    fields: Json
    """The rest of its `_source`."""
    claims: list[Claim] | None
    """With `explain`."""

    @classmethod
    def of(
        cls, candidate: Candidate, rank: int, profile: Profile, authority: Mapping[str, float], options: SearchOptions
    ) -> Self:
        source, fd = candidate.source or {}, candidate.fd
        text = text_of(source, profile.text_field)
        tier = ranking_tier(fd)
        shown_apart = ("fd", profile.title_field, profile.text_field)
        return cls(
            id=candidate.id if options.chunks else candidate.parent,
            score=candidate.score,
            base_score=candidate.base_score,
            cosine=candidate.cosine,
            fd_rescaled=candidate.fd_rescaled,
            rank=rank,
            base_rank=None,
            title=text_of(source, profile.title_field),
            text=text,
            source=tier,
            source_inferred=tier != fd.get("source"),
            status=fd.get("status", "missing"),
            z=fd.get("z"),
            bin=fd.get("bin"),
            raw=fd.get("raw"),
            claim_count=fd.get("claim_count"),
            token_count=fd.get("token_count"),
            authority=authority.get(tier or "", 1.0),
            parent=candidate.parent,
            chunk_id=candidate.id,
            chunk=fd.get("chunk"),
            fields={name: value for name, value in source.items() if name not in shown_apart},
            claims=claims_of(fd, text) if options.explain else None,
        )

    @property
    def source_label(self) -> str:
        """The tier as it is shown to people."""
        return f"{self.source} (inferred)" if self.source_inferred else self.source or "unknown"

    @property
    def given_source(self) -> str | None:
        """The tier that filters go by."""
        return None if self.source_inferred else self.source


@dataclass(frozen=True)
class SearchResult:
    """A page of hits, which it also iterates over, and how they were ranked."""

    hits: list[Hit]
    mode: Mode
    weight: float
    window: int
    scale: float | None
    """What a unit of Z was worth in this search."""
    blend: Blend | None = field(repr=False)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)


def claims_of(fd: Json, text: str) -> list[Claim] | None:
    """A document's claims: those that are stored, or else those that the offline scorer finds again."""
    if fd.get("claims") is not None:
        return list(decoded_claims(fd["claims"], text))
    if fd.get("status") == "scored" and fd["scorer"] == OfflineScorer.identity:
        return list(score_text(text).claims)
    return None
