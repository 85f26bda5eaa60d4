"""Whether what was retrieved bears on the question. A search always returns something, so its order cannot say."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import compress
from typing import NamedTuple

import numpy as np

from fdidx.density.sentences import BRACKETED
from fdidx.quoting.question import Question
from fdidx.quoting.sources import Document, standing
from fdidx.records import EVIDENCE_TIERS

# These were chosen on the questions for fitting and on LiveQA's, asked also of corpora that lack their subjects.
_ENOUGH_COVERAGE = 0.62
_NEAR_THE_BEST = 0.65
_IN_PASSING = 0.5
_TITLE_IN_QUESTION = 0.5
_MOST_TERMS_OF_A_PAGE = 4
_COVERAGE_OF_A_PAGE = 0.15
_MOST_MISSING = 0.25
_FAR, _NEAR = 0.44, 0.68
"""Cosines of all-MiniLM-L6-v2."""

_NAME = re.compile(r"[a-z]{5,}(?<!ed)(?<!ing)(?<!ly)(?<!ble)(?<!al)(?<!ive)(?<!ous)(?<!ful)(?<!less)(?<!time)")
_ONE_SLIP = 0.87


class Bearing(NamedTuple):
    documents: list[Document]
    """Those that bear on the question, the best first."""
    missing: list[str]
    """Its uncommon names that nothing retrieved has, such as a drug's."""


def bearing(question: Question, documents: Sequence[Document]) -> Bearing:
    """Judge the documents by how much of the question they cover, and by their cosines where those are known."""
    if not documents:
        return Bearing([], [])
    missing = _missing(question, documents)
    documents = [each for each in documents if each.anywhere[question.is_exact].any() or not question.is_exact.any()]
    cosine = max((each.cosine for document in documents for each in document.chunks if each.cosine), default=None)
    lacks_much = len(missing) > _MOST_MISSING * question.weights.sum()
    if lacks_much:  # Only a page can still be of use, to someone who is not after a study's result.
        documents = [each for each in documents if not question.wants_findings and _is_a_page_on(question, each)]
    if not documents or not _is_on_the_subject(question, documents, cosine):
        return Bearing([], missing)
    best = max(each.coverage for each in documents)
    near = [each for each in documents if each.coverage >= _NEAR_THE_BEST * best]
    near.sort(key=lambda each: -standing(question, each))
    is_its_subject = near[0].in_title * question.weights == 1  # The uncommon terms that the best one's title has.
    kept = [each for each in near if np.all(each.dwells_on[is_its_subject] >= _IN_PASSING)]
    # A study of another drug could pass for an answer. A page on something that was asked about could not.
    return Bearing(kept, [] if missing and not lacks_much and _is_a_page_on(question, near[0]) else missing)


def _is_on_the_subject(question: Question, documents: Sequence[Document], cosine: float | None) -> bool:
    if cosine is not None and not _FAR <= cosine < _NEAR:
        return cosine >= _NEAR
    # A long paper has many words by chance, so it counts half as a whole and half by its best chunk.
    if any((each.coverage + each.best_coverage) / 2 >= _ENOUGH_COVERAGE for each in documents):
        return True
    return any(_is_a_page_on(question, each) for each in documents if each.coverage >= _COVERAGE_OF_A_PAGE)


def _is_a_page_on(question: Question, document: Document) -> bool:
    """A person's question is full of their circumstances. A page that answers it has few terms in its title."""
    title = Question(BRACKETED.sub(" ", document.chunks[0].title))
    if len(title.terms) > _MOST_TERMS_OF_A_PAGE or document.chunks[0].tier in EVIDENCE_TIERS:
        return False
    has_an_uncommon_term = (document.in_title * question.weights == 1).any()
    return bool(has_an_uncommon_term or title.share(title.terms_in([question.text]))[0] >= _TITLE_IN_QUESTION)


def _missing(question: Question, documents: Sequence[Document]) -> list[str]:
    is_absent = np.max([each.anywhere for each in documents], axis=0) == 0
    names = [term for term in compress(question.terms, is_absent & (question.weights == 1)) if _NAME.fullmatch(term)]
    if not question.text.isupper():  # A paper may spell an abbreviation out.
        names = [name for name in names if name.upper() not in question.text]
    exact = list(compress(question.terms, is_absent & question.is_exact))
    if not names:
        return exact
    texts = " ".join(f"{chunk.title} {chunk.text}" for each in documents for chunk in each.chunks).lower()
    return exact + [name for name in names if not _has_nearly(texts, name)]


def _has_nearly(text: str, name: str) -> bool:
    """Whether the name may be a word of the text, misspelt."""
    alike = set(re.findall(rf"\b{name[0]}[a-z]{{{len(name) - 2},{len(name)}}}\b", text))
    return bool(get_close_matches(name, alike, n=1, cutoff=_ONE_SLIP))
