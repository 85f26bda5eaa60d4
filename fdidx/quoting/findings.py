"""How much of a finding each sentence of a chunk is, and what part it plays in its paper."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fdidx.density import finding_model
from fdidx.density.assertions import assertions, is_graded
from fdidx.density.lexicon import Phrases
from fdidx.density.sentence_claims import is_baseline_or_method
from fdidx.density.sentences import Passage
from fdidx.quoting.edges import Sentence

NO_FINDING = -5.0
# The model learned from the results of trials. A review's estimate, and any paper's conclusion, has at least these.
_AN_ESTIMATE = -1.0
_A_CONCLUSION = -2.0
A_RESULT = -2.5
"""A sentence with higher log odds counts as one."""

_INTERVAL = re.compile(r"CIs?\W{1,5}\d")
# In order: "Methods and results" has results.
_SECTIONS = {
    "conclusions": re.compile(r"conclusion|interpretation", re.IGNORECASE),
    "results": re.compile(r"result|finding", re.IGNORECASE),
    "methods": re.compile(r"method|criteria|collection|design|setting", re.IGNORECASE),
    "background": re.compile(r"background|introduction", re.IGNORECASE),
}
_WHAT_WAS_DONE = Phrases(
    "we aim aims objective objectives purpose",
    r"\b[Ww]e (?:\w+ly |also )?(?:analy[sz]ed|assessed|compared|conducted|evaluated|examined|excluded|included"
    r"|investigated|measured|performed|pooled|present|randomi[sz]ed|recruited|searched|tested|used) "
    r"|[Tt]he (?:aims?|objectives?|purpose) of ",
)
_OTHER_STUDIES = Phrases("al previous other", r"et al\b|(?i:previous|other) (?:\w+ )?(?:studies|trials|reviews)")
_MARK = re.compile(r"\[\d{1,3}(?:[,-] ?\d{1,3})*\][.,]")
_HARMS = frozenset("adverse bleeding complications harm harms side tolerated toxicity unwanted".split())


class Role(NamedTuple):
    log_odds: float
    """That it reports a finding."""
    results_before: int
    leads_the_conclusions: bool
    concludes: bool
    reports_harm: bool
    cites_others: bool
    is_a_method: bool
    """Or an aim."""


def roles(sentences: Sequence[Sentence], passages: Sequence[Passage]) -> list[Role]:
    """Each sentence's role. An abstract's labels say which part of it a sentence stands in."""
    asserted = set(assertions(passages))
    found: list[Role] = []
    section, results = "", 0
    for sentence, passage in zip(sentences, passages, strict=True):
        named = _section(sentence.label)
        section = section if named is None else named
        concludes = section == "conclusions"
        is_a_method = section == "methods" or (section != "results" and _says_what_was_done(passage))
        describes = section == "background" or "ranged" in passage.said
        log_odds = NO_FINDING
        if passage in asserted:
            log_odds = _log_odds(passage, must_have_statistics=is_a_method or describes)
            log_odds = max(log_odds, _A_CONCLUSION) if concludes else log_odds
        role = Role(
            log_odds=log_odds,
            results_before=results,
            leads_the_conclusions=named == "conclusions",
            concludes=concludes,
            reports_harm=log_odds > A_RESULT and not _HARMS.isdisjoint(passage.said),
            cites_others=_cites_others(passage),
            is_a_method=is_a_method,
        )
        found.append(role)
        results += log_odds > A_RESULT
    return found


def _section(label: str) -> str | None:
    """The part of an abstract that a label starts, "" for any other part, or None if there is no label."""
    if not label.strip(" \n•-*#"):
        return None
    return next((name for name, signs in _SECTIONS.items() if signs.search(label)), "")


def _says_what_was_done(sentence: Passage) -> bool:
    return _WHAT_WAS_DONE.within(sentence.text, sentence.said)


def _cites_others(sentence: Passage) -> bool:
    return _OTHER_STUDIES.within(sentence.text, sentence.said) or (
        "]" in sentence.text and bool(_MARK.search(sentence.text))
    )


def _log_odds(sentence: Passage, must_have_statistics: bool) -> float:
    has_interval = "CI" in sentence.text and _INTERVAL.search(sentence.text)
    if must_have_statistics and not (has_interval or "p" in sentence.said):
        return NO_FINDING
    log_odds = finding_model.log_odds(sentence)
    if log_odds < _AN_ESTIMATE and (has_interval or is_graded(sentence)):
        log_odds = _AN_ESTIMATE
    return NO_FINDING if log_odds < NO_FINDING or is_baseline_or_method(sentence) else log_odds
