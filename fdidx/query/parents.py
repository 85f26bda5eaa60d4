"""Chunks and the documents that they belong to."""

from fdidx.query.candidates import Candidate


def first_of_each_parent(candidates: list[Candidate]) -> list[Candidate]:
    """The candidates in their order, without any whose parent has come before."""
    first: dict[tuple[str, str], Candidate] = {}
    for candidate in candidates:
        first.setdefault(candidate.parent_key, candidate)
    return list(first.values())


def chunks_in(candidates: list[Candidate], parents: int) -> int:
    """How many candidates stand before the first that would bring more than so many parents."""
    seen = set()
    for place, candidate in enumerate(candidates):
        seen.add(candidate.parent_key)
        if len(seen) > parents:
            return place
    return len(candidates)
