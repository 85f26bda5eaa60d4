"""The line that cites a source."""

from collections import Counter

from fdidx.quoting.sources import Document

_LONGEST_TITLE = 30


def heading(document: Document, number: int) -> str:
    """Such as "[1] Velotrin after a heart attack (2019, CLINICAL_RCT inferred)". It is always one line."""
    first = document.chunks[0]
    title = (first.title.strip() or first.parent).split(maxsplit=_LONGEST_TITLE)
    if len(title) > _LONGEST_TITLE:
        title[-1] = "…"
    tier, is_inferred = tier_of(document)
    notes = [str(year_of(document) or ""), f"{tier} inferred" if is_inferred else tier]
    noted = ", ".join(filter(None, notes))
    return " ".join([f"[{number}]", *title, *(f"({noted})".split() if noted else ())])


def year_of(document: Document) -> int | None:
    return next((chunk.year for chunk in document.chunks if chunk.year), None)


def tier_of(document: Document) -> tuple[str | None, bool]:
    """Its tier, and whether that is inferred. One that any chunk was given beats those that chunks show."""
    counts = Counter((chunk.tier, chunk.tier_inferred) for chunk in document.chunks if chunk.tier)
    return min(counts, key=lambda tier: (tier[1], -counts[tier]), default=(None, False))
