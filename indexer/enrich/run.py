"""Adding FD* to the documents of an index, in place."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fdidx.cluster import bulk
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.cluster.scan import refresh
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.settings import EnrichOptions, configured, given_settings
from fdidx.indexer.enrich.survey import StoredState, survey
from fdidx.indexer.measure import measure_index
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import PendingText, ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.query import stored
from fdidx.records import Problem, Progress

log = logging.getLogger(__name__)

_ROUNDS = 8
VERSIONS_RISE = (
    "Each update raises a document's _version. If you write to %s with version_type=external, your next write "
    "to a document can be refused with 409."
)


def enrich(layout: Layout, options: EnrichOptions, scorer: Scorer, progress: Progress) -> Report:
    if not 1 <= options.slice[0] <= options.slice[1]:
        raise FdidxError("`slice` must be part i of n, with i from 1 to n.")
    guards.check(layout)
    given, old = given_settings(layout, options), layout.installed
    profile = configured(layout, given, scorer)
    same_scorer = old and (old.scorer, old.scorer_identity) == (scorer.name, scorer.identity)
    first = not old or not old.calibration.count or (options.switch_scorer and not same_scorer)
    first |= bool(old and old.text_field != profile.text_field)
    if old and old.calibration.count and not (first and options.switch_scorer):
        scoring.require_same_scorer(profile, scorer)
    if first:
        profile = profile.model_copy(update={"scorer": scorer.name, "scorer_identity": scorer.identity})
    elif options.bins and options.bins != len(profile.calibration.bins):
        raise FdidxError(f"The bins are fitted already. Run `recalibrate(bins={options.bins})`.")
    run = _Run(layout, scorer, options.rate, progress, Report(dry_run=options.dry_run))
    texts = run.plan(profile, everything=first, part=options.slice)
    if first and not any(pending.text.strip() for pending in texts) and (options.slice[1] == 1 or texts):
        raise FdidxError(f"No document in {layout.name} has text in {profile.text_field}. Check `text_field`.")
    if options.dry_run:
        log.info("%s", _plan(layout, profile, first))
        run.report.written, run.report.usage = len(texts), scorer.estimate(scoring.to_score(texts))
        return run.report
    if first and not texts:
        return run.report
    if texts and not profile.owned:
        log.warning(VERSIONS_RISE, layout.name)

    scores: Iterable[ScoredText[StoredState]] = scoring.scored(texts, scorer)
    if first:
        bins = options.bins or (len(old.calibration.bins) if old else 3)
        calibration, scores = scoring.scored_and_calibrated(texts, scorer, bins, progress, profile.store_claims)
        fitted = {"calibration": calibration, "scorer_identity": scorer.identity, "scale_count": 0}
        run.layout = layout.agree(profile.model_copy(update=fitted))
    else:
        run.layout = layout.amend(**given)  # Only these, since `tune` may have run during the survey.
    scoring.require_same_scorer(run.layout.profile, scorer)
    run.write(scores, len(texts))
    run.report.drift = measure_index(run.layout, anew=bool(old and old.vector != profile.vector))
    run.report.usage = scorer.usage
    return run.report


def recalibrate(layout: Layout, bins: int | None, rate: float | None, progress: Progress) -> Report:
    """The same stored figures always give the same calibration, so a rerun finishes an interrupted one."""
    guards.check(layout)
    run = _Run(layout, None, rate, progress, Report())
    texts = run.plan(layout.profile, everything=True)
    # Every pending has its figures, so this scorer is never called.
    calibration, scores = scoring.scored_and_calibrated(
        texts, OfflineScorer(), bins or len(layout.profile.calibration.bins), progress
    )
    if not calibration.count:
        raise FdidxError(f"No document in {layout.name} has a current score. Run `enrich()` first.")
    run.layout = layout.amend(calibration=calibration)
    run.write(scores, len(texts))
    measure_index(run.layout, anew=True)
    if run.report.skipped:
        log.warning("%d documents have no current score and were left out. Run `enrich()`.", run.report.skipped)
    return run.report


@dataclass
class _Run:
    layout: Layout
    scorer: Scorer | None
    rate: float | None
    progress: Progress
    report: Report

    def plan(
        self,
        profile: Profile,
        everything: bool = False,
        part: tuple[int, int] = (1, 1),
        ids: set[str] | None = None,
    ) -> DiskList[PendingText[StoredState]]:
        """Spooled first, so that every document is checked before any is written."""

        def needed() -> Iterator[PendingText[StoredState]]:
            for done, pending in enumerate(survey(self.layout, profile, part, ids), 1):
                self.progress("Reading", done, None)
                if not pending.stored and not self.scorer:
                    self.report.skipped += 1
                elif everything or pending.target.state != "current":
                    yield pending
                elif ids is None:
                    self.report.unchanged += 1

        refresh(self.layout.cluster, self.layout.name)
        # A document that is written during the scan comes twice, and must count once in the calibration.
        return DiskList(needed(), key=lambda pending: f"{pending.place} {pending.target.address.get('routing')}")

    def write(self, scores: Iterable[ScoredText[StoredState]], total: int) -> None:
        """A concurrent edit wins, and its document is read and scored again."""
        profile = self.layout.profile
        stored.install(self.layout.cluster, profile)
        for _ in range(_ROUNDS):
            if not (edited := self._round(scores, total)):
                return
            texts = self.plan(profile, everything=True, ids={name for _, name in edited})
            texts = DiskList(t for t in texts if (t.target.address["_index"], t.target.address["_id"]) in edited)
            self.report.skipped += len(edited) - len(texts) if self.scorer else 0
            scores, total = scoring.scored(texts, self.scorer or OfflineScorer()), len(texts)
        for pending in texts:
            self.report.note(Problem(pending.place, "it kept changing. The next run will try it again."))

    def _round(self, scores: Iterable[ScoredText[StoredState]], total: int) -> set[tuple[str, str]]:
        profile = self.layout.profile

        def writes() -> Iterator[bulk.Write[ScoredText[StoredState]]]:
            for pending, score in scores:
                if pending.target.state == "current" and pending.target.calibration == profile.calibration.id:
                    self.report.unchanged += 1
                else:
                    update = {"doc": {"fd": scoring.fd_fields(pending, score, profile)}}
                    yield bulk.Write((pending, score), {"update": pending.target.address}, update)

        edited = set()
        for done, ((pending, score), status, error) in enumerate(
            bulk.write(self.layout.cluster, writes(), self.rate), 1
        ):
            if status in (404, 409):
                edited.add((pending.target.address["_index"], pending.target.address["_id"]))
            elif error:
                self.report.note(Problem(pending.place, f"not written: {error}"))
            else:
                self.report.written += 1
                scoring.tally(self.report, pending, score)
            self.progress("Writing", done, total)
        return edited


def _plan(layout: Layout, profile: Profile, first: bool) -> str:
    vectors = f"{profile.vector.name} ({profile.vector.space})" if profile.vector else "none"
    steps = "map the fd fields, fit a calibration, add _meta.fdidx, " if first else ""
    return (
        f"Indexes: {', '.join(index.name for index in layout.indexes)}. Text: {profile.text_field}. Vectors: "
        f"{vectors}. A real run would {steps}store {', '.join(stored.wanted(profile))}, and update documents. "
        + VERSIONS_RISE
        % layout.name
    )
