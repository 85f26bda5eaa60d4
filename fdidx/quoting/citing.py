"""How a source is cited."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fdidx.quoting.chunks import Chunk, SourceKey

_LONGEST_TITLE = 30


class Citation(NamedTuple):
    id: str
    title: str
    year: int | None
    tier: str | None
    tier_inferred: bool

    def heading(self, number: int) -> str:
        """Such as "[1] Velotrin after a heart attack (2019, CLINICAL_RCT inferred)". It is always one line."""
        title = (self.title.strip() or self.id).split(maxsplit=_LONGEST_TITLE)
        if len(title) > _LONGEST_TITLE:
            title[-1] = "…"
        notes = [str(self.year or ""), f"{self.tier} inferred" if self.tier_inferred else self.tier]
        noted = ", ".join(filter(None, notes))
        return " ".join([f"[{number}]", *title, *(f"({noted})".split() if noted else ())])


def citations(chunks: Sequence[Chunk]) -> dict[SourceKey, Citation]:
    """Each source's, from what any of its chunks knows."""
    grouped: dict[SourceKey, list[Chunk]] = {}
    for chunk in chunks:
        grouped.setdefault(chunk.source_key, []).append(chunk)
    return {key: _citation(own) for key, own in grouped.items()}


def _citation(chunks: list[Chunk]) -> Citation:
    year = next((chunk.year for chunk in chunks if chunk.year), None)
    # A tier that any chunk was given beats the commonest of those that are inferred.
    tiers = Counter((chunk.tier, chunk.tier_inferred) for chunk in chunks if chunk.tier)
    tier, is_inferred = min(tiers, key=lambda tier: (tier[1], -tiers[tier]), default=(None, False))
    return Citation(chunks[0].parent, chunks[0].title, year, tier, is_inferred)
