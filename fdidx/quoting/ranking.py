"""How well each sentence answers a question: by its terms, by how much of a finding it is, and by its source."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fdidx.density import finding_model
from fdidx.density.assertions import assertions, is_graded
from fdidx.density.cleaning import CleanText
from fdidx.density.sentence_claims import is_baseline_or_method
from fdidx.density.sentences import Passage, Span
from fdidx.quoting.chunks import Chunk
from fdidx.quoting.edges import Splitter
from fdidx.quoting.question import Question
from fdidx.quoting.quotes import quotes
from fdidx.quoting.sources import Document
from fdidx.records import COCHRANE_SR, SYSTEMATIC_REVIEW

Floats = NDArray[np.float64]

# A score is in log odds that a doctor would mark the sentence. These five weights are those of a logistic regression
# on the questions for fitting.
_BY_CLAIM_ON_TERMS = 1.8
_BY_RARE_TERMS = 1.8
_BY_FINDING = 0.55
_BY_LOG_WORDS = -0.6
_BY_LOG_RANK = -0.55
# The regression gives 15 for this, since one paper answers each of its questions. Real ones have several answers.
_BY_COVERAGE = 9.0
_BY_TITLE = 2.0
_BY_LOG_AUTHORITY = 3.0
_AUTHORITY_RANGE = (0.1, 1.1)
_BY_REVIEWING = 0.7
_BY_CITING_OTHERS = -1.5
# Where the question asks for no finding, a page's answer has its terms or stands near its start.
_BY_TERMS = 1.5
_BY_LOG_PLACE = -0.6
_BY_TITLE_OF_A_PAGE = 3.0

_NO_FINDING = -5.0
_AN_ESTIMATE = -1.0
"""The model learned from trials. A review's estimate or graded result has at least these log odds."""
_TITLES_SHARE = 0.25
"""Every sentence is a little about what its title names."""
_CITES = re.compile(r"et al\b|\[\d{1,3}(?:[,-] ?\d{1,3})*\][.,]|[Pp]revious (?:\w+ )?(?:stud|trial|report)")
_INTERVAL = re.compile(r"CIs?\W{1,5}\d")


class Placed(NamedTuple):
    """A sentence of a chunk, with its number among them all."""

    chunk: Chunk
    clean: CleanText
    number: int
    passage: Passage

    @property
    def span(self) -> Span:
        """Its place in the chunk's own text."""
        return self.clean.in_original(self.passage.start, self.passage.end)

    @property
    def text(self) -> str:
        """Word for word."""
        start, end = self.span
        return self.chunk.text[start:end]


@dataclass(frozen=True, slots=True)
class Quote:
    document: Document
    sentence: Placed
    run: list[Placed]
    """It, and the sentences that must go with it."""
    score: float


class _Found(NamedTuple):
    sentence: Placed
    run: list[Placed]
    rank: int
    terms: Floats
    is_asserted: bool


def scored_quotes(question: Question, documents: Sequence[Document], splitter: Splitter) -> list[Quote]:
    """What these documents have to say on the question, the best first."""
    scored = []
    for document in documents:
        if not (found := list(_quotable(question, document, splitter))):
            continue
        scores = (_as_findings if question.wants_findings else _as_explanations)(question, document, found)
        later_chunk = np.log([(each.rank + 2) / (document.ranks[0] + 2) for each in found])
        scores += _BY_LOG_RANK * later_chunk + standing(question, document)
        scored += [Quote(document, each.sentence, each.run, score) for each, score in zip(found, scores, strict=True)]
    return sorted(scored, key=lambda quote: -quote.score)


def standing(question: Question, document: Document) -> float:
    """The part of a score that a document gives all its sentences."""
    score = _BY_COVERAGE * document.coverage + _BY_LOG_RANK * math.log(document.ranks[0] + 2)
    in_title = float(question.share(document.in_title))
    if not question.wants_findings:
        return score + _BY_TITLE_OF_A_PAGE * in_title
    best = document.chunks[0]
    authority = min(max(best.authority, _AUTHORITY_RANGE[0]), _AUTHORITY_RANGE[1])
    sums_up = best.tier in (COCHRANE_SR, SYSTEMATIC_REVIEW) and authority > 1
    return score + _BY_TITLE * in_title + _BY_LOG_AUTHORITY * math.log(authority) + _BY_REVIEWING * sums_up


def _quotable(question: Question, document: Document, splitter: Splitter) -> Iterator[_Found]:
    for chunk, rank in zip(document.chunks, document.ranks, strict=True):
        clean, sentences = splitter.split(chunk)
        passages = [Passage(clean.text, each.start, each.end) for each in sentences]
        placed = [Placed(chunk, clean, number, passage) for number, passage in enumerate(passages)]
        terms = question.terms_in([passage.text for passage in passages])
        asserted = set(assertions(passages))
        for number, run in quotes(sentences, passages):
            own = terms[number] if run.start == number else terms[run.start : number + 1].max(axis=0)
            yield _Found(placed[number], placed[run.start : run.stop], rank, own, passages[number] in asserted)


def _as_findings(question: Question, document: Document, found: list[_Found]) -> Floats:
    terms = np.array([each.terms for each in found])
    log_odds = np.array([_log_odds(each.sentence.passage) if each.is_asserted else _NO_FINDING for each in found])
    words = [sum(len(part.passage.words) for part in each.run) for each in found]
    claim = np.log(0.05 + 3 * _claim_on_terms(question, document, terms, log_odds))
    among_its_own = _BY_CLAIM_ON_TERMS * claim + _BY_RARE_TERMS * _rare_terms(document, terms)
    scores: Floats = (
        among_its_own
        - among_its_own.max()  # Or a source would lose by having many findings.
        + _BY_FINDING * np.clip(log_odds, _NO_FINDING, 0)
        + _BY_LOG_WORDS * np.log(words)
        + _BY_CITING_OTHERS * np.array([bool(_CITES.search(each.sentence.passage.text)) for each in found])
    )
    return scores


def _as_explanations(question: Question, document: Document, found: list[_Found]) -> Floats:
    terms = np.array([each.terms for each in found])
    places = np.log([each.sentence.number + 1 for each in found])
    return _BY_TERMS * question.share(terms) + _BY_LOG_PLACE * places


def _log_odds(sentence: Passage) -> float:
    """That it reports a finding."""
    log_odds = finding_model.log_odds(sentence)
    if log_odds < _AN_ESTIMATE and (_INTERVAL.search(sentence.text) or is_graded(sentence)):
        log_odds = _AN_ESTIMATE
    return _NO_FINDING if log_odds > _NO_FINDING and is_baseline_or_method(sentence) else log_odds


def _claim_on_terms(question: Question, document: Document, terms: Floats, log_odds: Floats) -> Floats:
    """A document's findings compete for each term. The only finding that has one gets nearly all its weight."""
    is_a_finding = 1 / (1 + np.exp(-1.5 * (np.maximum(log_odds, -20) + 2)))
    claims = np.maximum(terms, _TITLES_SHARE * document.in_title) * is_a_finding[:, None]
    return question.share(claims / (claims.sum(axis=0) + 0.3))


def _rare_terms(document: Document, terms: Floats) -> Floats:
    """The share of the terms that a sentence has, each weighed by how well it tells the document's sentences apart."""
    counts = terms.sum(axis=0)
    rarity = np.log((len(terms) + 1) / (counts + 0.5)) * (counts > 0) * (1 - 0.8 * document.in_title)
    shares: Floats = terms @ rarity / max(rarity.sum(), math.ulp(1))
    return shares
