"""The documents that an index of our own holds, read back as the records that they were."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.source import values
from fdidx.indexer.ingest.create import VECTOR
from fdidx.indexer.ingest.identity import record_hash
from fdidx.records import ABSTRACT, PASSAGE, RESERVED, Document, Json
from fdidx.tags import is_plain

Keys = dict[str, Collection[str]]
"""The values to look for, under `id`, `pmid` and `doi`."""


class Held(NamedTuple):
    """How the index holds a document."""

    records: frozenset[str]
    """Its chunks' `fd.record`. There are several if a run stopped while it replaced them."""
    as_read: str
    """The hash of the document as it was read back, which lacks its vector."""
    chunks: int
    is_scored: bool
    origins: tuple[str, ...]
    precedence: int


def held_under(index: IndexClient, keys: Keys) -> Iterator[tuple[Document, Held]]:
    """The documents that have one of these keys."""
    fields = {"_id": keys["id"], "fd.parent": keys["id"], "pmid": keys["pmid"], "doi": keys["doi"]}
    body = {
        "query": {"bool": {"should": [{"terms": {field: list(terms)}} for field, terms in fields.items()]}},
        "_source": {"excludes": [VECTOR, "fd.claims", "fd.tags"]},
    }
    chunks: dict[str, dict[str, Json]] = defaultdict(dict)
    for hit in index.scan(body, page=2000):
        chunks[_fd(hit["_source"]).get("parent") or hit["_id"]][hit["_id"]] = hit["_source"]
    for name, sources in chunks.items():
        yield _read_back(name, sorted(sources.values(), key=lambda source: _fd(source).get("chunk", 1)))


def origins_in(source: Json) -> tuple[str, ...]:
    return tuple(map(str, values(_fd(source).get("origin"), "")))


def _fd(source: Json) -> Json:
    return source.get("fd") or {}


def _read_back(name: str, chunks: list[Json]) -> tuple[Document, Held]:
    """Another program may have written it, so any field may be missing."""
    first = chunks[0]
    fds = list(map(_fd, chunks))
    precedence = fds[0].get("precedence", PASSAGE)
    if precedence == 1:  # Format 1 did not tell a citation from a passage.
        precedence = ABSTRACT if "journal" in first and name == first.get("pmid") else PASSAGE
    document = Document(
        id=name,
        title=str(first.get("title") or ""),
        text="\n".join(str(chunk.get("text") or "") for chunk in chunks),
        source=first.get("source"),
        retracted=bool(first.get("retracted")),
        fields=_fields(first),
        precedence=precedence,
        parent=fds[0].get("document"),
    )
    records = frozenset(fd.get("record", "") for fd in fds)
    is_scored = all(fd.get("status", "unscored") != "unscored" for fd in fds)
    origins = origins_in(first)
    return document, Held(records, record_hash(document), len(chunks), is_scored, origins, precedence)


def _fields(source: Json) -> Json:
    """With those that were moved under `extra` back in their places."""
    fields = {key: value for key, value in source.items() if key not in RESERVED}
    extra = fields.get("extra")
    if isinstance(extra, dict) and not all(map(is_plain, extra)):
        del fields["extra"]
        return fields | extra
    return fields
