"""Comparing modes on a set of queries."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fdidx.cluster.layout import Layout
from fdidx.errors import FdidxError
from fdidx.evaluation import statistics
from fdidx.evaluation.queries import File, Qrels, Query, write_run
from fdidx.evaluation.statistics import Difference, Estimate
from fdidx.extras import require_extra
from fdidx.query.hits import SearchResult
from fdidx.query.options import PLAIN, Mode, SearchOptions
from fdidx.query.run import search_many, with_vectors
from fdidx.records import EVIDENCE_TIERS

log = logging.getLogger(__name__)

TOP = 5
DENSE_Z = 0.5
EVIDENCE_SHARE = "evidence@5"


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


@dataclass(frozen=True)
class Evaluation:
    index: str
    queries: dict[str, str]
    judged: bool
    modes: dict[str, ModeResult]
    runs: dict[str, dict[str, SearchResult]] = field(repr=False)

    def write_runs(self, folder: File) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for mode, run in self.runs.items():
            write_run(Path(folder, f"{mode}.run"), run.items())

    def write_report(self, file: File) -> None:
        from fdidx.evaluation.report import page

        Path(file).write_text(page(self), encoding="utf-8")


def judged(queries: list[Query], qrels: Qrels) -> list[Query]:
    kept = [query for query in queries if any(grade > 0 for grade in qrels.get(query.id, {}).values())]
    if not kept:
        raise FdidxError(
            f"No query has a relevant document. The queries' ids look like {queries[0].id}, and the judgments' "
            f"like {next(iter(qrels), 'nothing')}."
        )
    if len(kept) < len(queries):
        log.info(
            "%d of %d queries have no relevant document and are left out.",
            len(queries) - len(kept),
            len(queries),
        )
    return kept


def run_queries(
    layout: Layout, queries: list[Query], each: list[SearchOptions], light: bool = True
) -> list[dict[str, SearchResult]]:
    """For each set of options, every query's result."""
    pairs = with_vectors(layout, [(query.text, query.vector) for query in queries], each)
    ids = [query.id for query in queries]
    return [dict(zip(ids, search_many(layout, pairs, options, light), strict=True)) for options in each]


def evaluate(
    layout: Layout,
    queries: list[Query],
    qrels: Qrels | None,
    modes: Sequence[Mode],
    measures: Sequence[str],
    options: SearchOptions,
) -> Evaluation:
    require_extra("eval", "Evaluation")
    if qrels:
        queries = judged(queries, qrels)
    if not modes:
        has_vectors = layout.profile.embedder or all(query.vector is not None for query in queries)
        modes = ("cosine", "bm25", "fd") if has_vectors else ("bm25", "bm25-fd")
    modes = list(dict.fromkeys(modes))
    size = max(options.window, statistics.depth_of(measures), TOP)
    each = [
        replace(options, mode=mode, size=size, rescale=options.rescale if mode == "fd" else "calibrated")
        for mode in modes
    ]
    runs = dict(zip(modes, run_queries(layout, queries, each), strict=True))
    values = {mode: _values(run, qrels, measures) for mode, run in runs.items()}
    if qrels and not any(hit.id in qrels[q] for run in runs.values() for q in run for hit in run[q]):
        log.warning("No hit is a judged document. Check that the judgments use this index's ids.")
    results: dict[str, ModeResult] = {}
    for mode, run in runs.items():
        baseline = PLAIN[mode] if PLAIN.get(mode) in runs else modes[0] if mode != modes[0] else None
        tiers = Counter(hit.source or "unknown" for result in run.values() for hit in result.hits[:TOP])
        own = values[mode]
        results[mode] = ModeResult(
            measures={name: statistics.estimate(list(own[name].values())) for name in own},
            baseline=baseline,
            differences={
                name: statistics.difference(list(own[name].values()), list(values[baseline][name].values()))
                for name in own
                if baseline
            },
            saturation={name: count / tiers.total() for name, count in tiers.most_common()},
            expert_blindness=_blindness(layout, run, options.window),
            per_query=own,
        )
    texts = {query.id: query.text for query in queries}
    return Evaluation(layout.name, texts, bool(qrels), results, {str(mode): run for mode, run in runs.items()})


def _values(run: dict[str, SearchResult], qrels: Qrels | None, measures: Sequence[str]) -> dict[str, dict[str, float]]:
    rankings = {query: [hit.id for hit in result] for query, result in run.items()}
    shares = {q: sum(hit.source in EVIDENCE_TIERS for hit in result.hits[:TOP]) / TOP for q, result in run.items()}
    return (statistics.per_query(rankings, qrels, measures) if qrels else {}) | {EVIDENCE_SHARE: shares}


def _blindness(layout: Layout, run: dict[str, SearchResult], window: int) -> float | None:
    trusted = {
        *EVIDENCE_TIERS,
        *(source for source, weight in layout.profile.authority.items() if weight > 1),
    }
    firsts = [
        next(
            (hit.rank for hit in result.hits[:window] if hit.source in trusted and (hit.z or 0) >= DENSE_Z),
            None,
        )
        for result in run.values()
    ]
    ranks = [rank for rank in firsts if rank]
    return sum(rank > TOP for rank in ranks) / len(ranks) if ranks else None
