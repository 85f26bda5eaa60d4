"""Deciding what `enrich` will do. A dry run prints the plan, and a real one carries it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial

from fdidx.cluster.errors import ClusterError
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile, ProfileChanges
from fdidx.cluster.rewrite import require_internal_version
from fdidx.density.claims import Scorer
from fdidx.errors import FdidxError
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.checkpoint import Checkpoint, Shard, every_shard, fingerprint
from fdidx.indexer.enrich.options import EnrichOptions, changed_profile, requested_changes
from fdidx.indexer.enrich.survey import FOREIGN, StoredText, each_once, survey
from fdidx.indexer.scoring import DEFAULT_BINS, require_same_scorer
from fdidx.indexer.scratch import DiskList
from fdidx.indexer.upgrade import replaces_earlier_version
from fdidx.query import stored
from fdidx.records import Json, Progress
from fdidx.retry import QUICK, retried


class Job(Enum):
    """Why a run writes. Every job but CATCH_UP scores all the documents, and fits a calibration to them."""

    FIRST_RUN = "map the fd fields, add _meta.fdidx, score every document and fit a calibration"
    UPGRADE = "score every document with this release's offline scorer and fit a calibration"
    NEW_SCORER = "score every document with the new scorer and fit a calibration"
    NEW_TEXT_FIELD = "score every document's new text field and fit a calibration"
    CATCH_UP = "update the documents that are new or changed, or that failed"


@dataclass(frozen=True)
class EnrichPlan:
    job: Job
    layout: Layout
    """The index as it was when the plan was made."""
    changes: ProfileChanges
    """What the options change in the profile."""
    profile: Profile
    """With those changes, but not yet with a new calibration."""
    bins: int
    texts: DiskList[StoredText]
    """The documents to write."""
    unchanged: int
    is_unfinished: bool
    """Whether an earlier run began to change the scorer."""
    options: EnrichOptions
    shards: list[Shard] | None
    """Before the documents were read, if this user may know that."""

    def __str__(self) -> str:
        indexes = ", ".join(index.name for index in self.layout.indexes)
        vector = self.profile.vector
        vectors = f"{vector.name} ({vector.space})" if vector else "none"
        scripts = ", ".join(stored.ids(self.profile))
        return (
            f"Indexes: {indexes}. Text: {self.profile.text_field}. Vectors: {vectors}. "
            f"A real run would {self.job.value}, and store {scripts}."
        )

    @property
    def upgrade_notice(self) -> str | None:
        """What to tell a user who did not ask for documents to be rewritten."""
        name, before = self.layout.name, self.layout.installed
        if not before or not self.texts:
            return None
        rewrites = f"rewrites {len(self.texts):,} documents and embeds nothing"
        if self.job is Job.UPGRADE:
            scale = " Its tuned scale is estimated again, so run `tune()` afterwards." if before.tuned else ""
            return (
                f"{name} was scored by {before.scorer_identity}. Moving it to {self.profile.scorer_identity} "
                f"{rewrites}. It keeps its authority weights.{scale}"
            )
        if self.is_unfinished:
            return f"{name} is part of the way to {self.profile.scorer_identity}. Going on {rewrites}."
        if before.format < self.profile.format and self.job is Job.CATCH_UP:
            return f"{name} keeps its scores, and moves to format {self.profile.format}. That {rewrites}."
        return None


def plan_enrich(
    index: IndexClient,
    options: EnrichOptions,
    scorer: Scorer,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
    retries_failed: bool = True,
) -> EnrichPlan:
    """Check the index and the documents since a checkpoint, by default the saved one, and write nothing."""
    layout = index.layout()
    guards.check(index, layout)
    guards.check_fd_mapping(layout)
    changes = requested_changes(layout, options)
    profile = changed_profile(layout, changes, scorer, options.embedder)
    job = _job(layout.installed, profile, scorer, options.switch_scorer)
    fitted_bins = len(profile.calibration.bins) if layout.installed else DEFAULT_BINS
    if job is Job.UPGRADE:
        profile = profile.updated(tuned=False)  # The tuned scale was for the earlier scorer's Z.
    if job is not Job.CATCH_UP:
        profile = profile.updated(scorer=scorer.name, scorer_identity=scorer.identity)
    elif options.bins not in (None, fitted_bins):
        raise FdidxError(f"The bins are fitted already. Run `recalibrate(bins={options.bins})`.")

    shards = _shards_if_permitted(index, layout)
    since = _since(index, options, checkpoint) if job is Job.CATCH_UP else None
    holds = since and since.fingerprint == fingerprint(layout, profile)
    some = partial(_new_and_failed, index, since, shards, retries_failed) if since and shards and holds else None
    passed_over = ("current",) if retries_failed else ("current", "failed")
    texts, unchanged = each_once(
        survey(index, layout, profile, progress, options.slice, some),
        wanted=lambda text: job is not Job.CATCH_UP or text.target.state not in passed_over,
    )
    if some and not checkpoint:
        unchanged = max(index.count() - len(texts), 0)
    _check_documents(index, layout, profile, texts, refuses_foreign=job is not Job.CATCH_UP)
    is_empty_slice = options.slice[1] > 1 and not texts
    may_be_empty = job is Job.CATCH_UP or (job is Job.UPGRADE and not texts) or is_empty_slice
    if not may_be_empty and not any(each.text.strip() for each in texts):
        raise FdidxError(f"No document in {layout.name} has text in {profile.text_field}. Check `text_field`.")
    if options.parent_field and not options.precedes_ingest and _finds_no_parent(layout, profile, texts, unchanged):
        raise FdidxError(f"No document in {layout.name} has a value in {profile.parent_field}. Check `parent_field`.")
    is_unfinished = job is Job.CATCH_UP and not some and index.has_other_scores(profile)
    bins = options.bins or fitted_bins
    return EnrichPlan(job, layout, changes, profile, bins, texts, unchanged, is_unfinished, options, shards)


def _shards_if_permitted(index: IndexClient, layout: Layout) -> list[Shard] | None:
    try:
        return retried(partial(every_shard, index, layout), QUICK)
    except ClusterError as error:
        if error.status != 403:
            raise
        return None


def _since(index: IndexClient, options: EnrichOptions, given: Checkpoint | None) -> Checkpoint | None:
    """The saved checkpoint is of the whole index, so a slice has none."""
    if options.rescan:
        return None
    return given or (Checkpoint.load(index) if options.slice[1] == 1 else None)


def _new_and_failed(
    index: IndexClient, since: Checkpoint, shards: list[Shard], with_failed: bool, body: Json
) -> Iterator[Json]:
    yield from since.later_hits(index, shards, body)
    if with_failed:
        yield from index.scan(body | {"query": {"term": {"fd.status": "unscored"}}})


def _check_documents(
    index: IndexClient, layout: Layout, profile: Profile, texts: DiskList[StoredText], refuses_foreign: bool
) -> None:
    """Only the indexes that have some to write need take writes: one that has been rolled over may not."""
    names = set()
    for text in texts:
        names.add(text.target.address["_index"])
        if refuses_foreign and text.target.state == "foreign":
            name, document = text.target.key
            raise FdidxError(f"The document {document} in {name} {FOREIGN}")
        if profile.versions == "internal" and not profile.owned:
            require_internal_version(text.target.address, text.target.version, text.target.seq_no)
    guards.check_writable(index.cluster, layout, names, profile.versions)


def _finds_no_parent(layout: Layout, profile: Profile, texts: DiskList[StoredText], unchanged: int) -> bool:
    """Whether a new parent field is empty in every document."""
    before = layout.installed.parent_field if layout.installed else None
    may_have_parents = before and unchanged
    is_empty = not texts and not unchanged
    return before != profile.parent_field and not (may_have_parents or is_empty or any(each.parent for each in texts))


def _job(old: Profile | None, new: Profile, scorer: Scorer, may_switch: bool) -> Job:
    if not old or not old.calibration.count:
        return Job.FIRST_RUN
    if replaces_earlier_version(scorer, old):
        return Job.UPGRADE
    if may_switch and (old.scorer, old.scorer_identity) != (scorer.name, scorer.identity):
        return Job.NEW_SCORER
    require_same_scorer(old, scorer)
    return Job.CATCH_UP if old.text_field == new.text_field else Job.NEW_TEXT_FIELD
