"""One run's documents, each once: copies merged, revisions and deletions applied, clashes refused."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fdidx.indexer.ingest.identity import may_replace, with_resolved_id
from fdidx.indexer.readers.files import Item
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import needing_disk, scratch
from fdidx.records import Deletion, Document, Problem, Progress


class Catalogue:
    @needing_disk()
    def __init__(self, items: Iterable[Item], report: Report, progress: Progress, overwrite: bool = False) -> None:
        self._report, self._overwrite = report, overwrite
        self._database = scratch(
            """CREATE TABLE documents (id TEXT UNIQUE, pmid, doi, document);
            CREATE INDEX pmids ON documents (pmid) WHERE pmid IS NOT NULL;
            CREATE INDEX dois ON documents (doi) WHERE doi IS NOT NULL;"""
        )
        self.deleted: set[str] = set()
        """PMIDs that PubMed has withdrawn."""
        self.dimension: int | None = None
        """The length of the first vector that a record brought."""
        for number, item in enumerate(items, 1):
            if isinstance(item, Problem):
                report.note(item)
            elif isinstance(item, Deletion):
                self.deleted.add(item.pmid)
                self._database.execute("DELETE FROM documents WHERE pmid = ?", (item.pmid,))
            else:
                self._add(item)
            if number % 100 == 0:
                progress("Reading", number, None)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM documents").fetchone()[0])

    def __iter__(self) -> Iterator[Document]:
        yield from self._where("1")

    def __del__(self) -> None:
        self._database.close()

    def _where(self, condition: str, *values: str | None) -> Iterator[Document]:
        rows = self._database.execute(f"SELECT document FROM documents WHERE {condition}", values)
        return (pickle.loads(document) for (document,) in rows)

    def _add(self, new: Document) -> None:
        pmid, doi = new.fields.get("pmid"), new.fields.get("doi")
        if not new.named and (pmid or doi):
            namesakes = [*self._where("pmid = ? LIMIT 200", pmid), *self._where("doi = ? LIMIT 200", doi)]
            new = with_resolved_id(new, namesakes)
        if old := next(self._where("id = ?", new.id), None):
            if may_replace(old, new, "same run"):
                new = _merged(old, new)
            elif not self._overwrite:
                message = f"the id {new.id} is also that of a different record, at {old.place}, which is kept."
                self._report.note(Problem(new.place, f"{message} Give each its own id, or pass `replace=True`."))
                return
            self._report.duplicates += 1
        self.deleted.discard(pmid)
        if self.dimension is None and new.vector is not None:
            self.dimension = len(new.vector)
        row = (new.id, new.fields.get("pmid"), new.fields.get("doi"), pickle.dumps(new))
        self._database.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", row)


def _merged(old: Document, new: Document) -> Document:
    """The later revision or the fuller format, with whatever only the other knows."""
    lesser, better = (new, old) if new.precedence < old.precedence else (old, new)
    return replace(
        better,
        fields=lesser.fields | better.fields,
        source=better.source or lesser.source,
        parent=better.parent or lesser.parent,
        retracted=old.retracted or new.retracted,
    )
