"""Whether two records are one document, within a run and across runs."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import orjson

from fdidx.density.lexicon import FUNCTION
from fdidx.density.sentences import words
from fdidx.indexer.readers.fields import content_id
from fdidx.records import Document

Meeting = Literal["same run", "later run", "later run, same file"]
"""When the second of two records came."""


def may_replace(old: Document, new: Document, meeting: Meeting) -> bool:
    """Whether a record is a copy or a revision of the one that has its id, and not a different document."""
    if (new.title, new.text.split()) == (old.title, old.text.split()):
        return True
    if new.named and meeting == "same run":
        return False  # Nobody revises a record within one run; they have used an id twice.
    if new.named and meeting == "later run, same file":
        return True
    return same_work(old, new)


def same_work(one: Document, other: Document) -> bool:
    """Whether two records are versions of one paper."""
    pmids = {each.fields.get("pmid") for each in (one, other)}
    # Within one file, records that share a PMID or a title are passages of a paper, unless PubMed wrote it.
    apart = one.file != other.file or not one.file or one.precedence > 1
    if None not in pmids and (len(pmids) > 1 or apart):
        return len(pmids) == 1
    titled = one.title and other.title
    if titled and apart and words(one.title) == words(other.title):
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


def record_hash(document: Document) -> str:
    """Changes with anything that the index would hold of a record."""
    parts = [document.id, document.title, document.text, document.source, document.retracted, document.fields]
    digest = hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS))
    digest.update(b"" if document.vector is None else document.vector.tobytes())
    return digest.hexdigest()[:24]
