"""Grouping chunks by their documents, and how well each document suits the question."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fdidx.quoting.chunks import Chunk
from fdidx.quoting.question import Forms, Question
from fdidx.records import COCHRANE_SR, SYSTEMATIC_REVIEW, Floats

# A text dwells half on a term that it has once in so many characters, or so many times in all.
_CHARACTERS_A_MENTION, _MOST_BY_CHANCE = 800, 4
_MOST_WITHOUT_TITLE = 0.75
_WORDS_OF_A_TITLE = 5
_PLAN = re.compile(
    r"(?:study|trial|:) protocol|protocol (?:for|of) an? |rationale and design|design of an? ", re.IGNORECASE
)
# In the log odds that sentences are scored in.
_BY_LOG_RANK = -0.55
_BY_COVERAGE = 6.0
_BY_FOCUS = 12.0
_BY_LOG_AUTHORITY = 5.0
_AUTHORITY_RANGE = (0.1, 1.1)
_BY_REVIEWING = 0.7
_BY_BEING_A_PLAN = -6.0


@dataclass(frozen=True, eq=False)
class Document:
    """As much of one as was retrieved."""

    chunks: list[Chunk]
    ranks: list[int]
    """Of its chunks among all, from 0."""
    in_title: Floats
    """Which of the question's terms its title has."""
    anywhere: Floats
    coverage: float
    """The share of the question in its title and all its chunks."""
    best_coverage: float
    """The same, in its title and any one chunk."""
    dwells_on: Floats
    """For each term, 1 if it is in the title, or else less, by how often the text has it."""
    forms: Forms


def documents(question: Question, chunks: Sequence[Chunk]) -> list[Document]:
    """In the order of their best chunks, without those that are retracted."""
    retracted = [chunk for chunk in chunks if chunk.retracted]
    grouped: dict[object, list[int]] = {}
    for rank, chunk in enumerate(chunks):
        if not any(map(chunk.may_be_one_paper_with, retracted)):
            grouped.setdefault(_paper(chunk), []).append(rank)
    return [_document(question, [chunks[rank] for rank in ranks], ranks) for ranks in grouped.values()]


def by_rank(ranks: ArrayLike) -> Floats:
    """What chunks' ranks add to a score."""
    return np.asarray(_BY_LOG_RANK * np.log(np.add(ranks, 2)))


def standing(question: Question, document: Document) -> float:
    """The part of a score that a document gives all its sentences."""
    focus = float(question.share(document.dwells_on))
    score = _BY_COVERAGE * document.coverage + _BY_FOCUS * focus + float(by_rank(document.ranks[0]))
    if not question.takes_findings:
        return score
    best = document.chunks[0]
    authority = min(max(best.authority, _AUTHORITY_RANGE[0]), _AUTHORITY_RANGE[1])
    sums_up = best.tier in (COCHRANE_SR, SYSTEMATIC_REVIEW) and authority > 1
    is_a_plan = bool(_PLAN.search(best.title))
    return score + _BY_LOG_AUTHORITY * math.log(authority) + _BY_REVIEWING * sums_up + _BY_BEING_A_PLAN * is_a_plan


def _paper(chunk: Chunk) -> object:
    """Chunks that share a paper's title are weighed together, even with no parent. They are still cited apart."""
    if len(chunk.title.split()) < _WORDS_OF_A_TITLE:
        return chunk.source_key
    return chunk.title, None if chunk.tier_inferred else chunk.tier


def _document(question: Question, chunks: list[Chunk], ranks: list[int]) -> Document:
    texts = [chunks[0].title, *(chunk.text for chunk in chunks)]
    mentions, forms = question.mentions(texts)
    found, total = np.minimum(mentions, 1), mentions.sum(axis=0)
    in_title, anywhere = found[0], found.max(axis=0)
    by_chance = min(sum(map(len, texts)) / _CHARACTERS_A_MENTION + 0.01, _MOST_BY_CHANCE)
    dwelt_on = np.minimum(total / (total + by_chance), _MOST_WITHOUT_TITLE)
    return Document(
        chunks=chunks,
        ranks=ranks,
        in_title=in_title,
        anywhere=anywhere,
        coverage=float(question.share(anywhere)),
        best_coverage=float(question.share(np.maximum(found, in_title)).max()),
        dwells_on=np.maximum(in_title, dwelt_on),
        forms=forms,
    )
