"""`enrich` and `recalibrate`: adding FD* to the documents of an index, in place."""

import logging
from functools import partial

from fdidx.cluster.bulk import check_rate
from fdidx.cluster.client import patiently
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.store import ProfileStore
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.checkpoint import Checkpoint, fingerprint, shards_of
from fdidx.indexer.enrich.options import EnrichOptions
from fdidx.indexer.enrich.plan import EnrichPlan, Job, plan_enrich
from fdidx.indexer.enrich.survey import as_stored, each_once
from fdidx.indexer.enrich.write import Updater
from fdidx.indexer.measure import measure_index
from fdidx.indexer.report import Report
from fdidx.query import stored
from fdidx.records import Progress

log = logging.getLogger(__name__)


def enrich(index: IndexClient, options: EnrichOptions, scorer: Scorer, progress: Progress) -> Report:
    """Make a plan and, unless this is a dry run, carry it out."""
    plan = plan_enrich(index, options, scorer, progress)
    report = Report(unchanged=plan.unchanged, dry_run=options.dry_run)
    if options.dry_run:
        _announce(plan)
        log.info("%s", plan)
        report.written = len(plan.texts)
        report.usage = scorer.estimate(scoring.to_score(plan.texts))
    elif checkpoint := carry_out(index, plan, scorer, progress, report):
        finish(index, plan, checkpoint, report)
    return report


def carry_out(
    index: IndexClient, plan: EnrichPlan, scorer: Scorer, progress: Progress, report: Report
) -> Checkpoint | None:
    """Save the profile and write the documents. Returns how far that got, unless there was nothing to go by."""
    _announce(plan)
    store, written = ProfileStore(index), report.written
    if plan.job is Job.CATCH_UP:
        scores = scoring.scored(plan.texts, scorer)
        layout = store.update(**plan.changes)  # Only these, since `tune` may have run meanwhile.
    elif plan.texts or plan.options.slice[1] == 1:
        calibration, scores = scoring.calibrated(plan.texts, scorer, plan.bins, progress, plan.profile.store_claims)
        fitted = plan.profile.updated(calibration=calibration, scorer_identity=scorer.identity, scale_count=0)
        has_no_news = plan.job is Job.FIRST_RUN and plan.layout.installed and not calibration.count
        layout = store.update(**plan.changes) if has_no_news else store.save_first(fitted, seen=plan.layout)
    else:
        return None  # An empty slice has nothing to fit a calibration to.
    scoring.require_same_scorer(layout.profile, scorer)  # Another writer may have been first.
    if layout != plan.layout:
        stored.install(index.cluster, layout)
    Updater(index, layout, scorer, plan.options.rate, progress, report).write(scores, len(plan.texts))
    report.usage = scorer.usage

    # Documents that were passed over as current were so by the plan's profile, which another run may have changed.
    reached = fingerprint(plan.layout, plan.profile if plan.job is Job.CATCH_UP else layout.profile)
    if plan.shards is None:
        return Checkpoint(fingerprint=reached, done={})
    return Checkpoint.after(reached, plan.shards, patiently(partial(shards_of, index)), report.written - written)


def finish(index: IndexClient, plan: EnrichPlan, checkpoint: Checkpoint, report: Report) -> None:
    """Measure the index, and save the checkpoint."""
    before = plan.layout.installed
    report.drift = measure_index(index, anew=bool(before and before.vector != plan.profile.vector))
    save_checkpoint(index, plan, checkpoint, report)


def save_checkpoint(index: IndexClient, plan: EnrichPlan, checkpoint: Checkpoint, report: Report) -> None:
    """Unless the next run would then pass over a document: one of another slice, or one that was not written."""
    if checkpoint.done and plan.options.slice[1] == 1 and not report.failed:
        checkpoint.save(index)


def _announce(plan: EnrichPlan) -> None:
    if notice := plan.upgrade_notice:
        log.warning("%s", notice)


def recalibrate(index: IndexClient, bins: int | None, rate: float | None, progress: Progress) -> Report:
    """Fit the bins again. The same stored figures give the same fit, so a rerun finishes an interrupted one."""
    scoring.check_bins(bins)
    check_rate(rate)
    layout = index.layout()
    guards.check(index, layout)
    guards.check_fd_mapping(layout)
    guards.check_writable(index.cluster, layout, [each.name for each in layout.indexes], layout.profile.versions)
    texts, without_score = each_once(as_stored(index, layout.profile, progress), wanted=lambda text: bool(text.stored))
    report = Report(skipped=without_score)
    bins = bins or len(layout.profile.calibration.bins)
    # Every text has its figures, so this scorer is never called.
    calibration, scores = scoring.calibrated(texts, OfflineScorer(), bins, progress)
    if not calibration.count:
        raise FdidxError(f"No document in {index.name} has a current score. Run `enrich()` first.")
    layout = ProfileStore(index).update(calibration=calibration)
    stored.install(index.cluster, layout)
    Updater(index, layout, None, rate, progress, report).write(scores, len(texts))
    measure_index(index, anew=True)
    if report.skipped:
        log.warning("%d documents have no current score and were left out. Run `enrich()`.", report.skipped)
    return report
