"""Which of a run's documents the index does not already hold."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.indexer.ingest.chunks import chunks
from fdidx.indexer.ingest.identity import Meeting, may_replace, record_hash, with_resolved_id
from fdidx.indexer.report import Report
from fdidx.records import Document, Json, Problem, text_hash
from fdidx.streams import batched

_KEYS = ("pmid", "doi")


class _Held(NamedTuple):
    """A document in the index, by its first chunk."""

    document: Document
    fd: Json

    def meeting(self, new: Document) -> Meeting:
        is_same_file = new.file and self.fd["origin"] == text_hash(new.file)
        return "later run, same file" if is_same_file else "later run"


def changed(
    index: IndexClient, profile: Profile, documents: Iterable[Document], report: Report, overwrite: bool
) -> Iterator[tuple[Document, bool]]:
    """The documents to write, each with whether it replaces another version."""
    for batch in batched(documents, 1000):
        if not (batch := _not_held(index, profile, batch, report)):
            continue
        held = _namesakes(index, batch)
        amended: list[Document] = []
        for document in batch:
            namesakes = [each.document for key in _KEYS for each in held.get((key, document.fields.get(key)), [])]
            new = with_resolved_id(document, namesakes)
            if ("id", new.id) not in held:
                yield new, False
                continue
            old = held["id", new.id][0]
            is_lesser_copy = new.precedence < old.fd["precedence"] and not (new.named or new.retracted)
            if not (overwrite or may_replace(old.document, new, old.meeting(new))):
                message = f"the id {new.id} is that of a different document in the index, which is kept."
                report.note(Problem(new.place, f"{message} Give this its own id, or pass `replace=True`."))
            elif is_lesser_copy and not overwrite:
                report.unchanged += 1
            elif new.id != document.id or (old.document.retracted and not new.named):
                amended.append(replace(new, retracted=new.retracted or old.document.retracted))
            else:
                yield new, old.fd["record"] != record_hash(new)
        # With the held copy's id or retraction, a record may be just what the index holds.
        yield from ((document, True) for document in _not_held(index, profile, amended, report))


def _not_held(index: IndexClient, profile: Profile, batch: list[Document], report: Report) -> list[Document]:
    """Held means that every chunk is there, and none waits for a scorer."""
    if not batch:
        return []
    hashes = [record_hash(document) for document in batch]
    body = {
        "size": 0,
        "query": {
            "bool": {
                "filter": {"terms": {"fd.record": hashes}},
                "must_not": {"term": {"fd.status": "unscored"}},
            }
        },
        "aggs": {"held": {"terms": {"field": "fd.record", "size": len(hashes), "execution_hint": "map"}}},
    }
    buckets = index.search(body, request_cache="false")["aggregations"]["held"]["buckets"]
    counts = {bucket["key"]: bucket["doc_count"] for bucket in buckets}
    missing = [
        document
        for document, digest in zip(batch, hashes, strict=True)
        if digest not in counts or counts[digest] != len(chunks(document.text, *profile.chunking))
    ]
    report.unchanged += len(batch) - len(missing)
    return missing


def _namesakes(index: IndexClient, batch: list[Document]) -> dict[tuple[str, object], list[_Held]]:
    """What the index holds under these documents' ids, PMIDs and DOIs."""
    wanted = {key: [each.fields[key] for each in batch if not each.named and key in each.fields] for key in _KEYS}
    wanted["fd.parent"] = [document.id for document in batch]
    either = [{"terms": {field: terms}} for field, terms in wanted.items()]
    body = {
        "query": {"bool": {"filter": [{"term": {"fd.chunk": 1}}, {"bool": {"should": either}}]}},
        "_source": ["title", "text", "retracted", *_KEYS, "fd.record", "fd.origin", "fd.precedence"],
    }
    held: dict[tuple[str, object], list[_Held]] = {}
    for hit in index.scan(body):
        source = hit["_source"]
        fields = {key: source[key] for key in _KEYS if key in source}
        old = Document(hit["_id"], source["title"], source["text"], None, source["retracted"], fields)
        for key in (("id", old.id), *fields.items()):
            held.setdefault(key, []).append(_Held(old, source["fd"]))
    return held
