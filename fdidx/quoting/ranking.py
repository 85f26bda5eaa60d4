"""How well each sentence answers a question: by its terms, by how much of a finding it is, and by its source."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdidx.quoting.edges import Splitter
from fdidx.quoting.findings import A_RESULT, NO_FINDING, Role
from fdidx.quoting.question import Question
from fdidx.quoting.quotes import Quote, quotes_of
from fdidx.quoting.sources import Document, by_rank, standing
from fdidx.records import Floats

# A score is in log odds that a doctor would mark the sentence. These weights, and that of a chunk's rank, are from a
# logistic regression on the questions for fitting.
_BY_CLAIM_ON_TERMS = 1.8
_BY_RARE_TERMS = 1.8
_BY_FINDING = 0.55
_BY_LOG_WORDS = -0.6

# Each of those questions is about one outcome of one paper. The rest were set by reading the contexts for broad
# questions, and kept where they cost the former little.
_FURTHEST_BEHIND = 5.0
"""A quote that scores so much less than the best is about something else, and not worth its words."""
_SAME_QUESTION = 0.8
"""Unless it is a finding that has, with its title, this share of the question."""
_TITLES_SHARE = 0.25
"""Every sentence is a little about what its title names."""
_SHORT_ENOUGH = 18
_FAINTEST_FINDING, _BY_NO_FINDING = -3.8, -2.0
_BY_CITING_OTHERS = -1.5
_BY_TERMS_LEFT_OUT = -3.0
_BY_SUBJECT_LEFT_OUT = -3.5
_WHOLE_SUBJECT = (0.45, 0.85)
"""As a title's share of the question rises between these, the paper's main findings become the answer."""
_BY_LEADING_CONCLUSIONS = 2.2
_BY_BEING_THE_FIRST_RESULT = 0.8
_BY_LOG_RESULTS_BEFORE = -0.7
_FOR_ONE_OUTCOME = 0.7
"""Terms then spread a paper's scores widely, though all its sentences are on the subject."""
_BY_OUTCOME = 2.0
_HARM_BEHIND = 2.5
_A_CLEAR_FINDING = -1.8
_BY_OTHER_KIND = -3.0
"""For an explanation where a finding is wanted, or the reverse."""
# The answer on a page with no findings has the question's terms, or stands near its start.
_BY_TERMS = 0.7
_BY_METHOD = -4.0
_BY_LOG_PLACE = -0.6


@dataclass(frozen=True, slots=True)
class Scored:
    document: Document
    quote: Quote
    score: float


def scored_quotes(question: Question, documents: Sequence[Document], splitter: Splitter) -> list[Scored]:
    """What is worth quoting from some documents, the main quotes first. They must come in the order of standing."""
    scored = []
    best = -math.inf
    for document in documents:
        is_too_far_behind = standing(question, document) < best - _FURTHEST_BEHIND  # No sentence scores above that.
        if is_too_far_behind and document.best_coverage < _SAME_QUESTION:
            continue
        if quotes := list(quotes_of(question, document, splitter)):
            scores = _scores(question, document, quotes, subject=documents[0].in_title).tolist()
            scored += [Scored(document, quote, score) for quote, score in zip(quotes, scores, strict=True)]
            best = max(best, *scores)
    scored.sort(key=lambda each: -each.score)
    near = [each for each in scored if each.score >= best - _FURTHEST_BEHIND]
    rest = scored[len(near) :]
    return near + _for_terms_left_out(near, rest) + _for_studies_left_out(question, near, rest)


def _for_studies_left_out(question: Question, near: list[Scored], rest: list[Scored]) -> list[Scored]:
    """The best finding of each other study that answers the same question, since it may disagree."""
    quoted, added = {each.document for each in near}, []
    for each in rest:
        answers = question.share(np.maximum(each.quote.terms, each.document.in_title)) >= _SAME_QUESTION
        if answers and each.quote.role.log_odds > _A_CLEAR_FINDING and each.document not in quoted:
            added.append(each)
            quoted.add(each.document)
    return added


def _for_terms_left_out(near: list[Scored], rest: list[Scored]) -> list[Scored]:
    """The best of the rest for each term that no better quote has, if it also has another of the question's."""
    if not near:
        return []
    covered, added = np.max([each.quote.terms for each in near], axis=0), []
    for each in rest:
        terms = each.quote.terms
        if (terms > covered).any() and terms.sum() > 1 and each.quote.role.log_odds > NO_FINDING:
            added.append(each)
            covered = np.maximum(covered, terms)
    return added


