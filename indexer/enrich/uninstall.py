"""Taking out what fdidx added to an index, and nothing else."""

import logging

from fdidx.cluster import bulk
from fdidx.cluster.layout import Layout
from fdidx.cluster.scan import refresh, scan
from fdidx.errors import FdidxError
from fdidx.indexer.enrich import guards
from fdidx.indexer.enrich.run import VERSIONS_RISE
from fdidx.indexer.enrich.survey import address
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import DiskList
from fdidx.query import stored
from fdidx.records import Problem, Progress

log = logging.getLogger(__name__)

# It runs on the document as it is at that moment, so it cannot undo a concurrent write.
_REMOVE = {"script": {"source": "if (ctx._source.remove('fd') == null) { ctx.op = 'none' }"}}


def uninstall(layout: Layout, rate: float | None, progress: Progress) -> Report:
    """The profile goes last, so that an interrupted run can be finished."""
    guards.check(layout)
    if "fd" not in layout.fields:
        raise FdidxError(f"{layout.name} has no FD* to remove.")
    cluster, report = layout.cluster, Report()
    log.warning(VERSIONS_RISE, layout.name)
    for index in layout.indexes:  # By their own names, since an alias's filter may hide documents by now.
        refresh(cluster, index.name)
        hits = scan(cluster, index.name, {"query": {"exists": {"field": "fd.hash"}}, "_source": False})
        found = DiskList(map(address, hits))
        writes = (bulk.Write(each, {"update": each | {"retry_on_conflict": 10}}, _REMOVE) for each in found)
        for done, (each, status, error) in enumerate(bulk.write(cluster, writes, rate), 1):
            if error and status != 404:
                report.note(Problem(f"{each['_index']}/{each['_id']}", f"not cleared: {error}. Run this again."))
            else:
                report.written += 1
            progress("Removing", done, len(found))
    refresh(cluster, layout.name)
    if report.ok:
        names = {name for index in layout.indexes if index.profile for name in index.profile.names}
        stored.remove(cluster, (names | {layout.name}) - _in_use_elsewhere(layout, names))
        layout.save(None)
    return report


def _in_use_elsewhere(layout: Layout, names: set[str]) -> set[str]:
    """Names that also stand for an index that keeps its FD*."""
    ours = {index.name for index in layout.indexes}
    return {
        name
        for name in names
        if (other := Layout.find(layout.cluster, name))
        and any(index.name not in ours and index.profile for index in other.indexes)
    }
