"""The queries that a mode won and lost by most, with the documents behind each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fdidx.evaluation.comparison import ModeResult, Run
from fdidx.evaluation.queries import Qrels
from fdidx.query.hits import SearchResult
from fdidx.query.modes import PLAIN

SHOWN = 8
_ALWAYS_LISTED = 3
_LONGEST_OPENING = 120


class Listed(NamedTuple):
    rank: int
    id: str
    title: str
    is_relevant: bool = False


class Example(NamedTuple):
    """One query's value and documents, under a baseline and then under the mode."""

    query: str
    before: float
    after: float
    documents_before: list[Listed]
    documents_after: list[Listed]


@dataclass(frozen=True)
class Examples:
    wins: list[Example]
    losses: list[Example]


def examples(
    queries: Mapping[str, str],
    qrels: Qrels,
    modes: Mapping[str, ModeResult],
    search: Callable[[str, list[str]], Run],
) -> dict[str, Examples]:
    """For each mode with FD*, or else each that has a baseline. `search` runs a mode on some queries, by their ids."""
    compared = [mode for mode in modes if modes[mode].baseline]
    found = {}
    for mode in [mode for mode in compared if mode in PLAIN] or compared:
        baseline = str(modes[mode].baseline)
        before, after = (next(iter(modes[each].per_query.values())) for each in (baseline, mode))
        ordered = sorted(after, key=lambda query: before[query] - after[query])
        wins = [query for query in ordered[:SHOWN] if after[query] > before[query]]
        losses = [query for query in ordered[::-1][:SHOWN] if after[query] < before[query]]
        runs = [search(each, wins + losses) for each in (baseline, mode)]
        shown = []
        for query in wins + losses:
            old, new = (_listed(run[query], qrels.get(query, {})) for run in runs)
            shown.append(Example(queries[query], before[query], after[query], old, new))
        found[mode] = Examples(shown[: len(wins)], shown[len(wins) :])
    return found


def _listed(result: SearchResult, grades: Mapping[str, int]) -> list[Listed]:
    """The first few hits, and the relevant ones after them."""
    hits = (
        Listed(hit.rank, hit.id, hit.title or hit.text[:_LONGEST_OPENING], grades.get(hit.id, 0) > 0) for hit in result
    )
    return [hit for hit in hits if hit.rank <= _ALWAYS_LISTED or hit.is_relevant]