def _scores(question: Question, document: Document, quotes: list[Quote], subject: Floats) -> Floats:
    terms = np.array([quote.terms for quote in quotes])
    log_odds = np.array([quote.role.log_odds for quote in quotes])
    gives_findings = bool(log_odds.max() > _A_CLEAR_FINDING) and not question.wants_a_definition
    if gives_findings:
        scores = _as_findings(question, document, quotes, terms, log_odds)
    else:
        scores = _as_explanations(question, document, quotes, terms)
    scores += by_rank(np.array([quote.rank for quote in quotes]))
    scores -= scores.max()  # Or a source would lose by having many findings.
    if gives_findings:
        scores += _BY_NO_FINDING * (log_odds < _FAINTEST_FINDING)
        scores *= np.interp(_generality(question, document), (0, 1), (_FOR_ONE_OUTCOME, 1))
    left_out = 1 - np.maximum(terms, document.in_title)
    scores += _BY_SUBJECT_LEFT_OUT * np.sqrt(left_out @ (subject * question.weights))
    if gives_findings:
        _keep_a_harm(scores, quotes)
    is_wanted = question.takes_findings if gives_findings else not question.wants_findings
    return scores + standing(question, document) + _BY_OTHER_KIND * (not is_wanted)


def _keep_a_harm(scores: Floats, quotes: list[Quote]) -> None:
    """A paper's best sentence on harms stays close behind its best of all, whatever the question's words."""
    if harms := [number for number, quote in enumerate(quotes) if quote.role.reports_harm]:
        best = max(harms, key=scores.__getitem__)
        scores[best] = max(scores[best], scores.max() - _HARM_BEHIND)


def _as_findings(
    question: Question, document: Document, quotes: list[Quote], terms: Floats, log_odds: Floats
) -> Floats:
    claim = np.log(0.05 + 3 * _claim_on_terms(question, document, terms, log_odds))
    by_terms = _BY_CLAIM_ON_TERMS * claim + _BY_RARE_TERMS * _rare_terms(document, terms)
    by_terms += _BY_OUTCOME * _rare_terms(document, terms * question.is_outcome)
    by_role = np.array([_as_a_main_finding(quote.role) for quote in quotes])
    is_general = _generality(question, document)
    words = [sum(len(each.passage.words) for each in quote.run) for quote in quotes]
    scores: Floats = (
        (1 - is_general / 2) * by_terms
        + is_general * by_role
        + _BY_FINDING * np.minimum(log_odds, 0)
        + _BY_TERMS_LEFT_OUT * question.share(1 - np.maximum(terms, document.in_title))
        + _BY_LOG_WORDS * np.log(np.maximum(words, _SHORT_ENOUGH))
        + _BY_CITING_OTHERS * np.array([quote.role.cites_others for quote in quotes])
    )
    return scores


def _generality(question: Question, document: Document) -> float:
    """1 if the question is about the whole paper, and 0 if it is about one of its outcomes."""
    return float(np.interp(question.share(document.in_title), _WHOLE_SUBJECT, (0, 1)))


def _as_explanations(question: Question, document: Document, quotes: list[Quote], terms: Floats) -> Floats:
    scores: Floats = (
        _BY_TERMS * question.share(terms)
        + _BY_TERMS_LEFT_OUT * question.share(1 - np.maximum(terms, document.in_title))
        + _rare_terms(document, terms)
        + _BY_LOG_PLACE * np.log([quote.sentence.number + 1 for quote in quotes])
        + _BY_METHOD * np.array([quote.role.is_a_method for quote in quotes])
    )
    return scores


def _as_a_main_finding(role: Role) -> float:
    """An abstract gives its primary outcome first and its harms last, and weighs them in its conclusions."""
    if role.leads_the_conclusions:
        return _BY_LEADING_CONCLUSIONS
    if role.reports_harm:
        return _BY_BEING_THE_FIRST_RESULT
    if role.concludes or role.log_odds <= A_RESULT:
        return 0.0
    return _BY_BEING_THE_FIRST_RESULT + _BY_LOG_RESULTS_BEFORE * float(np.log1p(role.results_before))


def _claim_on_terms(question: Question, document: Document, terms: Floats, log_odds: Floats) -> Floats:
    """A document's findings compete for each term. The only finding that has one gets nearly all its weight."""
    is_a_finding = 1 / (1 + np.exp(-1.5 * (log_odds + 2)))
    claims = np.maximum(terms, _TITLES_SHARE * document.in_title) * is_a_finding[:, None]
    return question.share(claims / (claims.sum(axis=0) + 0.3))


def _rare_terms(document: Document, terms: Floats) -> Floats:
    """The share of the terms that a sentence has, each weighed by how well it tells the document's sentences apart."""
    counts = terms.sum(axis=0)
    rarity = np.log((len(terms) + 1) / (counts + 0.5)) * (counts > 0) * (1 - 0.8 * document.in_title)
    return np.asarray(terms @ rarity / (rarity.sum() or 1))
