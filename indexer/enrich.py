"""Adding FD* to the documents of an index, in place."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from fdidx.cluster import bulk
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.cluster.scan import refresh
from fdidx.density.calibration import Calibration
from fdidx.density.claims import Scorer
from fdidx.density.offline import OfflineScorer
from fdidx.embed import embedder, model_name
from fdidx.errors import FdidxError
from fdidx.indexer import detect, guards, pipeline
from fdidx.indexer.pipeline import Audited, Task
from fdidx.indexer.report import Report
from fdidx.indexer.scale import settle
from fdidx.indexer.spool import Spool
from fdidx.indexer.survey import Found, survey
from fdidx.query import stored
from fdidx.records import Json, Problem, Progress

log = logging.getLogger(__name__)

_ROUNDS = 8
VERSIONS_RISE = (
    "Each update raises a document's _version. If you write to %s with version_type=external, your next write "
    "to a document can be refused with 409."
)


@dataclass(frozen=True)
class EnrichOptions:
    """The index remembers the fields, the map, the model and `store_claims`, so a rerun needs none of them."""

    text_field: str | None = None
    vector_field: str | None = None
    source_field: str | None = None
    source_map: Mapping[str, str] | None = None
    retracted_field: str | None = None
    model: str | None = None
    store_claims: bool = False
    bins: int | None = None
    switch_scorer: bool = False
    slice: tuple[int, int] = (1, 1)
    rate: float | None = None
    dry_run: bool = False


def enrich(layout: Layout, options: EnrichOptions, scorer: Scorer, progress: Progress) -> Report:
    if not 1 <= options.slice[0] <= options.slice[1]:
        raise FdidxError("--slice must be i/n, with i from 1 to n.")
    guards.check(layout)
    given, old = _given(layout, options), layout.installed
    profile = _configured(layout, given, scorer)
    same_scorer = old and (old.scorer, old.scorer_identity) == (scorer.name, scorer.identity)
    first = not old or not old.calibration.count or (options.switch_scorer and not same_scorer)
    first |= bool(old and old.text_field != profile.text_field)
    if old and old.calibration.count and not (first and options.switch_scorer):
        pipeline.hold_to(profile, scorer)
    if first:
        profile = profile.model_copy(update={"scorer": scorer.name, "scorer_identity": scorer.identity})
    elif options.bins and options.bins != len(profile.calibration.bins):
        raise FdidxError(f"The bins are fitted already. Run `fdidx recalibrate --bins {options.bins}`.")
    run = _Run(layout, scorer, options.rate, progress, Report(dry_run=options.dry_run))
    tasks = run.plan(profile, everything=first, part=options.slice)
    if first and not any(task.text.strip() for task in tasks) and (options.slice[1] == 1 or tasks):
        raise FdidxError(f"No document in {layout.name} has text in {profile.text_field}. Check --text-field.")
    if options.dry_run:
        log.info("%s", _plan(layout, profile, first))
        run.report.written, run.report.usage = len(tasks), scorer.estimate(pipeline.to_score(tasks))
        return run.report
    if first and not tasks:
        return run.report
    if tasks and not profile.owned:
        log.warning(VERSIONS_RISE, layout.name)

    audits: Iterable[Audited[Found]] = pipeline.audited(tasks, scorer)
    if first:
        bins = options.bins or (len(old.calibration.bins) if old else 3)
        calibration, audits = pipeline.fitted(tasks, scorer, bins, progress, profile.store_claims)
        fitted = {"calibration": calibration, "scorer_identity": scorer.identity, "scale_count": 0}
        run.layout = layout.agree(profile.model_copy(update=fitted))
    else:
        run.layout = layout.amend(**given)  # Only these, since `tune` may have run during the survey.
    pipeline.hold_to(run.layout.profile, scorer)
    run.write(audits, len(tasks))
    run.report.drift = settle(run.layout, anew=bool(old and old.vector != profile.vector))
    run.report.usage = scorer.usage
    return run.report


def recalibrate(layout: Layout, bins: int | None, rate: float | None, progress: Progress) -> Report:
    """The same stored figures always give the same calibration, so a rerun finishes an interrupted one."""
    guards.check(layout)
    run = _Run(layout, None, rate, progress, Report())
    tasks = run.plan(layout.profile, everything=True)
    # Every task has its figures, so this scorer is never called.
    calibration, audits = pipeline.fitted(
        tasks, OfflineScorer(), bins or len(layout.profile.calibration.bins), progress
    )
    if not calibration.count:
        raise FdidxError(f"No document in {layout.name} has a current score. Run `fdidx enrich` first.")
    run.layout = layout.amend(calibration=calibration)
    run.write(audits, len(tasks))
    settle(run.layout, anew=True)
    if run.report.skipped:
        log.warning("%d documents have no current score and were left out. Run `fdidx enrich`.", run.report.skipped)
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
    ) -> Spool[Task[Found]]:
        """Spooled first, so that every document is checked before any is written."""

        def needed() -> Iterator[Task[Found]]:
            for done, task in enumerate(survey(self.layout, profile, part, ids), 1):
                self.progress("Reading", done, None)
                if not task.stored and not self.scorer:
                    self.report.skipped += 1
                elif everything or task.target.state != "current":
                    yield task
                elif ids is None:
                    self.report.unchanged += 1

        refresh(self.layout.cluster, self.layout.name)
        return Spool(needed())

    def write(self, audits: Iterable[Audited[Found]], total: int) -> None:
        """A concurrent edit wins, and its document is read and scored again."""
        profile = self.layout.profile
        stored.install(self.layout.cluster, profile)
        for _ in range(_ROUNDS):
            if not (edited := self._round(audits, total)):
                return
            tasks = self.plan(profile, everything=True, ids={name for _, name in edited})
            tasks = Spool(t for t in tasks if (t.target.address["_index"], t.target.address["_id"]) in edited)
            self.report.skipped += len(edited) - len(tasks) if self.scorer else 0
            audits, total = pipeline.audited(tasks, self.scorer or OfflineScorer()), len(tasks)
        for task in tasks:
            self.report.note(Problem(task.place, "it kept changing. The next run will try it again."))

    def _round(self, audits: Iterable[Audited[Found]], total: int) -> set[tuple[str, str]]:
        profile = self.layout.profile

        def writes() -> Iterator[bulk.Write[Audited[Found]]]:
            for task, audit in audits:
                if task.target.state == "current" and task.target.calibration == profile.calibration.id:
                    self.report.unchanged += 1
                else:
                    update = {"doc": {"fd": pipeline.fd_fields(task, audit, profile)}}
                    yield bulk.Write((task, audit), {"update": task.target.address}, update)

        edited = set()
        for done, ((task, audit), status, error) in enumerate(bulk.write(self.layout.cluster, writes(), self.rate), 1):
            if status in (404, 409):
                edited.add((task.target.address["_index"], task.target.address["_id"]))
            elif error:
                self.report.note(Problem(task.place, f"not written: {error}"))
            else:
                self.report.written += 1
                pipeline.tally(self.report, task, audit)
            self.progress("Writing", done, total)
        return edited


def _given(layout: Layout, options: EnrichOptions) -> Json:
    """What the options set in the profile, or on a first run what the mapping does."""
    old = layout.installed
    names = (name for index in layout.indexes if index.profile for name in index.profile.names)
    given: Json = {"names": tuple(dict.fromkeys((*names, layout.name)))}
    if options.text_field or not old:
        given["text_field"] = detect.text_field(layout, options.text_field)
        given["title_field"] = detect.title_field(layout, given["text_field"])
    if options.vector_field or not old:
        given["vector"] = detect.vector_field(layout, options.vector_field)
    if options.source_field:
        given["source_field"] = detect.source_field(layout, options.source_field, "--source-field")
    if options.retracted_field:
        given["retracted_field"] = detect.source_field(layout, options.retracted_field, "--retracted-field")
    if options.source_map:
        given["source_map"] = dict(options.source_map)
    if options.store_claims:
        given["store_claims"] = True
    if options.model:
        given["embedder"] = model_name(options.model)
    return given


def _configured(layout: Layout, given: Json, scorer: Scorer) -> Profile:
    old = layout.installed
    empty = Calibration.fit([], [])
    profile = (
        old.model_copy(update=given) if old else Profile(owned=False, scorer=scorer.name, calibration=empty, **given)
    )
    if (
        old
        and old.owned
        and (old.text_field, old.embedder or profile.embedder) != (profile.text_field, profile.embedder)
    ):
        raise FdidxError(f"ingest made {layout.name}, so its text field and model are fixed. Leave them out.")
    if profile.source_map and not profile.source_field:
        raise FdidxError("--source-map needs --source-field.")
    if "embedder" in given and profile.embedder:
        dimension = embedder(profile.embedder).embed(["fdidx"]).shape[1]
        if not profile.vector or dimension != profile.vector.dimension:
            raise FdidxError(f"{profile.embedder} makes vectors of {dimension}, unlike {layout.name}. Check --model.")
    return profile


def _plan(layout: Layout, profile: Profile, first: bool) -> str:
    vectors = f"{profile.vector.name} ({profile.vector.space})" if profile.vector else "none"
    steps = "map the fd fields, fit a calibration, add _meta.fdidx, " if first else ""
    return (
        f"Indexes: {', '.join(index.name for index in layout.indexes)}. Text: {profile.text_field}. Vectors: "
        f"{vectors}. A real run would {steps}store {', '.join(stored.wanted(profile))}, and update documents. "
        + VERSIONS_RISE
        % layout.name
    )
