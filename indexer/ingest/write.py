"""Documents as chunks with vectors and `fd` fields, written to an index of our own."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdidx.cluster import bulk
from fdidx.cluster.layout import Layout
from fdidx.cluster.profile import Profile
from fdidx.embed import batching, load_embedder
from fdidx.indexer import scoring
from fdidx.indexer.ingest import changes
from fdidx.indexer.ingest.chunks import chunks
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import PendingText, ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.query.clauses import vector_field
from fdidx.records import Document, Json, Problem, Progress, Vector, chunk_id
from fdidx.streams import batched, in_threads

VECTOR = "embedding"
_OURS = ("title", "text", "source", "retracted", "fd", VECTOR)
_COPIED = 2000
_PLAIN_KEY = re.compile(r"[^\W_][^.]{0,200}")


class Chunk(NamedTuple):
    document: Document
    """Without its text, which is the pending's."""
    record: str
    number: int
    total: int
    replaces: bool


def pending_chunks(document: Document, replaces: bool, chunking: tuple[int, int]) -> Iterator[PendingText[Chunk]]:
    texts = chunks(document.text, *chunking)
    shell, record = replace(document, text=""), changes.record_hash(document)
    for number, text in enumerate(texts, 1):
        if number == 2:  # Only the first chunk keeps the large fields, or they would be copied into every one.
            shell = replace(shell, fields={k: v for k, v in shell.fields.items() if len(str(v)) <= _COPIED})
        chunk = Chunk(shell, record, number, len(texts), replaces)
        yield PendingText(chunk, document.place, text, document.source, document.retracted)


def write_chunks(
    layout: Layout,
    texts: DiskList[PendingText[Chunk]],
    scores: Iterable[ScoredText[Chunk]],
    report: Report,
    progress: Progress,
) -> None:
    # Surplus chunks go first: after a crash the document then counts as changed, and is written again.
    shrunk = (pending.target for pending in texts if pending.target.replaces and pending.target.number == 1)
    for some in batched(shrunk, 200):
        surplus = [
            {
                "bool": {
                    "filter": [
                        {"term": {"fd.parent": p.document.id}},
                        {"range": {"fd.chunk": {"gt": p.total}}},
                    ]
                }
            }
            for p in some
        ]
        changes.delete(layout, {"bool": {"should": surplus}})

    failed: set[str] = set()
    answered: dict[str, int] = {}

    def account(pending: PendingText[Chunk], error: str) -> None:
        """A document is written when all its chunks are."""
        chunk, name = pending.target, pending.target.document.id
        if error and name not in failed:
            failed.add(name)
            report.note(Problem(pending.place, f"{name} was not written: {error}"))
        answered[name] = answered.get(name, 0) + 1
        if answered[name] == chunk.total:
            del answered[name]
            report.written += name not in failed
            report.replaced += chunk.replaces and name not in failed

    def writes() -> Iterator[bulk.Write[ScoredText[Chunk]]]:
        field = vector_field(layout.profile)
        for (pending, score), vector in _with_vectors(layout.profile, scores):
            if vector is None or len(vector) != field.dimension:
                account(pending, f"it needs a vector of {field.dimension} numbers in `embedding`.")
                continue
            source = _source(pending, scoring.fd_fields(pending, score, layout.profile))
            source[field.name] = _packed(vector) if field.space == "exact" else vector
            address = {"_index": layout.name, "_id": chunk_id(pending.target.document.id, pending.target.number)}
            yield bulk.Write((pending, score), {"index": address}, source)

    for done, ((pending, score), _, error) in enumerate(bulk.write(layout.cluster, writes()), 1):
        account(pending, error)
        if not error:
            scoring.tally(report, pending, score)
        progress("Embedding and writing", done, len(texts))


def _with_vectors(
    profile: Profile, scores: Iterable[ScoredText[Chunk]]
) -> Iterator[tuple[ScoredText[Chunk], Vector | None]]:
    def embedded(batch: list[ScoredText[Chunk]]) -> list[tuple[ScoredText[Chunk], Vector | None]]:
        given = [pending.target.document.vector for pending, _ in batch]
        texts = [f"{t.target.document.title} {t.text}".strip() for t, _ in batch if t.target.document.vector is None]
        made = iter(load_embedder(profile.embedder).embed(texts) if texts and profile.embedder else ())
        return [(each, next(made, None) if v is None else v) for each, v in zip(batch, given, strict=True)]

    workers, size = batching(profile.embedder)
    for batch in in_threads(embedded, batched(scores, size), workers, ahead=8):
        yield from batch


def _packed(vector: Vector) -> str:
    return base64.b64encode((vector / np.linalg.norm(vector)).astype("<f4").tobytes()).decode()


def _source(pending: PendingText[Chunk], fd: Json) -> Json:
    chunk, document = pending.target, pending.target.document
    # OpenSearch reads dots and leading underscores in a key, even in a field that it does not index.
    kept = {key: value for key, value in document.fields.items() if key not in _OURS and _PLAIN_KEY.fullmatch(key)}
    if moved := {key: value for key, value in document.fields.items() if key not in kept}:
        kept["extra"] = moved | ({"extra": kept["extra"]} if "extra" in kept else {})
    tags = [
        f"{key}={str(item).lower() if isinstance(item, bool) else item}"
        for key, value in document.fields.items()
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, str | int | float)
    ]
    fd |= {
        "parent": document.id,
        "chunk": chunk.number,
        "record": chunk.record,
        "origin": scoring.text_hash(document.file),
        "precedence": document.precedence,
        "tags": [tag for tag in tags if len(tag) <= 256],
    }
    ours = {
        "title": document.title,
        "text": pending.text,
        "source": document.source,
        "retracted": document.retracted,
    }
    return kept | ours | {"fd": fd}
