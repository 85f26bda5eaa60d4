"""Comparing modes on a set of queries."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from fdidx.cluster.fd_mapping import exact_name
from fdidx.errors import FdidxError
from fdidx.evaluation import statistics
from fdidx.evaluation.comparison import TOP, ModeResult, Run, compare
from fdidx.evaluation.evidence import EvidenceCurves, measure_evidence
from fdidx.evaluation.examples import Examples, examples
from fdidx.evaluation.queries import File, Qrels, write_run
from fdidx.extras import require_extra
from fdidx.query.modes import MODES, PLAIN, Mode
from fdidx.query.options import DEEPEST, SearchOptions
from fdidx.query.queries import Query
from fdidx.query.searcher import Searcher

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """How each mode did. `queries` has the text of each query by its id."""

    index: str
    queries: dict[str, str]
    judged: bool
    modes: dict[str, ModeResult]
    evidence: EvidenceCurves | None
    """If any query carries its evidence."""
    runs: dict[str, Run] = field(repr=False)
    examples: dict[str, Examples] = field(repr=False)

    def write_runs(self, folder: File) -> None:
        """Write a TREC run file for each mode."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for mode, run in self.runs.items():
            write_run(Path(folder, f"{mode}.run"), run.items())

    def write_report(self, file: File) -> None:
        """Write one self-contained HTML page."""
        from fdidx.evaluation.report import page

        html = page(self.index, len(self.queries), self.judged, self.modes, self.examples, self.evidence)
        Path(file).write_text(html, encoding="utf-8")


def judged(queries: list[Query], qrels: Qrels) -> list[Query]:
    """The queries that have a relevant document."""
    kept = [query for query in queries if any(grade > 0 for grade in qrels.get(query.id, {}).values())]
    if not kept:
        raise FdidxError(
            f"No query has a relevant document. The queries' ids look like {queries[0].id}, and the judgments' "
            f"like {next(iter(qrels), 'nothing')}."
        )
    if len(kept) < len(queries):
        log.info("%d of %d queries have no relevant document and are left out.", len(queries) - len(kept), len(queries))
    return kept


def judges_chunks(searcher: Searcher, qrels: Qrels | None) -> bool:
    """Whether the judgments name chunks more often than parents, in an index that has both."""
    if not (qrels and searcher.layout.profile.parent_field):
        return False
    ids = sorted({name for grades in qrels.values() for name in grades})[:DEEPEST]
    parent = exact_name(searcher.layout, "fd.document")
    by_parent = {"filter": {"terms": {parent: ids}}, "aggs": {"each": {"cardinality": {"field": parent}}}}
    by_id = {"filter": {"bool": {"filter": [{"ids": {"values": ids}}, {"exists": {"field": "fd.document"}}]}}}
    found = searcher.index.search({"size": 0, "aggs": {"parents": by_parent, "chunks": by_id}})["aggregations"]
    is_by_chunk: bool = found["chunks"]["doc_count"] > found["parents"]["each"]["value"]
    log.info("The judgments name %s, so those are ranked.", "chunks" if is_by_chunk else "whole documents")
    return is_by_chunk


def evaluate(
    searcher: Searcher,
    queries: list[Query],
    qrels: Qrels | None,
    modes: Sequence[Mode],
    measures: Sequence[str],
    options: SearchOptions,
) -> Evaluation:
    """Run the queries in each mode, and compare the modes."""
    require_extra("eval", "Evaluation")
    with_evidence = [query for query in queries if query.evidence]
    if qrels is not None:
        queries = judged(queries, qrels)
    elif tuple(measures) != statistics.MEASURES:
        raise FdidxError("A measure needs judgments. Pass `qrels`.")
    if not modes:
        modes = ("cosine", "bm25", "fd") if searcher.has_vectors(queries) else ("bm25", "bm25-fd")
    if not MODES.keys() >= set(modes):
        raise FdidxError(f"`modes` must be a list of these: {', '.join(MODES)}.")
    options.refuse_unused(modes, used_anyway=["window"])
    size = max(options.window, statistics.depth_of(measures), TOP)
    options = replace(options, size=size, chunks=judges_chunks(searcher, qrels))
    queries = searcher.prepared(queries, modes)
    embedded = {query.id: query for query in queries}
    with_evidence = [embedded.get(query.id, query) for query in with_evidence]
    runs = {
        mode: searcher.search_many(queries, _for_mode(options, mode), with_documents=False)
        for mode in dict.fromkeys(modes)
    }
    if qrels and not any(hit.id in qrels[query] for run in runs.values() for query in run for hit in run[query]):
        log.warning("No hit is a judged document. Check that the judgments use this index's ids.")

    def with_documents(mode: str, ids: list[str]) -> Run:
        some = [query for query in queries if query.id in ids]
        return searcher.search_many(some, _for_mode(options, cast(Mode, mode)), with_documents=True) if some else {}

    texts = {query.id: query.text for query in queries}
    results = compare(runs, qrels, measures, options.window, searcher.layout.profile.authority)
    return Evaluation(
        index=searcher.layout.name,
        queries=texts,
        judged=bool(qrels),
        modes=results,
        evidence=measure_evidence(searcher, with_evidence, modes[0], options) if with_evidence else None,
        runs={str(mode): run for mode, run in runs.items()},
        examples=examples(texts, qrels or {}, results, with_documents),
    )


def _for_mode(options: SearchOptions, mode: Mode) -> SearchOptions:
    """The options that apply to one of the modes."""
    if mode not in PLAIN:
        return SearchOptions(mode=mode, size=options.size, filter=options.filter, chunks=options.chunks)
    return replace(options, mode=mode, rescale=options.rescale if mode == "fd" else "calibrated")
