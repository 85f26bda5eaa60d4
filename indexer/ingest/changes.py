"""Which of a run's documents the index does not already hold."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import orjson

from fdidx.cluster.client import path
from fdidx.cluster.layout import Layout
from fdidx.cluster.scan import scan
from fdidx.indexer.ingest.catalogue import same_work, with_resolved_id
from fdidx.indexer.ingest.chunks import chunks
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import text_hash
from fdidx.records import Document, Json, Problem
from fdidx.streams import batched

_KEYS = ("pmid", "doi")


def record_hash(document: Document) -> str:
    parts = [document.id, document.title, document.text, document.source, document.retracted, document.fields]
    digest = hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS))
    digest.update(b"" if document.vector is None else document.vector.tobytes())
    return digest.hexdigest()[:24]


def changed(
    layout: Layout, documents: Iterable[Document], report: Report, overwrite: bool
) -> Iterator[tuple[Document, bool]]:
    """The documents to write, each with whether it replaces another version."""
    for batch in batched(documents, 1000):
        if not (batch := _not_held(layout, batch, report)):
            continue
        held = _namesakes(layout, batch)
        renamed: list[Document] = []
        for document in batch:
            others = [each for key in _KEYS for each in held.get((key, document.fields.get(key)), [])]
            new = with_resolved_id(document, [old for old, _ in others])
            old, fd = held.get(("id", new.id), [(None, {})])[0]
            if old is None:
                yield new, False
            elif not (
                overwrite or same_work(old, new) or (new.named and new.file and fd["origin"] == text_hash(new.file))
            ):
                message = f"the id {new.id} is that of a different document in the index, which is kept."
                report.note(Problem(new.place, f"{message} Give this its own id, or pass `replace=True`."))
            elif new.precedence < fd["precedence"] and not (overwrite or new.named or new.retracted):
                report.unchanged += 1
            elif new.id != document.id or (old.retracted and not new.named):
                renamed.append(replace(new, retracted=new.retracted or old.retracted))
            else:
                yield new, fd["record"] != record_hash(new)
        yield from ((document, True) for document in _not_held(layout, renamed, report))


def _not_held(layout: Layout, batch: list[Document], report: Report) -> list[Document]:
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
    buckets = layout.cluster.search(layout.name, body, request_cache="false")["aggregations"]["held"]["buckets"]
    counts = {bucket["key"]: bucket["doc_count"] for bucket in buckets}
    missing = [
        document
        for document, digest in zip(batch, hashes, strict=True)
        if digest not in counts or counts[digest] != len(chunks(document.text, *layout.profile.chunking))
    ]
    report.unchanged += len(batch) - len(missing)
    return missing


def _namesakes(layout: Layout, batch: list[Document]) -> dict[tuple[str, object], list[tuple[Document, Json]]]:
    """What the index holds under these documents' ids, PMIDs and DOIs."""
    wanted = {key: [each.fields[key] for each in batch if not each.named and key in each.fields] for key in _KEYS}
    wanted["fd.parent"] = [document.id for document in batch]
    either = [{"terms": {field: terms}} for field, terms in wanted.items()]
    body = {
        "query": {"bool": {"filter": [{"term": {"fd.chunk": 1}}, {"bool": {"should": either}}]}},
        "_source": ["title", "text", "retracted", *_KEYS, "fd.record", "fd.origin", "fd.precedence"],
    }
    held: dict[tuple[str, object], list[tuple[Document, Json]]] = {}
    for hit in scan(layout.cluster, layout.name, body):
        source = hit["_source"]
        fields = {key: source[key] for key in _KEYS if key in source}
        old = Document(hit["_id"], source["title"], source["text"], None, source["retracted"], fields)
        for key in (("id", old.id), *fields.items()):
            held.setdefault(key, []).append((old, source["fd"]))
    return held


def delete(layout: Layout, query: Json) -> int:
    reply = layout.cluster.send("POST", path(layout.name, "_delete_by_query"), {"query": query})
    return int(reply["deleted"])
