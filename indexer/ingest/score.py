"""Documents' claims and densities, with no cluster."""

from collections.abc import Iterator
from dataclasses import dataclass

from fdidx.density.claims import Claim, Scorer, Status
from fdidx.density.scorers import make_scorer
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.readers.files import Sources, read
from fdidx.indexer.readers.roles import ReadOptions
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import DiskList
from fdidx.records import Json


@dataclass(frozen=True)
class ScoredDocument:
    """A whole document, not cut into chunks."""

    id: str
    source: str | None
    source_inferred: bool
    """Whether `source` was read from the text, and not given."""
    status: Status
    claim_count: int | None
    token_count: int
    raw: float | None
    claims: tuple[Claim, ...]
    title: str
    text: str
    fields: Json


def score(
    sources: Sources,
    *,
    scorer: str | Scorer = "offline",
    id_field: str | None = None,
    title_field: str | None = None,
    text_field: str | None = None,
    source_field: str | None = None,
    source: str | None = None,
    encoding: str | None = None,
    infer_source: bool = True,
    report: Report | None = None,
) -> Iterator[ScoredDocument]:
    """Find the claims and the density of each document in files, folders or dictionaries, read as by `Index.ingest`.

    Bad records go to `report`; without one, they raise an error after the last good record. If the report is a
    dry run's, nothing is scored and it gets an estimate.
    """
    options = ReadOptions(id_field, title_field, text_field, source_field, source, encoding)
    own = report or Report()
    yield from _score(sources, options, make_scorer(scorer), infer_source, own)
    if not report and own.failed:
        first = next((problem for problem in own.problems if problem.failed), "")
        raise FdidxError(f"{own.failed} records could not be read. {first}")


def _score(
    sources: Sources, options: ReadOptions, scorer: Scorer, infer: bool, report: Report
) -> Iterator[ScoredDocument]:
    catalogue = Catalogue(report)
    catalogue.read(read(sources, options))
    texts = DiskList(
        scoring.pending_text(each, each, scoring.inferred_tier(each) if infer else None) for each in catalogue
    )
    if report.dry_run:
        report.written = len(texts)
        report.usage = scorer.estimate(scoring.to_score(texts))
        return
    for pending, found in scoring.scored(texts, scorer):
        report.written += 1
        scoring.count_if_unscored(report, pending, found)
        yield ScoredDocument(
            id=pending.target.id,
            source=pending.source or pending.inferred_source,
            source_inferred=bool(pending.inferred_source),
            status=found.status,
            claim_count=found.claim_count,
            token_count=found.token_count,
            raw=found.raw,
            claims=found.claims,
            title=pending.target.title,
            text=pending.text,
            fields=pending.target.fields,
        )
    report.usage = scorer.usage
