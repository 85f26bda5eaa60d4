"""What a run has to change in the index: documents to write, to amend in place, and to delete."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from fdidx.indexer.ingest.catalogue import Catalogue
from fdidx.indexer.ingest.chunks import chunks_of
from fdidx.indexer.ingest.entries import Entry
from fdidx.indexer.ingest.held import Held, origins_in
from fdidx.indexer.ingest.identity import paper_keys, record_hash
from fdidx.records import ABSTRACT, Document, Json, chunk_id

log = logging.getLogger(__name__)

_ENOUGH_TO_MIRROR = ["fd.origin", "fd.precedence", "retracted", "title", "pmid", "doi"]


class Amendment(NamedTuple):
    """A partial update of one chunk, which needs no score and no vector."""

    id: str
    fields: Json


class Removals(NamedTuple):
    ids: list[str]
    amendments: list[Amendment]
    """For the documents that stay because another file has them too."""
    retractions: set[str]
    """The keys of the retracted papers among those that go."""


def to_write(catalogue: Catalogue, chunking: tuple[int, int]) -> Iterator[Entry]:
    """The documents that the index does not hold as they are now. The others are counted."""
    for entry in catalogue.entries.in_state("read"):
        if not (entry.held and _is_unchanged(entry.document, entry.held, chunking)):
            yield entry
            continue
        catalogue.report.unchanged += 1
        if (set(entry.held.origins), entry.held.precedence) != (set(entry.origins), entry.document.precedence):
            catalogue.entries.mark("moved", [entry.document.id])


def replaces(entry: Entry) -> bool:
    """Whether the index holds another version."""
    return bool(entry.held and entry.held.records != {record_hash(entry.document)})


def amendments(catalogue: Catalogue) -> Iterator[Amendment]:
    """For unchanged documents that came from another file this time, and other copies of retracted papers."""
    for entry in catalogue.entries.marked("moved"):
        yield Amendment(entry.document.id, {"fd": {"origin": entry.origins, "precedence": entry.document.precedence}})
    for entry in catalogue.entries.marked("retracted"):
        if entry.held and entry.state == "held":
            names = (chunk_id(entry.document.id, number + 1) for number in range(entry.held.chunks))
            yield from (Amendment(name, {"retracted": True}) for name in names)


def removals(catalogue: Catalogue) -> Removals:
    """The citations that PubMed has withdrawn, and the documents that mirrored files no longer have."""
    withdrawn = [entry.document.id for entry in catalogue.entries.in_state("withdrawn") if entry.held]
    found = Removals(withdrawn, [], set())
    if not (catalogue.index and catalogue.mirrored.named):
        return found
    if catalogue.report.failed or not catalogue:
        log.warning("`mirror` removes nothing, since %s.", "a record failed" if catalogue else "nothing was read")
        return found
    for hit in catalogue.index.scan({"query": {"term": {"fd.chunk": 1}}, "_source": _ENOUGH_TO_MIRROR}, page=5000):
        source = hit["_source"]
        origins = origins_in(source)
        others = catalogue.mirrored.outside(origins)
        if others == origins or catalogue.mentions(hit["_id"]):
            continue
        if others:
            found.amendments.append(Amendment(hit["_id"], {"fd": {"origin": others}}))
        else:
            found.ids.append(hit["_id"])
            if source.get("retracted") and source["fd"]["precedence"] >= ABSTRACT:
                paper = Document(hit["_id"], source["title"], "", fields=source)
                found.retractions.update(filter(None, paper_keys(paper)))
    return found


def _is_unchanged(document: Document, held: Held, chunking: tuple[int, int]) -> bool:
    """Whether every chunk is there, and none waits for a scorer."""
    if not held.is_scored or len(held.records) > 1:
        return False
    record = record_hash(document)
    if record in held.records:
        return held.chunks == len(chunks_of(document, chunking))
    return record == held.as_read
