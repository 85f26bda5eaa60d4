"""The third step: one hit for each document, however many chunks it has."""

from fdidx.query.candidates import Candidate


def first_of_each_parent(candidates: list[Candidate]) -> list[Candidate]:
    """The candidates in their order, without any whose parent has come before."""
    first: dict[tuple[str, str], Candidate] = {}
    for candidate in candidates:
        first.setdefault((candidate.index, candidate.parent), candidate)
    return list(first.values())
