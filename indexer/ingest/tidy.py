"""Deleting and amending chunks in an index of our own. Each is named by its id, so that each failure is seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fdidx.cluster import bulk
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.cluster.store import ProfileStore
from fdidx.indexer.ingest import changes, origins
from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.ingest.changes import Amendment
from fdidx.indexer.report import Report
from fdidx.records import Problem
from fdidx.streams import batched

_GONE = 404


@dataclass(frozen=True)
class Tidier:
    index: IndexClient
    report: Report
    rate: float | None

    def finish(self, profile: Profile, catalogue: Catalogue, replaced: Iterable[tuple[str, int]]) -> None:
        """Do what must wait until the documents are written. `replaced` has their ids and numbers of chunks."""
        origins.remember(catalogue.files)
        self._delete_surplus(replaced)
        self._amend(changes.amendments(catalogue))
        removals = changes.removals(catalogue)
        self._amend(removals.amendments)
        if (retractions := catalogue.retractions | removals.retractions) != set(profile.retractions):
            ProfileStore(self.index).update(retractions=tuple(sorted(retractions)))
        self._delete_documents(removals.ids)

    def _amend(self, amendments: Iterable[Amendment]) -> None:
        writes = (bulk.Write(name, {"update": self._address(name)}, {"doc": fields}) for name, fields in amendments)
        self._send(writes, "was not updated")

    def _delete_documents(self, names: list[str]) -> None:
        """A first chunk goes last, since the next run finds a half-deleted document by it."""
        failed = self._delete_surplus((name, 1) for name in names)
        failed |= self._send((self._deletion(name, name) for name in names if name not in failed), "was not deleted")
        self.report.count_deleted(name for name in names if name not in failed)

    def _delete_surplus(self, lengths: Iterable[tuple[str, int]]) -> set[str]:
        """Given documents' ids and how many chunks each has now, delete any later ones. Returns those that failed."""
        return self._send(self._surplus(lengths), "still has old chunks")

    def _surplus(self, lengths: Iterable[tuple[str, int]]) -> Iterator[bulk.Write[str]]:
        for some in map(dict, batched(lengths, 10_000)):
            later = [{"terms": {"fd.parent": list(some)}}, {"range": {"fd.chunk": {"gt": 1}}}]
            for hit in self.index.scan({"query": {"bool": {"filter": later}}, "_source": ["fd.parent", "fd.chunk"]}):
                fd = hit["_source"]["fd"]
                if fd["chunk"] > some[fd["parent"]]:
                    yield self._deletion(fd["parent"], hit["_id"])

    def _deletion(self, name: str, chunk: str) -> bulk.Write[str]:
        return bulk.Write(name, {"delete": self._address(chunk)}, None)

    def _address(self, chunk: str) -> dict[str, str]:
        return {"_index": self.index.name, "_id": chunk}

    def _send(self, writes: Iterable[bulk.Write[str]], outcome: str) -> set[str]:
        failed = set()
        for name, status, error in bulk.write(self.index, writes, self.rate):
            if error and status != _GONE and name not in failed:
                failed.add(name)
                self.report.note(Problem(self.index.name, f"{name} {outcome}: {error} Run this again."))
        return failed
