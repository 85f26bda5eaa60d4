"""One run's documents, each once: copies merged, revisions and deletions applied, clashes refused."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import words
from fdidx.indexer.readers.fields import content_id
from fdidx.indexer.readers.files import Item
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import needing_disk, scratch
from fdidx.records import Deletion, Document, Problem, Progress


def same_work(one: Document, other: Document) -> bool:
    """Whether two records are versions of one document."""
    pmids = {each.fields.get("pmid") for each in (one, other)}
    # Within one file, records that share a PMID or a title are passages of a paper, unless PubMed wrote it.
    apart = one.file != other.file or not one.file or one.precedence > 1
    if None not in pmids and (len(pmids) > 1 or apart):
        return len(pmids) == 1
    titled, same_title = one.title and other.title, words(one.title) == words(other.title)
    if titled and same_title and apart:
        return True
    first, second = (set(words(each.text[:5000])) - FUNCTION for each in (one, other))
    if titled or not apart:
        return len(first & second) >= 0.8 * len(first | second)
    return len(first & second) >= 0.6 * min(len(first), len(second))


def with_resolved_id(document: Document, namesakes: Iterable[Document]) -> Document:
    """A record with no id of its own takes that of the same paper under its PMID or DOI.

    Conference abstracts share their supplement's DOI, so a different text under a taken id gets one of its own.
    """
    if document.named:
        return document
    taken = False
    for other in namesakes:
        if same_work(document, other):
            return replace(document, id=other.id)
        taken |= other.id == document.id
    return replace(document, id=content_id(document.title, document.text), named=True) if taken else document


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
        self.has_vectors = False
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
            new = with_resolved_id(
                new, [*self._where("pmid = ? LIMIT 200", pmid), *self._where("doi = ? LIMIT 200", doi)]
            )
        if old := next(self._where("id = ?", new.id), None):
            copy = (new.title, new.text.split()) == (old.title, old.text.split())
            revision = not new.named and same_work(old, new)
            if not (copy or revision or self._overwrite):
                message = f"the id {new.id} is also that of a different record, at {old.place}, which is kept."
                self._report.note(Problem(new.place, f"{message} Give each its own id, or pass `replace=True`."))
                return
            self._report.duplicates += 1
            older, newer = (new, old) if new.precedence < old.precedence else (old, new)
            if copy or revision:
                new = replace(
                    newer,
                    fields=older.fields | newer.fields,
                    source=newer.source or older.source,
                    retracted=old.retracted or new.retracted,
                )
        self.deleted.discard(pmid)
        self.has_vectors |= new.vector is not None
        row = (new.id, new.fields.get("pmid"), new.fields.get("doi"), pickle.dumps(new))
        self._database.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", row)
