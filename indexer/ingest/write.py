"""Documents as chunks with vectors and `fd` fields, written to an index of our own."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdidx.cluster import bulk
from fdidx.cluster.index_client import IndexClient
from fdidx.cluster.profile import Profile
from fdidx.embed import Embedder, batching, dimension_of, embed
from fdidx.indexer import scoring
from fdidx.indexer.ingest import delete
from fdidx.indexer.ingest.chunks import chunks
from fdidx.indexer.ingest.identity import record_hash
from fdidx.indexer.report import Report
from fdidx.indexer.scoring import PendingText, ScoredText
from fdidx.indexer.scratch import DiskList
from fdidx.query.clauses import vector_field
from fdidx.records import Document, Json, Problem, Progress, Vector, chunk_id, text_hash
from fdidx.streams import batched, in_threads
from fdidx.tags import is_plain, tags_of

_COPIED = 2000


class Chunk(NamedTuple):
    document: Document
    """Without its text, which the PendingText holds."""
    record: str
    number: int
    total: int
    replaces: bool


_Embedded = tuple[ScoredText[Chunk], Vector | None]


def pending_chunks(
    document: Document, replaces: bool, chunking: tuple[int, int], inferred: str | None
) -> Iterator[PendingText[Chunk]]:
    """A document as the one or more texts that the index will hold. Each takes the whole document's tier."""
    texts = chunks(document.text, *chunking)
    shell, record = replace(document, text=""), record_hash(document)
    whole = scoring.pending_text(Chunk(shell, record, 1, len(texts), replaces), document, inferred)
    fields = _stored_fields(document)
    tags = tags_of(fields)
    for number, text in enumerate(texts, 1):
        if number == 2:  # Only the first chunk keeps the large fields, or they would be copied into every one.
            shell = replace(shell, fields={k: v for k, v in shell.fields.items() if len(str(v)) <= _COPIED})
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
) -> None:
    """Embed the chunks that bring no vector, write them all, and count documents in the report."""
    field = vector_field(profile)
    needs_embedder = any(text.target.replaces and text.target.document.vector is None for text in texts)
    can_embed = needs_embedder and embedder is not None and dimension_of(embedder) == field.dimension

    def will_have_vector(document: Document) -> bool:
        return can_embed if document.vector is None else len(document.vector) == field.dimension

    # Surplus chunks go first: after a crash the document then counts as changed, and is written again.
    replacing = (text.target for text in texts if text.target.replaces and text.target.number == 1)
    writable = (chunk for chunk in replacing if will_have_vector(chunk.document))
    delete.surplus_chunks(index, ((chunk.document.id, chunk.total) for chunk in writable))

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
        for (pending, score), vector in _with_vectors(embedder, scores):
            if vector is None or len(vector) != field.dimension:
                account(pending, f"it needs a vector of {field.dimension} numbers in `embedding`.")
                continue
            source = _source(pending, scoring.fd_fields(pending, score, profile))
            source[field.name] = _packed(vector) if field.space == "exact" else vector
            address = {"_index": index.name, "_id": chunk_id(pending.target.document.id, pending.target.number)}
            yield bulk.Write((pending, score), {"index": address}, source)

    for done, ((pending, score), _, error) in enumerate(bulk.write(index.cluster, writes(), rate), 1):
        account(pending, error)
        if not error:
            scoring.count_if_unscored(report, pending, score)
        progress("Embedding and writing", done, len(texts))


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
        "origin": text_hash(document.file),
        "precedence": document.precedence,
    }
    ours = {"text": pending.text, "source": document.source, "retracted": document.retracted}
    return _stored_fields(document) | ours | {"fd": fd}
