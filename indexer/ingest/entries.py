"""The documents that a run has read, and their namesakes in the index, on disk."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fdidx.indexer.ingest.held import Held
from fdidx.indexer.ingest.identity import paper_keys, possible_ids
from fdidx.indexer.scratch import scratch
from fdidx.records import ABSTRACT, EXPORT, Document

State = Literal["held", "read", "withdrawn"]
Mark = Literal["pmid", "doi", "no abstract", "moved", "retracted", "lifted"]
"""The PMIDs and DOIs that the index was asked for, and the ids that need something other than a write."""

_NAMESAKES = 8
"""The most records of one paper that another is compared with. Passages can share a DOI by the thousand."""


@dataclass(frozen=True)
class Entry:
    document: Document
    state: State
    origins: tuple[str, ...]
    held: Held | None = None


class Entries:
    def __init__(self) -> None:
        self._database = scratch(
            """CREATE TABLE entries (id TEXT UNIQUE, state, pmid, doi, precedence, retracted, entry);
            CREATE INDEX pmids ON entries (pmid, precedence) WHERE pmid IS NOT NULL;
            CREATE INDEX dois ON entries (doi, precedence) WHERE doi IS NOT NULL;
            CREATE TABLE marks (kind, name, PRIMARY KEY (kind, name)) WITHOUT ROWID;"""
        )

    def __del__(self) -> None:
        self._database.close()

    def put(self, entry: Entry) -> None:
        document = entry.document
        row = (
            document.id,
            entry.state,
            *paper_keys(document),
            document.precedence,
            document.retracted,
            pickle.dumps(entry),
        )
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def get(self, name: str) -> Entry | None:
        return next(self._where("id = ?", name), None)

    def state_of(self, name: str) -> State | None:
        row = self._database.execute("SELECT state FROM entries WHERE id = ?", (name,)).fetchone()
        return row[0] if row else None

    def count(self, state: State) -> int:
        return int(self._database.execute("SELECT count(*) FROM entries WHERE state = ?", (state,)).fetchone()[0])

    def in_state(self, state: State) -> Iterator[Entry]:
        return self._where("state = ?", state)

    def namesakes(self, document: Document) -> list[Entry]:
        """Those that a record could be a copy or a revision of."""
        found = [entry for name in possible_ids(document) if (entry := self.get(name))]
        least = 0 if document.precedence >= EXPORT else EXPORT
        best = f"precedence >= {least} ORDER BY precedence DESC LIMIT {_NAMESAKES}"
        for column, key in zip(("pmid", "doi"), paper_keys(document), strict=True):
            found += self._where(f"{column} = ? AND {best}", key) if key and not document.named else ()
        return [entry for entry in found if entry.state != "withdrawn"]

    def of_paper(self, key: str) -> list[Entry]:
        """Those that stand for the whole paper with this key."""
        return list(
            self._where(f"(pmid = ? OR doi = ?) AND precedence >= {ABSTRACT} AND state != 'withdrawn'", key, key)
        )

    def retracted_keys(self) -> set[str]:
        rows = self._database.execute(f"SELECT pmid, doi FROM entries WHERE precedence >= {ABSTRACT} AND retracted")
        return {key for row in rows for key in row if key}

    def mark(self, kind: Mark, names: Iterable[str]) -> list[str]:
        """Remember names under a heading, and return those that are new to it."""
        insert = "INSERT OR IGNORE INTO marks VALUES (?, ?)"
        return [name for name in names if self._database.execute(insert, (kind, name)).rowcount]

    def marked(self, kind: Mark) -> Iterator[Entry]:
        return self._where("id IN (SELECT name FROM marks WHERE kind = ?)", kind)

    def is_marked(self, kind: Mark, name: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM marks WHERE kind = ? AND name = ?", (kind, name)).fetchone())

    def _where(self, condition: str, *values: str) -> Iterator[Entry]:
        rows = self._database.execute(f"SELECT entry FROM entries WHERE {condition}", values)
        return (pickle.loads(entry) for (entry,) in rows)
