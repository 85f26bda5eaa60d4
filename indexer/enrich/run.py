"""`enrich` and `recalibrate`: adding FD* to the documents of an index, in place."""

import logging

from fdidx.cluster.bulk import check_rate
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.store import ProfileStore
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.errors import FdidxError
from fdidx.indexer import scoring
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.options import EnrichOptions
from fdidx.indexer.enrich.plan import Job, plan_enrich
from fdidx.indexer.enrich.survey import each_once, survey
from fdidx.indexer.enrich.write import VERSIONS_RISE, Updater
from fdidx.indexer.measure import measure_index
from fdidx.indexer.report import Report
from fdidx.records import Progress

log = logging.getLogger(__name__)


def enrich(index: IndexClient, options: EnrichOptions, scorer: Scorer, progress: Progress) -> Report:
    """Make a plan and, unless this is a dry run, carry it out."""
    plan = plan_enrich(index, options, scorer, progress)
    report = Report(unchanged=plan.unchanged, dry_run=options.dry_run)
    if notice := plan.upgrade_notice:
        log.warning("%s", notice)
    if options.dry_run:
        log.info("%s %s", plan, VERSIONS_RISE % index.name)
        report.written = len(plan.texts)
        report.usage = scorer.estimate(scoring.to_score(plan.texts))
        return report
    if plan.texts and not plan.profile.owned:
        log.warning(VERSIONS_RISE, index.name)

    store = ProfileStore(index)
    if plan.job is Job.CATCH_UP:
        scores = scoring.scored(plan.texts, scorer)
        profile = store.update(**plan.changes).profile  # Only these, since `tune` may have run during the survey.
    elif plan.texts or options.slice[1] == 1:
        calibration, scores = scoring.calibrated(plan.texts, scorer, plan.bins, progress, plan.profile.store_claims)
        fitted = plan.profile.updated(calibration=calibration, scorer_identity=scorer.identity, scale_count=0)
        profile = store.save_first(fitted, seen=plan.layout).profile
    else:
        return report  # An empty slice has nothing to fit a calibration to.
    scoring.require_same_scorer(profile, scorer)  # Another writer may have been first.

    Updater(index, profile, scorer, options.rate, progress, report).write(scores, len(plan.texts))
    before = plan.layout.installed
    report.drift = measure_index(index, anew=bool(before and before.vector != plan.profile.vector))
    report.usage = scorer.usage
    return report


def recalibrate(index: IndexClient, bins: int | None, rate: float | None, progress: Progress) -> Report:
    """Fit the bins again. The same stored figures give the same fit, so a rerun finishes an interrupted one."""
    scoring.check_bins(bins)
    check_rate(rate)
    layout = index.layout()
    guards.check(index, layout)
    texts, without_score = each_once(survey(index, layout.profile, progress), wanted=lambda text: bool(text.stored))
    report = Report(skipped=without_score)
    bins = bins or len(layout.profile.calibration.bins)
    # Every text has its figures, so this scorer is never called.
    calibration, scores = scoring.calibrated(texts, OfflineScorer(), bins, progress)
    if not calibration.count:
        raise FdidxError(f"No document in {index.name} has a current score. Run `enrich()` first.")
    profile = ProfileStore(index).update(calibration=calibration).profile
    Updater(index, profile, None, rate, progress, report).write(scores, len(texts))
    measure_index(index, anew=True)
    if report.skipped:
        log.warning("%d documents have no current score and were left out. Run `enrich()`.", report.skipped)
    return report
