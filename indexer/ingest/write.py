"""Documents as chunks with vectors and `fd` fields, written to an index of our own."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdidx.cluster import bulk
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.embed import Embedder, batching, embed
from fdidx.indexer import scoring
from fdidx.indexer.ingest.changes import replaces
from fdidx.indexer.ingest.chunks import chunks_of
from fdidx.indexer.ingest.entries import Entry
from fdidx.indexer.ingest.identity import record_hash
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import PendingText, ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.query.clauses import vector_field
from fdidx.records import Document, Json, Problem, Progress, Vector, chunk_id
from fdidx.streams import batched, in_threads
from fdidx.tags import is_plain, tags_of

_COPIED = 2000
"""The longest field or title that every chunk repeats."""


class Chunk(NamedTuple):
    document: Document
    """Without its text, which the PendingText holds."""
    record: str
    number: int
    total: int
    replaces: bool
    origins: tuple[str, ...]


_Embedded = tuple[ScoredText[Chunk], Vector | None]


def pending_chunks(entry: Entry, chunking: tuple[int, int], inferred: str | None) -> Iterator[PendingText[Chunk]]:
    """A document as the one or more texts that the index will hold. Each takes the whole document's tier."""
    document = entry.document
    texts = chunks_of(document, chunking)
    shell = replace(document, text="")
    first = Chunk(shell, record_hash(document), 1, len(texts), replaces(entry), entry.origins)
    whole = scoring.pending_text(first, document, inferred)
    fields = _stored_fields(document)
    tags = tags_of(fields)
    for number, text in enumerate(texts, 1):
        if number == 2:  # Only the first chunk keeps the large fields, or they would be copied into every one.
            small = {key: value for key, value in shell.fields.items() if len(str(value)) <= _COPIED}
            shell = replace(shell, title=shell.title[:_COPIED], fields=small)
            tags = tags_of(fields, for_later_chunks=True)
        yield replace(whole, target=whole.target._replace(document=shell, number=number), text=text, tags=tags)


def write_chunks(
    index: IndexClient,
    profile: Profile,
    embedder: Embedder | None,
    texts: DiskList[PendingText[Chunk]],
    scores: Iterable[ScoredText[Chunk]],
    rate: float | None,
    report: Report,
    progress: Progress,
) -> list[tuple[str, int]]:
    """Embed the chunks that bring no vector, write them all, and count documents in the report.

    Returns each document that is now whole in place of another version, with its number of chunks.
    """
    field = vector_field(profile)
    replaced: list[tuple[str, int]] = []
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
            if chunk.replaces and name not in failed:
                report.count_replaced(name)
                replaced.append((name, chunk.total))

    def writes() -> Iterator[bulk.Write[ScoredText[Chunk]]]:
        for (pending, score), vector in _with_vectors(embedder, scores):
            if vector is None or len(vector) != field.dimension:
                account(pending, f"it needs a vector of {field.dimension} numbers in `embedding`.")
                continue
            source = _source(pending, scoring.fd_fields(pending, score, profile))
            source[field.name] = _packed(vector) if field.space == "exact" else vector
            address = {"_index": index.name, "_id": chunk_id(pending.target.document.id, pending.target.number)}
            yield bulk.Write((pending, score), {"index": address}, source)

    for done, ((pending, score), _, error) in enumerate(bulk.write(index, writes(), rate), 1):
        account(pending, error)
        if not error:
            scoring.count_if_unscored(report, pending, score)
        progress("Embedding and writing", done, len(texts))
    return replaced


def _with_vectors(embedder: Embedder | None, scores: Iterable[ScoredText[Chunk]]) -> Iterator[_Embedded]:
    def embedded(batch: list[ScoredText[Chunk]]) -> list[_Embedded]:
        lacking = [pending for pending, _ in batch if pending.target.document.vector is None]
        texts = [f"{pending.target.document.title} {pending.text}".strip() for pending in lacking]
        made = iter(embed(embedder, texts) if texts and embedder is not None else ())
        given = (pending.target.document.vector for pending, _ in batch)
        vectors = (next(made, None) if vector is None else vector for vector in given)
        return list(zip(batch, vectors, strict=True))

    workers, size = batching(embedder)
    for batch in in_threads(embedded, batched(scores, size), workers, ahead=8):
        yield from batch


def _packed(vector: Vector) -> str:
    return base64.b64encode((vector / np.linalg.norm(vector)).astype("<f4").tobytes()).decode()


def _stored_fields(document: Document) -> Json:
    """A document's title and other fields, as `_source` holds them."""
    kept = {key: value for key, value in document.fields.items() if is_plain(key)}
    if moved := {key: value for key, value in document.fields.items() if key not in kept}:
        kept["extra"] = moved | ({"extra": kept["extra"]} if "extra" in kept else {})
    return kept | {"title": document.title}


def _source(pending: PendingText[Chunk], fd: Json) -> Json:
    chunk, document = pending.target, pending.target.document
    fd |= {
        "parent": document.id,
        "chunk": chunk.number,
        "record": chunk.record,
        "origin": chunk.origins if chunk.number == 1 else (),
        "precedence": document.precedence,
    }
    ours = {"text": pending.text, "source": document.source, "retracted": document.retracted}
    return _stored_fields(document) | ours | {"fd": fd}
