"""Taking out what fdidx added to an index, and nothing else."""

import logging

from fdidx.cluster import bulk
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.layout import Layout
from fdidx.cluster.store import ProfileStore
from fdidx.errors import FdidxError
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.survey import address
from fdidx.indexer.enrich.write import VERSIONS_RISE
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import DiskList
from fdidx.query import stored
from fdidx.records import Problem, Progress

log = logging.getLogger(__name__)

# It runs on the document as it is at that moment, so it cannot undo a concurrent write.
_REMOVE = {"script": {"source": "if (ctx._source.remove('fd') == null) { ctx.op = 'none' }"}}


def uninstall(index: IndexClient, rate: float | None, progress: Progress) -> Report:
    """Remove the fields, the scripts and the profile. That goes last, so that an interrupted run can be finished."""
    bulk.check_rate(rate)
    layout = index.layout()
    guards.check(index, layout)
    if "fd" not in layout.fields:
        raise FdidxError(f"{index.name} has no FD* to remove.")
    report = Report()
    log.warning(VERSIONS_RISE, index.name)
    for concrete in layout.indexes:  # By their own names, since an alias's filter may hide documents by now.
        _clear_documents(IndexClient(index.cluster, concrete.name), rate, progress, report)
    index.refresh()
    if report.ok:
        names = {name for concrete in layout.indexes if concrete.profile for name in concrete.profile.names}
        shared = {name for name in names if _also_serves_others(IndexClient(index.cluster, name), layout)}
        stored.remove(index.cluster, (names | {index.name}) - shared)
        ProfileStore(index).remove()
    return report


def _clear_documents(index: IndexClient, rate: float | None, progress: Progress, report: Report) -> None:
    index.refresh()
    hits = index.scan({"query": {"exists": {"field": "fd.hash"}}, "_source": False})
    addresses = DiskList(map(address, hits))
    writes = (bulk.Write(each, {"update": each | {"retry_on_conflict": 10}}, _REMOVE) for each in addresses)
    for done, (each, status, error) in enumerate(bulk.write(index.cluster, writes, rate), 1):
        if error and status != 404:
            report.note(Problem(f"{each['_index']}/{each['_id']}", f"not cleared: {error}. Run this again."))
        else:
            report.written += 1
        progress("Removing", done, len(addresses))


def _also_serves_others(alias: IndexClient, uninstalled: Layout) -> bool:
    """Whether a name also stands for an index that keeps its FD*."""
    ours = {concrete.name for concrete in uninstalled.indexes}
    layout = alias.layout_if_exists()
    return bool(layout and any(each.profile and each.name not in ours for each in layout.indexes))
