"""Taking out what fdidx added to an index, and nothing else."""

from fdidx.cluster import bulk
from fdidx.cluster.fd_mapping import SIGNS
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Versions
from fdidx.cluster.rewrite import Change, Rewriter
from fdidx.cluster.store import ProfileStore
from fdidx.errors import FdidxError
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.survey import address
from fdidx.indexer.enrich.versions import versions_of
from fdidx.indexer.enrich.write import DELETED_OR_EDITED
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import DiskList
from fdidx.query import stored
from fdidx.records import Json, Problem, Progress

_PASSES = 8


def uninstall(index: IndexClient, versions: Versions | None, rate: float | None, progress: Progress) -> Report:
    """Remove the fields, the scripts and the profile. That goes last, so that an interrupted run can be finished."""
    bulk.check_rate(rate)
    layout = index.layout()
    _check(index, layout)
    if not layout.installed and "fd" not in layout.fields and not _with_fd(index):
        raise FdidxError(f"{index.name} has no FD* to remove.")
    versions = versions_of(layout, versions)
    guards.check_writable(index.cluster, layout, [each.name for each in layout.indexes], versions)
    if layout.installed:
        ProfileStore(index).begin_removal()
    report = Report()
    # A document that its owner or a follower writes meanwhile is left for another pass.
    for _ in range(_PASSES):
        if report.failed or not (addresses := _with_fd(index)):
            break
        _clear(Rewriter(index.cluster, layout, versions), addresses, rate, progress, report)
    else:
        raise FdidxError(f"Something keeps writing `fd` to {index.name}. Stop that, then run this again.")
    if report.ok:
        names = {name for concrete in layout.indexes if concrete.profile for name in concrete.profile.names}
        shared = {name for name in names if _also_serves_others(IndexClient(index.cluster, name), layout)}
        stored.remove(index.cluster, (names | {index.name}) - shared)
        ProfileStore(index).remove()
    return report


def _check(index: IndexClient, layout: Layout) -> None:
    names = [concrete.name for concrete in layout.indexes]
    if layout.limits:
        raise FdidxError(
            f"{index.name} shows only part of {', '.join(names)}, and FD* is removed from whole indexes. To remove it "
            "for everyone, name the index itself."
        )
    if any(concrete.profile and concrete.profile.owned for concrete in layout.indexes):
        raise FdidxError(
            f"ingest made {index.name}, and its ids, chunks and filters depend on the fd fields. Search it with "
            "`mode='cosine'` to do without FD*, or delete the index."
        )
    guards.check(index, layout)


def _with_fd(index: IndexClient) -> DiskList[Json]:
    """By `_source`, since a copy may not have indexed the fields."""
    index.refresh()
    hits = index.scan({"_source": [f"fd.{name}" for name in SIGNS]})
    return DiskList((address(hit) for hit in hits if guards.own_fd(hit["_source"])), key=repr)


def _clear(
    rewriter: Rewriter, addresses: DiskList[Json], rate: float | None, progress: Progress, report: Report
) -> None:
    changes = ((each, Change(each, None, None)) for each in addresses)
    for done, (each, status, error) in enumerate(rewriter.write(changes, rate), 1):
        if status not in DELETED_OR_EDITED and error:
            report.note(Problem(f"{each['_index']}/{each['_id']}", f"not cleared: {error}. Run this again."))
        elif status not in DELETED_OR_EDITED:
            report.written += 1
        progress("Removing", done, len(addresses))


def _also_serves_others(alias: IndexClient, uninstalled: Layout) -> bool:
    """Whether a name also stands for an index that keeps its FD*."""
    ours = {concrete.name for concrete in uninstalled.indexes}
    layout = alias.layout_if_exists()
    return bool(layout and any(each.profile and each.name not in ours for each in layout.indexes))
