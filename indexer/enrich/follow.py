"""`enrich(follow=True)`: scoring documents as they are written."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Event

from fdidx.cluster.errors import BusyClusterError, ClusterError, TimedOutError
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout, NotEnrichedError
from fdidx.density.claims import Scorer
from fdidx.errors import FdidxError
from fdidx.indexer.enrich.checkpoint import Checkpoint, shards_of
from fdidx.indexer.enrich.options import EnrichOptions
from fdidx.indexer.enrich.plan import EnrichPlan, plan_enrich
from fdidx.indexer.enrich.run import carry_out, finish, save_checkpoint
from fdidx.indexer.enrich.versions import versions_of
from fdidx.indexer.report import Report
from fdidx.records import Progress, silent

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_FINISH_SECONDS = 60
"""How often to measure the index and save the checkpoint."""
_FIRST_RETRY_SECONDS = 60
_MOST_DOUBLINGS = 8
_PAUSE_IN_OUTAGE = 2
_LONGEST_PAUSE = 30
_CARRIED = (
    "versions text_field source_field source_map retracted_field parent_field infer_source authority store_claims"
).split()


class _Stopped(Exception):
    """Ends a round early."""


class _NotReady(FdidxError):
    """The index cannot be enriched as it is now, which may pass."""


def keep_enriching(
    index: IndexClient, options: EnrichOptions, scorer: Scorer, progress: Progress, stop: Event
) -> Report:
    """Enrich, and then keep doing so until `stop` is set, the thread is interrupted or FD* is uninstalled."""
    shards_of(index)  # A wrong address, name or role is an error at once, also while the index is empty.
    versions_of(index.layout(), options.versions)
    follower = _Follower(index, options, scorer, progress, stop)
    with suppress(_Stopped, KeyboardInterrupt):
        follower.keep_up()
    follower.save()
    return follower.report


@dataclass
class _Follower:
    index: IndexClient
    options: EnrichOptions
    scorer: Scorer
    progress: Progress
    stop: Event
    report: Report = field(default_factory=Report)
    _plan: EnrichPlan | None = None
    """That of the last whole round."""
    _checkpoint: Checkpoint | None = None
    _finished_at: float = 0.0
    _has_unfinished: bool = False
    _retry_at: float = math.inf
    """When to ask the scorer again for the documents that it failed on. That may cost money, so the waits double."""
    _retries: int = 0

    @property
    def _enriched(self) -> set[str]:
        """The UUIDs of the indexes in the last round."""
        return _uuids(self._plan.layout) if self._plan else set()

    def keep_up(self) -> None:
        """Outwait any trouble with the cluster or the index, and say so once. Only the first round can be refused."""
        pause, trouble = 0.0, ""
        while not self.stop.wait(pause):
            try:
                (self._later_round if self._plan else self._first_round)()
            except (ClusterError, NotEnrichedError, _NotReady) as error:
                is_outage = isinstance(error, BusyClusterError | TimedOutError) or getattr(error, "status", 0) >= 500
                if not (is_outage or self._plan):
                    raise
                if str(error) != trouble:
                    log.warning("Waiting: %s", error)
                pause = min(2 * pause + _POLL_SECONDS, _PAUSE_IN_OUTAGE if is_outage else _LONGEST_PAUSE)
                trouble = str(error)
            else:
                if trouble:
                    log.info("Following %s again.", self.index.name)
                pause, trouble = _POLL_SECONDS, ""

    def save(self) -> None:
        """Without the checkpoint the next run only reads more, so a cluster that is down is no error."""
        if self._plan and self._checkpoint and self._has_unfinished:
            with suppress(ClusterError):
                save_checkpoint(self.index, self._plan, self._checkpoint, self.report)

    def _first_round(self) -> None:
        if not (self.index.layout().installed or self.index.count()):
            raise BusyClusterError(f"{self.index.name} has no documents yet.")
        plan = plan_enrich(self.index, self.options, self.scorer, self._stoppable(self.progress))
        self.report.unchanged = plan.unchanged
        self._carry_out(plan, self.progress, is_due=True)
        log.info("%s. Following %s.", self.report, self.index.name)

    def _later_round(self) -> None:
        shards = shards_of(self.index)
        is_due = self._has_unfinished and time.monotonic() - self._finished_at > _FINISH_SECONDS
        retries = time.monotonic() > self._retry_at
        if self._checkpoint and not (self._checkpoint.behind(shards) or is_due or retries):
            return
        layout = self.index.layout()
        self._stop_if_uninstalled(layout)
        try:
            options = self._options_for(layout)
            plan = plan_enrich(self.index, options, self.scorer, self._stoppable(silent), self._checkpoint, retries)
        except ClusterError:
            raise
        except FdidxError as error:
            raise _NotReady(str(error)) from None
        self._stop_if_uninstalled(plan.layout)
        if retries:
            self._retry_at, self._retries = math.inf, min(self._retries + 1, _MOST_DOUBLINGS)
        self._carry_out(plan, silent, is_due or _uuids(plan.layout) != self._enriched)
        if self._retry_at == math.inf:
            self._retries = 0

    def _carry_out(self, plan: EnrichPlan, progress: Progress, is_due: bool) -> None:
        unscored, drift = self.report.unscored, self.report.drift
        self._checkpoint = carry_out(self.index, plan, self.scorer, self._stoppable(progress), self.report)
        self._plan, self._has_unfinished = plan, True
        if self.report.unscored > unscored:
            self._retry_at = min(self._retry_at, time.monotonic() + _FIRST_RETRY_SECONDS * 2**self._retries)
        if is_due and self._checkpoint:
            finish(self.index, plan, self._checkpoint, self.report)
            self._finished_at, self._has_unfinished = time.monotonic(), False
        if self.report.drift and not drift:
            log.warning("The calibration no longer fits: %s. Run `recalibrate()`.", self.report.drift)

    def _options_for(self, layout: Layout) -> EnrichOptions:
        """The index's own settings; or, if it has only just taken over the alias, those of the last one."""
        if layout.installed or not self._plan:
            return EnrichOptions(slice=self.options.slice, rate=self.options.rate, follow=True)
        last = self._plan.profile
        return replace(self.options, **{name: getattr(last, name) for name in _CARRIED})

    def _stop_if_uninstalled(self, layout: Layout) -> None:
        for index in layout.indexes:
            if index.profile.is_leaving if index.profile else index.uuid in self._enriched:
                log.warning("FD* has been removed from %s, so it is no longer followed.", index.name)
                self._checkpoint = None
                raise _Stopped

    def _stoppable(self, progress: Progress) -> Progress:
        def report(stage: str, done: int, total: int | None) -> None:
            if self.stop.is_set():
                raise _Stopped
            progress(stage, done, total)

        return report


def _uuids(layout: Layout) -> set[str]:
    return {index.uuid for index in layout.indexes}
