"""How one mode did on a set of queries, and beside another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fdidx.evaluation import statistics
from fdidx.evaluation.queries import Qrels
from fdidx.evaluation.statistics import Difference, Estimate
from fdidx.query.hits import SearchResult
from fdidx.query.modes import PLAIN, Mode
from fdidx.records import EVIDENCE_TIERS

TOP = 5
DENSE_Z = 0.5
EVIDENCE_SHARE = "evidence@5"

Run = dict[str, SearchResult]
"""Results by query id."""


@dataclass(frozen=True)
class ModeResult:
    measures: dict[str, Estimate]
    baseline: str | None
    differences: dict[str, Difference]
    saturation: dict[str, float]
    """Each source tier's share of the top five."""
    expert_blindness: float | None
    """Of the queries with dense, authoritative evidence in the window, the share with none in the top five."""
    per_query: dict[str, dict[str, float]]


def compare(
    runs: Mapping[Mode, Run], qrels: Qrels | None, measures: Sequence[str], window: int, authority: Mapping[str, float]
) -> dict[str, ModeResult]:
    """Each mode beside its plain twin or, failing that, beside the first mode."""
    values = {mode: _per_query(run, qrels, measures) for mode, run in runs.items()}
    first = next(iter(runs))
    results: dict[str, ModeResult] = {}
    for mode, run in runs.items():
        baseline = PLAIN[mode] if PLAIN.get(mode) in runs else first
        estimates, differences = {}, {}
        for name, by_query in values[mode].items():
            own = list(by_query.values())
            estimates[name] = statistics.estimate(own)
            if baseline != mode:
                differences[name] = statistics.difference(own, list(values[baseline][name].values()))
        tiers = Counter(hit.source_label for result in run.values() for hit in result.hits[:TOP])
        results[mode] = ModeResult(
            measures=estimates,
            baseline=None if baseline == mode else baseline,
            differences=differences,
            saturation={name: count / tiers.total() for name, count in tiers.most_common()},
            expert_blindness=_blindness(run, window, authority),
            per_query=values[mode],
        )
    return results


def _per_query(run: Run, qrels: Qrels | None, measures: Sequence[str]) -> dict[str, dict[str, float]]:
    rankings = {query: [hit.id for hit in result] for query, result in run.items()}
    shares = {q: sum(hit.given_source in EVIDENCE_TIERS for hit in each.hits[:TOP]) / TOP for q, each in run.items()}
    return (statistics.per_query(rankings, qrels, measures) if qrels else {}) | {EVIDENCE_SHARE: shares}


def _blindness(run: Run, window: int, authority: Mapping[str, float]) -> float | None:
    trusted = {*EVIDENCE_TIERS, *(source for source, weight in authority.items() if weight > 1)}
    best_ranks = []
    for result in run.values():
        dense = (hit for hit in result.hits[:window] if (hit.z or 0) >= DENSE_Z)
        if ranks := [hit.rank for hit in dense if hit.given_source in trusted]:
            best_ranks.append(ranks[0])
    return sum(rank > TOP for rank in best_ranks) / len(best_ranks) if best_ranks else None
