"""Documents' claims and densities, with no cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fdidx.density.claims import Claim, Scorer, Status
from fdidx.density.scorers import make_scorer
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.readers.fields import ReadOptions
from fdidx.indexer.readers.files import Sources, read
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import DiskList
from fdidx.records import Json, silent


@dataclass(frozen=True)
class ScoredDocument:
    """A whole document, not cut into chunks."""

    id: str
    source: str | None
    status: Status
    claim_count: int | None
    token_count: int
    raw: float | None
    claims: tuple[Claim, ...]
    title: str
    text: str
    fields: Json


def score(
    sources: Sources, *, scorer: str | Scorer = "offline", report: Report | None = None, **options: Any
) -> Iterator[ScoredDocument]:
    """`options` are the fields of `ReadOptions`.

    Bad records go to `report`; without one, they raise an error after the last good record. If the report is a
    dry run's, nothing is scored and it gets an estimate.
    """
    yield from _score(sources, ReadOptions(**options), make_scorer(scorer), own := report or Report())
    if not report and own.failed:
        first = next((problem for problem in own.problems if problem.failed), "")
        raise FdidxError(f"{own.failed} records could not be read. {first}")


def _score(sources: Sources, options: ReadOptions, scorer: Scorer, report: Report) -> Iterator[ScoredDocument]:
    catalogue = Catalogue(read(sources, options), report, silent)
    texts = DiskList(
        scoring.PendingText((d.id, d.title, d.fields), d.place, d.text, d.source, d.retracted) for d in catalogue
    )
    if report.dry_run:
        report.written, report.usage = len(texts), scorer.estimate(scoring.to_score(texts))
        return
    for pending, score in scoring.scored(texts, scorer):
        report.written += 1
        scoring.tally(report, pending, score)
        name, title, fields = pending.target
        yield ScoredDocument(
            name, pending.source, score.status, score.claim_count, score.token_count, score.raw, score.claims,
            title, pending.text, fields,
        )  # fmt: skip
    report.usage = scorer.usage
