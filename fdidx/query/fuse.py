"""Fusing a hybrid search's two lists."""

from fdidx.query.candidates import Candidate
from fdidx.query.clauses import cosine_of
from fdidx.records import Json


def fuse(by_vector: list[Json], by_words: list[Json], k: int) -> list[Candidate]:
    """Both lists' hits, best first. Each scores the mean of its two scores, after each list is stretched to 0..1."""
    fused: dict[tuple[str, str], Candidate] = {}
    for hits in (by_vector, by_words):
        for hit, share in zip(hits, _stretched(hits, k), strict=True):
            new = Candidate.of(hit, 0.0)
            candidate = fused.setdefault(new.key, new)
            candidate.base_score += share / 2
            candidate.score = candidate.base_score
            if hits is by_vector:
                candidate.cosine = cosine_of(hit["_score"])
    return sorted(fused.values(), key=lambda candidate: -candidate.score)


def _stretched(hits: list[Json], k: int) -> list[float]:
    """A list that ends before `k` has nothing below it, so it is stretched from 0 and not from its last score."""
    scores = [hit["_score"] for hit in hits]
    high = max(scores, default=0.0)
    low = min(scores) if len(scores) >= k else 0.0
    return [(score - low) / (high - low) if high > low else 1.0 for score in scores]
