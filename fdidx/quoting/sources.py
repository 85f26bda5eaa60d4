"""Grouping chunks by the document that they cite, and how much of the question each document covers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fdidx.quoting.chunks import Chunk
from fdidx.quoting.question import Question


@dataclass(frozen=True, eq=False)
class Document:
    """As much of one as was retrieved."""

    chunks: list[Chunk]
    ranks: list[int]
    """Of its chunks among all, from 0."""
    in_title: NDArray[np.float64]
    """Which of the question's terms its title has."""
    anywhere: NDArray[np.float64]
    coverage: float
    """The share of the question in its title and all its chunks."""
    best_coverage: float
    """The same, in its title and any one chunk."""


def documents(question: Question, chunks: Sequence[Chunk]) -> list[Document]:
    """In the order of their best chunks, without those that are retracted."""
    retracted = {chunk.source_key for chunk in chunks if chunk.retracted}
    grouped: dict[object, list[int]] = {}
    for rank, chunk in enumerate(chunks):
        if chunk.source_key not in retracted:
            grouped.setdefault(chunk.source_key, []).append(rank)
    return [_document(question, [chunks[rank] for rank in ranks], ranks) for ranks in grouped.values()]


def _document(question: Question, chunks: list[Chunk], ranks: list[int]) -> Document:
    found = question.terms_in([chunks[0].title, *(chunk.text for chunk in chunks)])
    in_title, anywhere = found[0], found.max(axis=0)
    best = question.share(np.maximum(found, in_title)).max()
    return Document(chunks, ranks, in_title, anywhere, float(question.share(anywhere)), float(best))
