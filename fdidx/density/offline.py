"""The default scorer: rules for English, with no network and no key."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from fdidx.density import lexicon
from fdidx.density.claims import Claim, Scorer, TextScore
from fdidx.density.figures import STATISTICS, figures
from fdidx.density.sentences import clauses, plain, sentences, visible, words
from fdidx.streams import batched, in_processes

_ENGLISH = (lexicon.FUNCTION | lexicon.VERBS | lexicon.COMPARISONS) - lexicon.SHARED
_NOT_LATIN = re.compile(r"[^\W\d\u0000-\u024f]")
_MODAL_MAY = re.compile(r"\bmay\b|^May [a-z]")
_NUMBER = re.compile(r"\d(?<![\w-].)")
_IN_PROCESS = 500  # So few are scored sooner than workers start.
_MOST_FIGURES = 50
_FLOOR = 0.2
# What each cue adds to a statement's `prob_fact`. Fitted on half of the benchmark's queries, then rounded.
_CUES = (
    (lexicon.PROCEDURES, 0.4),
    (lexicon.FINDINGS, 0.15),
    (lexicon.POPULATIONS, 0.1),
    (lexicon.PAST, 0.1),
    (lexicon.COMPARISONS, 0.05),
)
_NAMED, _QUANTIFIED, _DESIGN, _NAME = 0.2, 0.15, 0.6, 0.25


class OfflineScorer(Scorer):
    name = "offline"
    identity = "offline-1"  # Raise this with any change to a score, so that indexes do not pool the two.

    def score(self, texts: Callable[[], Iterable[str]]) -> Iterator[TextScore]:
        remaining = iter(texts())
        yield from map(score_text, islice(remaining, _IN_PROCESS))
        for scores in in_processes(_score_texts, batched(remaining, 100)):
            yield from scores


def _score_texts(texts: list[str]) -> list[TextScore]:
    return list(map(score_text, texts))


def score_text(original: str) -> TextScore:
    text = plain(original)
    claims: list[Claim] = []
    tokens: list[str] = []
    seen: set[object] = set()
    in_reference = False
    for start, end in sentences(text):
        sentence = " ".join(visible(text[start:end]).split())
        said = words(sentence)
        tokens += said
        if len(said) > 1 and lexicon.AUTHORS.fullmatch(sentence):
            in_reference = True
        elif in_reference:
            in_reference = False  # This was the cited paper's title.
        elif len(said) > 2 and asserts(sentence, distinct := frozenset(said)):
            claims += _sentence_claims(text, start, end, sentence, distinct, seen)
    if not _is_english(text, tokens):
        return TextScore("unreadable", len(tokens), reason="the offline scorer reads only English")
    if text is not original:
        claims = [Claim(original[start:end], start, end, prob, kind) for _, start, end, prob, kind in claims]
    return TextScore.of(claims, len(tokens))


def asserts(sentence: str, said: frozenset[str]) -> bool:
    """Whether a sentence states something, as against a question, aim, story, advice or boilerplate."""
    lower = sentence.lower()
    return not (
        "?" in sentence[-3:]
        or "©" in sentence
        or (lower.startswith("to ") and "," not in lower[:12] and lexicon.PAST.isdisjoint(said))
        or not lexicon.PERSONAL.isdisjoint(said)
        or lexicon.ANECDOTE.within(sentence, said)
        or lexicon.AIM.within(lower, said)
        or lexicon.BOILERPLATE.within(lower, said)
        or lexicon.CITATION.search(sentence)
    )


def is_hedged(clause: str, said: frozenset[str]) -> bool:
    hedges = lexicon.HEDGES & said
    if "May" in clause and not _MODAL_MAY.search(clause):
        hedges -= {"may"}
    return bool(hedges) or lexicon.HEDGE_PHRASE.within(clause, said)


def _sentence_claims(
    text: str, start: int, end: int, sentence: str, whole: frozenset[str], seen: set[object]
) -> Iterator[Claim]:
    has_verb = not lexicon.VERBS.isdisjoint(whole) or lexicon.VERB_FORM.search(sentence)
    hedged = False
    for first, last, linked in clauses(text, start, end):
        clause, said = sentence, whole
        if (first, last) != (start, end):
            clause = " ".join(visible(text[first:last]).split())
            said = frozenset(words(clause))
        content = said - lexicon.FUNCTION
        hedged = is_hedged(clause, said) or (hedged and linked)
        prose = sum(map(str.isalpha, content))
        if content in seen or prose < 2:
            continue
        seen.add(content)
        details = list(figures(text, first, last, said))
        if hedged or not has_verb:
            # "May reduce pain (RR 0.6, 95% CI 0.4 to 0.9)" hedges the conclusion, but reports the result.
            details = [figure for figure in details if figure.kind in STATISTICS]
        else:
            yield Claim(text[first:last], first, last, _prob_fact(clause, said, bool(details)), "statement")
            details += _terms(text, first, last, said, details)
        for detail in details[:prose]:
            # These mean the same wherever they stand. The rest, such as "P < 0.05", belong to their clause.
            key = (*words(detail.text), detail.kind in ("interval", "name", "design", "sample") or content)
            if key not in seen:
                seen.add(key)
                yield detail


def _terms(text: str, start: int, end: int, said: frozenset[str], found: list[Claim]) -> list[Claim]:
    """Features of a study's design, and things named by an acronym: each can be checked alone."""
    terms = [
        Claim(name[0], name.start(), name.end(), _NAME, "name")
        for name in lexicon.ACRONYM.finditer(text, start, end)
        if not any(figure.start <= name.start() < figure.end for figure in found[:_MOST_FIGURES])
    ]
    for word in sorted(lexicon.DESIGN & said):
        if place := re.compile(word, re.IGNORECASE).search(text, start, end):
            terms.append(Claim(place[0], place.start(), place.end(), _DESIGN, "design"))
    return terms


def _prob_fact(clause: str, said: frozenset[str], quantified: bool) -> float:
    if not quantified and _NUMBER.search(clause) and lexicon.PROCEDURES.isdisjoint(said):
        return _FLOOR  # Its numbers are only dates, prices or a list.
    named = lexicon.NAMED.search(clause) or any(word.endswith(lexicon.DRUG_STEMS) for word in said)
    cues = sum(weight for cue, weight in _CUES if not cue.isdisjoint(said))
    return round(min(_FLOOR + cues + _NAMED * bool(named) + _QUANTIFIED * quantified, 1.0), 2)


def _is_english(text: str, tokens: list[str]) -> bool:
    """False only on evidence of another language: a list of numbers is readable, and has no claims."""
    if not tokens or (not text.isascii() and len(_NOT_LATIN.findall(text)) > 0.3 * len(text)):
        return False
    english = sum(map(_ENGLISH.__contains__, tokens))
    if english > 0.15 * len(tokens):
        return True
    prose = sum(token.isalpha() for token in tokens)
    foreign = sum(map(lexicon.FOREIGN.__contains__, tokens))
    return foreign <= english and (english >= 0.03 * prose or prose < max(12, 0.8 * len(tokens)))
