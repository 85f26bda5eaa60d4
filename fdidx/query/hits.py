"""Search results."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fdidx.cluster.profile import Profile
from fdidx.cluster.scan import text_of
from fdidx.density.claims import Claim
from fdidx.density.offline import OfflineScorer, score_text
from fdidx.query.options import Mode
from fdidx.records import Json


@dataclass(slots=True)
class Hit:
    """Past the window, `fd_rescaled` is 0: those hits are not rescored. In plain modes it is None."""

    id: str
    score: float
    base_score: float
    """The cosine, BM25 or fused score, before FD*."""
    cosine: float | None = None
    fd_rescaled: float | None = None
    rank: int = 0
    base_rank: int | None = None
    title: str = ""
    text: str = ""
    source: str | None = None
    status: str = "unscored"
    z: float | None = None
    bin: str | None = None
    raw: float | None = None
    claim_count: int | None = None
    token_count: int | None = None
    authority: float = 1.0
    chunk: int | None = None
    fields: Json = field(default_factory=dict)
    claims: list[Claim] | None = None

    def describe(self, profile: Profile, source: Json, claims: bool) -> None:
        """Fill in what a `_source` says."""
        fd = source.pop("fd", None) or {}
        self.title, self.text = text_of(source, profile.title_field), text_of(source, profile.text_field)
        self.fields = {k: v for k, v in source.items() if k not in (profile.title_field, profile.text_field)}
        self.status = fd.get("status", "unscored")
        for name in ("source", "z", "bin", "raw", "claim_count", "token_count", "chunk"):
            setattr(self, name, fd.get(name))
        if claims and fd.get("claims") is not None:
            self.claims = [
                Claim(text[0] if text else self.text[start:end], start, end, prob_fact, kind)
                for start, end, prob_fact, kind, *text in fd["claims"]
            ]
        elif claims and self.status == "scored" and fd["scorer"] == OfflineScorer.identity:
            self.claims = list(score_text(self.text).claims)


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    mode: Mode
    weight: float
    window: int
    scale: float | None
    """What a unit of Z was worth in this search."""

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)
