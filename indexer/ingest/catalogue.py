"""One run's documents, each once: copies merged, revisions and deletions applied, clashes refused."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from fdidx.cluster.index_client import IndexClient
from fdidx.indexer.ingest import identity, origins
from fdidx.indexer.ingest.entries import Entries, Entry
from fdidx.indexer.ingest.held import Held, Keys, held_under
from fdidx.indexer.ingest.identity import Meeting
from fdidx.indexer.readers.fields import Item, NoAbstract
from fdidx.indexer.report import Report
from fdidx.indexer.scratch import needing_disk
from fdidx.records import ABSTRACT, FULL_TEXT, PUBMED, Deletion, Document, Problem, Progress, silent
from fdidx.streams import in_threads

_BATCH_RECORDS = 1000
_BATCH_CHARACTERS = 20_000_000
_Namesakes = list[tuple[Document, Held]]


@dataclass
class Catalogue:
    """Records meet what `index` holds just as they meet one another."""

    report: Report
    index: IndexClient | None = None
    overwrite: bool = False
    mirrored: origins.Mirrored = field(default_factory=origins.Mirrored)
    retractions: set[str] = field(default_factory=set)
    """The keys of retracted papers that the index may hold no retracted copy of."""
    entries: Entries = field(default_factory=Entries, init=False)
    files: set[str] = field(default_factory=set, init=False)
    dimension: int | None = field(default=None, init=False)
    """The length of the first vector that a record brought."""

    @needing_disk()
    def read(self, items: Iterable[Item], progress: Progress = silent) -> None:
        count = 0
        for batch, namesakes in self._with_namesakes(_batches(items)):
            for document, held in namesakes:
                if not self.entries.state_of(document.id):
                    self.entries.put(Entry(document, "held", held.origins, held))
            for item in batch:
                if isinstance(item, Document):
                    self._add(item)
                elif isinstance(item, Deletion):
                    self._withdraw([item.pmid], item.place)
                elif isinstance(item, NoAbstract):
                    self._skip(item)
                else:
                    self.report.note(item)
            self.files.update(item.file for item in batch if isinstance(item, Document) and item.file)
            count += len(batch)
            progress("Reading", count, None)
        self._share_retractions()

    def __len__(self) -> int:
        return self.entries.count("read")

    def __iter__(self) -> Iterator[Document]:
        return (entry.document for entry in self.entries.in_state("read"))

    def mentions(self, name: str) -> bool:
        """Whether the input had anything to say of this document."""
        return self.entries.state_of(name) in ("read", "withdrawn") or self.entries.is_marked("no abstract", name)

    def _with_namesakes(self, batches: Iterable[list[Item]]) -> Iterator[tuple[list[Item], _Namesakes]]:
        """The index is asked about one batch while the next is read."""
        if not (index := self.index):
            return ((batch, []) for batch in batches)

        def fetch(asked: tuple[list[Item], Keys]) -> tuple[list[Item], _Namesakes]:
            batch, keys = asked
            return batch, list(held_under(index, keys))

        return in_threads(fetch, ((batch, self._keys_to_ask(batch)) for batch in batches), workers=1, ahead=1)

    def _keys_to_ask(self, batch: list[Item]) -> Keys:
        documents = [item for item in batch if isinstance(item, Document)]
        papers = [each.fields for each in documents if each.precedence >= ABSTRACT or not (each.named or each.parent)]
        papers += [item.retracted.fields for item in batch if isinstance(item, NoAbstract) and item.retracted]
        withdrawn = [item.pmid for item in batch if isinstance(item, Deletion)]
        return {
            "id": {name for each in documents for name in identity.possible_ids(each)},
            "pmid": self.entries.mark("pmid", [each["pmid"] for each in papers if "pmid" in each] + withdrawn),
            "doi": self.entries.mark("doi", [each["doi"] for each in papers if "doi" in each]),
        }

    def _add(self, new: Document) -> None:
        has_the_last_word = self.overwrite and new.named
        if has_the_last_word and not new.retracted and new.precedence >= ABSTRACT:
            self.retractions.difference_update(identity.paper_keys(new))
            self.entries.mark("lifted", [new.id])
        if self.dimension is None and new.vector is not None:
            self.dimension = len(new.vector)
        namesakes = self.entries.namesakes(new)
        twins = [entry for entry in namesakes if self._is_twin(entry, new)]
        twins.sort(key=lambda entry: bool(identity.conflicts(entry.document, new)))
        if has_the_last_word and namesakes and not (twins and twins[0].state == "read"):
            self._put(new, new, namesakes[0])
        elif twins:
            twin = twins[0]
            self._put(identity.merged(twin.document, new, self._meeting(twin, new)), new, twin)
        else:
            self._add_beside(namesakes, new)

    def _add_beside(self, namesakes: list[Entry], new: Document) -> None:
        taken = {entry.document.id: entry for entry in namesakes}
        name = next((name for name in identity.possible_ids(new) if name not in taken), None)
        if name is None:
            self.report.note(Problem(new.place, _clash(taken[new.id])))
            return
        for old in (entry.document for entry in namesakes if entry.state == "held"):
            if (keys := identity.conflicts(old, new)) and identity.has_same_text(old, new):
                message = f"kept beside {old.id}, which has its text and another {keys[0]}."
                self.report.tell(Problem(new.place, f"{message} To correct that one, give this its id.", failed=False))
        withdrawn = self.entries.get(name) if self.index else None
        held = withdrawn.held if withdrawn else None
        document = new if name == new.id else replace(new, id=name)
        self.entries.put(Entry(document, "read", origins.with_file((), new.file), held))

    def _put(self, document: Document, new: Document, old: Entry) -> None:
        """Let `document` stand for a new record and the entry that it met."""
        self.report.duplicates += old.state == "read"
        if old.state == "held" and document.retracted and not new.retracted:
            message = f"{document.id} stays retracted. To lift that, give the record that id and pass `replace=True`."
            self.report.tell(Problem(new.place, message, failed=False))
        is_copy = identity.has_same_text(old.document, new) or identity.is_same_paper(old.document, new)
        earlier = old.origins if is_copy else ()
        if old.state == "held" and earlier != (origins.origin_of(new.file),):
            earlier = origins.still_there(self.mirrored.outside(earlier), new.file)
        self.entries.put(Entry(document, "read", origins.with_file(earlier, new.file), old.held))

    def _is_twin(self, entry: Entry, new: Document) -> bool:
        if identity.is_same_document(entry.document, new, self._meeting(entry, new)):
            return True
        # A run that stopped halfway has left some chunks of each version.
        records = entry.held.records if entry.held and entry.state == "held" else ()
        return bool(records) and identity.record_hash(replace(new, id=entry.document.id)) in records

    def _meeting(self, entry: Entry, new: Document) -> Meeting:
        if entry.state == "read":
            return "same run"
        is_same_file = origins.includes(entry.origins, new.file) or self.mirrored.has_lost(entry.origins)
        return "later run, same file" if is_same_file else "later run"

    def _skip(self, record: NoAbstract) -> None:
        """Its retraction counts all the same. If PubMed has taken the abstract down, ours must go too."""
        self.report.note(record)
        self.entries.mark("no abstract", record.ids)
        if paper := record.retracted:
            keys = list(filter(None, identity.paper_keys(paper)))
            self.retractions.update(keys)
            self._withdraw(keys if PUBMED <= paper.precedence < FULL_TEXT else [], record.place)

    def _withdraw(self, keys: list[str], place: str) -> None:
        for entry in (entry for key in keys for entry in self.entries.of_paper(key)):
            if not identity.is_citation(entry.document):
                continue
            if entry.state == "read":
                self.report.note(Problem(entry.document.place, f"{entry.document.id} is withdrawn at {place}.", False))
            self.entries.put(replace(entry, state="withdrawn"))

    def _share_retractions(self) -> None:
        """A paper may be held under two ids, such as OpenAlex's and its PMID."""
        for key in self.entries.retracted_keys() | self.retractions:
            for entry in self.entries.of_paper(key):
                if not (entry.document.retracted or self.entries.is_marked("lifted", entry.document.id)):
                    self.entries.put(replace(entry, document=replace(entry.document, retracted=True)))
                    self.entries.mark("retracted", [entry.document.id])


def _clash(entry: Entry) -> str:
    old = entry.document
    if entry.state == "read":
        other = f"also that of a different record, at {old.place}"
    else:
        other = "that of a different document in the index"
    return f"the id {old.id} is {other}, which is kept. Give each its own id, or pass `replace=True`."


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item.text) if isinstance(item, Document) else 0
        if len(batch) == _BATCH_RECORDS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
